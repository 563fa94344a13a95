import { lookUp } from '../../kube/list.ts';
import { DONE, failed, NOT_YET, requeueAfter, type Result } from '../../queue/result.ts';
import { HOUR, MINUTE, parseDuration, SECOND, type Instant } from '../../runtime/duration.ts';
import type { Client } from '../../kube/client.ts';
import type { Log } from '../../runtime/log.ts';
import { hasHoldAnnotation, type VolumeHold } from '../../api/volume-hold.ts';
import { CLAIM, isHeld, VOLUME, volumeOf, type Volume } from '../../api/volume.ts';
import { freezeOn } from '../../decide/freezes.ts';
import { heldNames } from '../../graph/volumes/held.ts';
import { nextStep, type HoldStep } from '../../graph/volumes/next-step.ts';
import { VolumeUsers } from '../../graph/volumes/users.ts';
import type { Discovery } from '../../kube/discovery.ts';
import { ApiError, toApiError } from '../../kube/errors.ts';
import { WatchedCollection } from '../../kube/watched-collection.ts';
import { grantHint } from '../../policy/rights.ts';
import { Loop } from '../../queue/loop.ts';
import { WorkQueue } from '../../queue/work-queue.ts';
import { monotonic } from '../../runtime/clock.ts';
import { formatTime } from '../../runtime/timestamp.ts';
import type { FreezeReader } from '../delete/freeze-reader.ts';
import { Writer } from '../delete/writer.ts';
import { about } from '../worker.ts';
import { HoldWitness } from './witness.ts';
import { objectName } from '../../api/kind.ts';

/** A hold that another process has placed is found within this time. */
const SURVEY_EVERY = HOUR;
/** The patch that places a hold can arrive after its sender has given up. */
const WATCH_AT_LEAST = 2 * MINUTE;
/** What waits for another object is asked again after this share of the time that it has waited. */
const ASK_SHARE = 1 / 10;
const SHARE_USERS_FOR = 500;
const AT_ONCE = 8;

export interface KeeperParts {
  readonly client: Client;
  readonly discovery: Discovery;
  readonly freezes: FreezeReader;
  readonly log: Log;
  readonly mayWrite: () => boolean;
  /** What it shows has changed. */
  readonly changed: () => void;
  /** A record may no longer have a volume that is held for it. */
  readonly letGo: () => void;
  /** The provisioner has removed a volume that was held for this policy. */
  readonly reclaimed: (policy: string, volume: Volume) => void;
}

/** Sees each hold to its end. All that it goes by is on the volume, so it needs no policy and outlasts a restart. */
export class HoldKeeper {
  /** By the name of a volume, why its hold does not get on. */
  readonly problems = new Map<string, string>();
  readonly #queue = new WorkQueue<string>({ concurrency: AT_ONCE, process: (name) => this.#review(name) });
  readonly #surveys = new Loop(() => this.#survey());
  readonly #writer: Writer;
  readonly #witness: HoldWitness;
  readonly #users: VolumeUsers;
  /** Open only while there is a hold, or one is on its way. */
  #watch: WatchedCollection<Volume> | undefined;
  #watchUntil = -Infinity;
  #hasSurveyed = false;
  #isStopped = false;

  constructor(private readonly parts: KeeperParts) {
    this.#writer = new Writer(parts.client);
    this.#witness = new HoldWitness(parts.client, parts.discovery);
    this.#users = new VolumeUsers(parts.client);
  }

