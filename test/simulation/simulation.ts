import assert from 'node:assert/strict';
import { setImmediate } from 'node:timers/promises';
import { inspect } from 'node:util';
import { Metrics } from '../../src/runtime/metrics.ts';
import { ArchiveConnection, MemoryArchive } from './archive.ts';
import { Archivist } from './archivist.ts';
import { FakeClock } from './clock.ts';
import { Figures } from './figures.ts';
import { START } from './histories.ts';
import { Knowledge } from './knowledge.ts';
import { Notices } from './notices.ts';
import { startManager } from './operator.ts';
import { CONTENT_KINDS, isValid, POLICY_KINDS, SETTLES_FOR } from './oracle.ts';
import { Plans } from './plans.ts';
import { Progress } from './progress.ts';
import { unfinished } from './recount.ts';
import { Referee } from './referee.ts';
import { isCustom, USER_KINDS } from './references.ts';
import { MemoryServer } from './server.ts';
import { describeChange, FAULTS, STEPS } from './steps.ts';
import { keyOf } from './store.ts';
import { Sweeps } from './sweeps.ts';
import { Teams } from './teams.ts';
import { Timeline } from './timeline.ts';
import { MemoryTransport } from './transport.ts';
import { UnusedClocks } from './unused-clocks.ts';
import { listedAgainWithin, Uses } from './uses.ts';

const STOP_WITHIN = 9500;
/** The longest ttl in a history that ever ends. */
const LAST_DEADLINE = 9000;
/** A watch that went silent with the last fault takes 90 s to be noticed, and the next tick may be a minute off. */
const RECOVER_WITHIN = 180_000;

/** A watch on users runs for longer than that. */
const USERS_WATCHED_AGAIN_WITHIN = 240_000;

/** Together they outlast a silent watch. */
const PLAN_ATTEMPTS = 9;
const BETWEEN_PLANS = 13_000;

/** The real operator, an in-memory cluster and a referee, on one fake clock. */
export class Simulation {
  clock = new FakeClock(START);
  figures = new Figures();
  /** Faults that are waiting for a request. */
  disturbances = [];
  /** It outlasts the operator. */
  archive = new MemoryArchive();
  /** Faults that are waiting for a call to the archive. */
  archiveFaults = [];
  /** Changes that are waiting for a write. */
  races = [];
  /** The uids of the objects whose notices somebody has meddled with. */
  tampered = new Set();
  /** Something has happened after which the operator may lose count of a deletion. */
  mayUndercount = false;
  /** Absent while the operator is down. */
  transport;
  #operator;
  #metrics;
  #connection;
  #hasHadOtherFault = false;
  /** How many requests this process has made, and how many of those got a wrong date. */
  #requests;
  /** For how long lists of custom kinds have been held up, in all. */
  #slowLists = 0;
  #story = [];