  get volumes(): Volume[] {
    return [...(this.#watch?.items.values() ?? [])];
  }

  /** It has seen every hold, or may not. */
  get isInformed(): boolean {
    return this.#watch ? this.#watch.synced || this.#watch.error?.forbidden === true : this.#hasSurveyed;
  }

  /** It has taken every step that can be taken now. */
  get isIdle(): boolean {
    return this.isInformed && this.#queue.isIdle;
  }

  /** The uids of the records that data is held for. */
  get records(): Set<string> {
    return new Set(this.volumes.filter(isHeld).flatMap(({ hold }) => hold?.deletion?.record.uid ?? []));
  }

  start(): void {
    if (!this.#hasSurveyed) this.#surveys.runSoon();
  }

  /** A hold is about to be written. */
  expect(): void {
    this.#watchUntil = monotonic.now() + WATCH_AT_LEAST;
    this.#surveys.runSoon(WATCH_AT_LEAST);
    this.#open();
  }

  /** A freeze may have ended. */
  recheck(): void {
    for (const name of this.#watch?.items.keys() ?? []) this.#queue.add(name);
  }

  stop(): void {
    this.#isStopped = true;
    for (const part of [this.#queue, this.#surveys, this.#watch]) part?.stop();
  }

  async #survey(): Promise<Result> {
    if (this.#watch) {
      if (this.#watch.items.size > 0 || monotonic.now() < this.#watchUntil) return requeueAfter(WATCH_AT_LEAST);
      this.#watch.stop();
      this.#watch = undefined;
    }
    try {
      if ((await heldNames(this.parts.client)).length > 0) this.expect();
    } catch (thrown) {
      // An install with Roles alone may list no volume, and so has held none.
      const { forbidden, status } = toApiError(thrown);
      if (!forbidden && status !== 404) return failed('unavailable', thrown);
    }
    // The last patch of an earlier process may still be on its way.
    const wait = this.#hasSurveyed ? SURVEY_EVERY : WATCH_AT_LEAST;
    this.#hasSurveyed = true;
    return requeueAfter(wait);
  }

  #open(): void {
    if (this.#watch || this.#isStopped) return;
    const { client, changed, letGo } = this.parts;
    this.#watch = new WatchedCollection(client, VOLUME, {
      whole: true,
      keyOf: ({ metadata }) => metadata.name,
      valueOf: (object) => (hasHoldAnnotation(object) ? volumeOf(object) : undefined),
      changed: (name, volume, former) => {
        if (former && isHeld(former) && !(volume && isHeld(volume))) letGo();
        if (!volume && former?.hold?.phase === 'Reclaiming') this.#confirmReclaimed(former).catch(() => undefined);
        this.#queue.addNow(name);
        changed();
      },
      syncChanged: changed,
    });
  }

  /** It may only have lost its annotation. */
  async #confirmReclaimed(volume: Volume): Promise<void> {
    const policy = volume.hold?.deletion?.policy;
    if (policy && !(await lookUp(this.parts.client, VOLUME, volume.metadata))) this.parts.reclaimed(policy, volume);
  }

  async #review(name: string): Promise<Result> {
    const { client, mayWrite } = this.parts;
    const volume = this.#watch?.items.get(name);
    const step = volume && nextStep(volume, client.clock.now());
    if (!volume?.hold || !step || step.is === 'report' || step.is === 'wait') {
      this.#report(name, step?.is === 'report' ? step.why : undefined);
      const until = step?.is === 'wait' ? (step.until ?? Infinity) : Infinity;
      return until < Infinity ? requeueAfter(Math.min(HOUR, until - client.clock.now())) : DONE;
    }
    if (!mayWrite()) return NOT_YET;
    const result = await this.#take(step, volume, volume.hold).catch((error: unknown) => failed('refused', error));
    if (result.is === 'done') this.#report(name, undefined);
    if (result.is === 'failed' && result.cause !== 'conflict') this.#report(name, describeFailure(step, result.error));
    return result;
  }

  async #take(step: HoldStep, volume: Volume, hold: VolumeHold): Promise<Result> {
    const now = this.parts.client.clock.now();
    const witness = this.#witness;
    const later = askAgain(hold, now);
    switch (step.is) {
      case 'startClock': {
        if (!hold.deletion || !(await witness.hasGone(hold.deletion))) return later;
        const since = this.parts.client.clock.now();
        const until = since + (parseDuration(hold.deletion.keepFor) ?? 0);
        return this.#write(volume, 'Retain', { ...hold, phase: 'Held', since, until }, 'volume hold runs', step);
      }
      case 'undo':
        if (!(await witness.staysBound(volume, hold, now))) return later;
        return this.#write(volume, hold.reclaimPolicy, undefined, 'volume hold undone', step);
      case 'finishRestore':
        if (!(await witness.isBound(volume))) return later;
        return this.#write(volume, hold.reclaimPolicy, undefined, 'volume restored', step);
      case 'reclaim': {
        const user = await this.#users.find(volume.metadata.name, monotonic.now() - SHARE_USERS_FOR);
        this.#report(volume.metadata.name, user && `${step.why}, but ${user}`);
        if (user) return askAgain({ ...hold, since: hold.until }, now);
        const ended: VolumeHold = { ...hold, phase: 'Reclaiming', since: now };
        return this.#write(volume, hold.reclaimPolicy, ended, 'volume reclaimed', step);
      }
      default:
        return this.#write(volume, volume.reclaimPolicy, undefined, 'volume hold removed', step);
    }
  }

  /** The write is guarded by the version that was judged, so a restore or a new hold that came meanwhile wins. */
  async #write(volume: Volume, reclaimPolicy: string, hold: VolumeHold | undefined, news: string, { why }: HoldStep) {
    const { client, freezes, mayWrite, log } = this.parts;
    const goodUntil = await freezes.confirm();
    if (goodUntil === undefined) return NOT_YET;
    const isFrozen = () => freezeOn(freezes.all, volume.claim?.namespace, client.clock.now()) !== undefined;
    if (isFrozen()) return requeueAfter(HOUR);
    const permitted = () => mayWrite() && monotonic.now() < goodUntil && !isFrozen();
    const result = await this.#writer.setHold(volume, reclaimPolicy, hold, permitted);
    if (result.is !== 'done') return result;
    const fields = hold?.phase === 'Held' ? { until: formatTime(hold.until) } : { reason: why, reclaimPolicy };
    const claim = volume.claim && objectName(CLAIM, volume.claim);
    log.info(news, { ...about(VOLUME, volume.metadata), claim, policy: volume.hold?.deletion?.policy, ...fields });
    return DONE;
  }

  #report(name: string, problem: string | undefined): void {
    if (problem === this.problems.get(name)) return;
    if (problem === undefined) this.problems.delete(name);
    else {
      this.problems.set(name, problem);
      this.parts.log.warn('a held volume needs attention', { ...about(VOLUME, { name }), reason: problem });
    }
    this.parts.changed();
  }
}

function askAgain({ since }: VolumeHold, now: Instant): Result {
  return requeueAfter(Math.min(HOUR, Math.max(SECOND, (now - since) * ASK_SHARE)));
}

function describeFailure({ why }: HoldStep, { forbidden, message }: ApiError): string {
  return `${why}, but ${message}${forbidden ? `. ${grantHint()}` : ''}`;
}