  constructor(history) {
    this.history = history;
    this.server = new MemoryServer(this.clock, history);
    this.store = this.server.store;
    const { listTime = 0 } = history;
    this.notices = new Notices(this.store, this.clock);
    this.timeline = new Timeline(this.store, this.clock, listTime, this.notices, (object) =>
      this.referee.mayBeRecreated(object),
    );
    this.teams = new Teams(this.store, this.server.rights, this.clock, this.figures);
    this.clocks = new UnusedClocks(this.store, this.clock, this.timeline, this.figures);
    this.referee = new Referee(
      this.store,
      new Sweeps(this.store, this.timeline),
      this.notices,
      new Uses(this.store),
      this.clocks,
      this.teams,
      this.figures,
    );
    this.archivist = new Archivist(this.archive, this.store, this.clock, this.figures, () => !this.timeline.hasEnded);
    this.progress = new Progress(this.timeline, listTime, this.figures);
    this.plans = new Plans(this.server, this.clock, this.progress, this.figures);
    this.store.listeners.add(({ type, object }) => {
      if (!POLICY_KINDS.includes(object.kind) || type === 'ADDED') return;
      // Its kinds may no longer be watched.
      if (type === 'DELETED' || !isValid(object.spec)) this.mayUndercount = true;
    });
    this.store.listeners.add((change) => change.object.kind !== 'Event' && this.#note(() => describeChange(change)));
  }

  /** All that has happened, one line each. */
  get story() {
    return this.#story.map(({ at, tell }) => `${this.#time(at).padStart(8)} ${tell()}`);
  }

  /** The reason of Ready in each version of each policy. */
  get reasons() {
    return this.store.log.flatMap(({ object }) => object.status?.conditions?.[0].reason ?? []);
  }

  /** Throws at the first broken promise. */
  async play() {
    const { policies, objects, faults, steps } = this.history;
    const rejections = [];
    const listeners = process.listeners('unhandledRejection');
    process.removeAllListeners('unhandledRejection').on('unhandledRejection', (error) => rejections.push(error));
    const restore = this.clock.install(this.history);
    try {
      for (const step of [...policies, ...objects, ...faults]) STEPS[step.do](this, step);
      this.#start();
      this.timeline.start();
      for (const step of steps) {
        await this.clock.run(step.wait);
        this.#note(() => `step ${inspect(step, { breakLength: Infinity, depth: null, compact: true })}`);
        if (FAULTS.includes(step.do)) this.#faulted();
        await STEPS[step.do](this, step);
        if (!this.timeline.hasEnded) await this.plans.checkOwed();
      }
      await this.#recover();
      await this.#comparePlan();
      while (this.archivist.awaitsExpiry(this.timeline.hasEnded)) await this.clock.run(2000);
      await this.clock.run(this.history.lingers ?? 0);
      if (this.history.hasTeams) await this.teams.checkRelease(this.transport, this.#operator, this.#metrics);
    } finally {
      restore();
      // Node reports a rejection as unhandled only once its own event loop turns.
      await setImmediate();
      process.removeAllListeners('unhandledRejection');
      for (const listener of listeners) process.on('unhandledRejection', listener);
    }
    if (rejections.length > 0) throw rejections[0];
  }

  async restart(clean, downFor) {
    if (!this.transport) return;
    let drained = !clean;
    if (clean) void this.#operator.drain().then(() => (drained = true));
    await this.clock.run(STOP_WITHIN, () => drained);
    this.#end(clean, downFor);
  }

  /** Takes a right away. No time limit holds after that, but for the one on saying so. */
  withhold(right) {
    this.timeline.end();
    this.notices.mayBeUnaware = true;
    this.teams.expectForbidden(this.server.rights.withhold(right));
  }

  /** Every call to the archive fails for this long, or until faults stop. */
  outage(lasts) {
    const since = this.clock.now;
    const outage = { verb: 'any', times: Infinity, fault: { fails: 'request' }, isOutage: true };
    this.archiveFaults.unshift(outage);
    this.clock.after(lasts, () => {
      if (this.archiveFaults.includes(outage) && !this.#hasHadOtherFault) this.archivist.checkReport(since);
      outage.times = 0;
    });
  }

  #end(clean, downFor) {
    if (!this.transport) return;
    this.figures.add(clean ? 'clean restarts' : 'crashes');
    this.mayUndercount = true;
    this.transport.kill();
    this.notices.forgetLapses();
    this.clocks.outage(downFor);
    this.#connection.kill();
    this.transport = undefined;
    this.clock.cancelProgramTimers();
    // Files are named by a clock that can be a second late, and no real process is back sooner.
    this.clock.after(Math.max(downFor, this.archive.files.size > 0 ? 1000 : 0), () => this.#start());
  }

  #start() {
    const transport = new MemoryTransport(this.server, this.clock, (call) => this.#faultFor(call));
    const knowledge = new Knowledge(transport, this.store, this.clock, this.history);
    const { hasTeams } = this.history;
    this.#requests = { all: 0, misdated: 0 };
    if (hasTeams) transport.on('sent', (call) => this.teams.checkRequest(call));
    transport.on('sent', ({ request, address }) => {
      // After a fault the operator may believe anything of what the referee does not hold it to.
      if (request.verb === 'delete' && !this.timeline.hasEnded) void this.plans.checkDelete(address);
    });
    transport.on('arriving', (call) => this.#arriving(call));
    transport.on('served', (call) => this.#served(call));
    transport.on('answered', ({ write }) => write && (write.answered = true));
    transport.on('ended', ({ write }) => write && !write.answered && this.figures.add('lost replies'));
    this.#followUsers(transport, knowledge);
    this.transport = transport;
    this.#note(() => 'the operator starts');
    this.#metrics = new Metrics();
    this.#operator = startManager(transport, this.#connect(knowledge), { hasTeams, metrics: this.#metrics });
  }

  /** Built-in users come by a watch, and custom ones by a list of the whole kind. */
  #followUsers(transport, knowledge) {
    transport.on('ended', ({ request, address, fault, calledAt }) => {
      if (fault && request.verb === 'list' && isCustom(address.kind)) this.#slowLists += this.clock.now - calledAt;
    });
    const isWhole = ({ kind }) => USER_KINDS.includes(kind);
    const seen = (users) => [this.notices, this.clocks].forEach((judge) => judge.usersSeen(users, knowledge));
    transport.on('told', (watch, version, { type, object } = {}) => {
      if (object && type !== 'DELETED' && isWhole(object)) seen([object]);
    });
    transport.on('answered', ({ request, address: { kind, metadata }, status, body }) => {
      if (request.verb !== 'list' || status !== 200 || !isCustom(kind) || metadata.namespace) return;
      seen(body.items.filter(isWhole));
    });
  }

  #connect(knowledge) {
    const connection = new ArchiveConnection(this.archive, this.clock, (call) => this.#archiveFaultFor(call));
    connection.on('sent', (call) => call.verb === 'put' && this.archivist.putting(call, knowledge));
    connection.on('served', (call) => {
      if (call.verb === 'put' || call.verb === 'remove') {
        this.#note(() => `archive: ${call.verb} ${call.path}`);
        this.archivist.changed(call);
      }
      if (call.fault?.crash) this.#end(false, 0);
    });
    connection.on('ended', (call) => {
      if (call.fault) knowledge.heldUp('archive', call.calledAt, this.clock.now);
      if (call.fault?.fails && call.verb === 'put') this.archivist.refused(call);
    });
    return (this.#connection = connection);
  }

  #archiveFaultFor({ verb, path }) {
    const fits = ({ verb: wanted, role = '' }) => (wanted === 'any' || wanted === verb) && path.endsWith(role);
    const disturbance = this.archiveFaults.find((candidate) => candidate.times > 0 && fits(candidate));
    if (!disturbance) return undefined;
    if (disturbance.isOutage) this.timeline.end();
    else this.#faulted();
    disturbance.times--;
    this.figures.add('disturbed archive calls');
    this.#note(() => `archive: ${verb} ${path} meets ${inspect(disturbance.fault)}`);
    return disturbance.fault;
  }

  #faultFor({ request: { verb, path, headers }, address }) {
    const { all, misdated } = this.#requests;
    this.#requests.all++;
    // A process that has heard no true date yet cannot doubt two wrong ones that agree.
    const mayMisdate = misdated === 0 || all - misdated >= 3;
    // The wildcard passes over a kind that may not be listed, so reads are forbidden only where a kind is named.
    const fits = ({ verb: wanted, kind, whole, fault }) =>
      (mayMisdate || !fault.misdatedBy) &&
      !(whole && headers?.Accept?.includes('Metadata')) &&
      (wanted === 'any' || wanted === verb) &&
      (kind ? kind === address.kind : fault.status !== 403 || !['list', 'watch'].includes(verb));
    const disturbance = this.disturbances.find((candidate) => candidate.times > 0 && fits(candidate));
    if (!disturbance) return verb === 'list' ? this.#slowness(address) : undefined;
    this.#faulted(verb);
    disturbance.times--;
    if (disturbance.fault.misdatedBy) this.#requests.misdated++;
    this.figures.add(disturbance.fault.misdatedBy ? 'wrong dates' : 'disturbed requests');
    this.#note(() => `${verb} ${path} meets ${inspect(disturbance.fault)}`);
    return disturbance.fault;
  }

  #faulted(verb) {
    this.#hasHadOtherFault = this.teams.hasHadFault = true;
    this.timeline.end();
    if (verb !== 'patch' && verb !== 'delete') this.notices.mayBeUnaware = true;
  }

  /** As in a large cluster. It is no fault. */
  #slowness({ kind, metadata: { namespace }, query }) {
    const { listTime } = this.history;
    return listTime && CONTENT_KINDS.includes(kind) && !namespace && !query.continue ? { reply: listTime } : undefined;
  }

  #arriving(call) {
    if (!call.sent) return;
    if (this.store.get(call.address)) this.races.shift()?.(this.store.get(call.address));
    call.met = this.store.get(call.address);
  }

  #served(call) {
    const { request, address, status, sent, met } = call;
    if (address.isStatus && status === 200) {
      for (const judge of [this.referee, this.teams]) judge.checkStatus(this.store.get(address));
    }
    if (!sent) return;
    this.#note(() => `${request.verb} ${keyOf(address)}, sent at ${this.#time(sent.at)}, gets ${status}`);
    if (status === 409) this.figures.add('conflicts');
    if (status === 200) this.referee.judge(call, met);
    if (call.write?.verb === 'delete') this.archivist.deleted(call);
  }

  /** Faults stop. The cluster must come to rest, with everything done and truly reported. */
  async #recover() {
    await this.clock.run(LAST_DEADLINE);
    this.disturbances.length = this.archiveFaults.length = this.races.length = 0;
    this.#note(() => 'faults stop');
    const start = this.clock.now;
    for (let calm = 0; calm < 3;) {
      await this.clock.run(1000);
      const problem =
        unfinished(this.store, this.referee, this.clock.now) ?? this.#undercount() ?? this.progress.awaited();
      calm = problem ? 0 : calm + 1;
      const limit =
        RECOVER_WITHIN +
        (this.history.hasUses
          ? Math.max(USERS_WATCHED_AGAIN_WITHIN, listedAgainWithin(this.#slowLists)) + 2 * SETTLES_FOR
          : 0);
      assert(!problem || this.clock.now - start < limit, `long after the last fault, ${problem}`);
      if (problem) this.figures.slowestRecovery = this.clock.now - start;
    }
    this.figures.add('histories');
    this.figures.add('counted as deleted', this.referee.reportedDeleted());
  }

  /** A deadline or a tick can fall within one attempt, so only a disagreement that lasts counts. */
  async #comparePlan() {
    for (let attempt = 1; ; attempt++) {
      const disagreement = await this.plans.differenceAtRest();
      if (!disagreement) return;
      assert(attempt < PLAN_ATTEMPTS, disagreement);
      await this.clock.run(BETWEEN_PLANS);
    }
  }

  #undercount() {
    const [reported, confirmed] = [this.referee.reportedDeleted(), this.referee.confirmedDeletes()];
    if (this.mayUndercount || reported >= confirmed) return undefined;
    return `the policies report ${reported} deleted, though ${confirmed} went`;
  }

  #time(at) {
    return ((at - this.clock.start) / 1000).toFixed(3);
  }

  #note(tell) {
    this.#story.push({ at: this.clock.now, tell });
  }
}
