import { fateOf } from '../../archive/fate.ts';
import { Unreadable, type Description } from '../../archive/format.ts';
import { namespaceIn, type RecordFile } from '../../archive/paths.ts';
import { ArchiveReader } from '../../archive/reader.ts';
import {
  ABANDONED_AFTER,
  copiesIn,
  expiryOf,
  isPending,
  keepForOf,
  recordsIn,
  type ArchiveRecord,
} from '../../archive/record.ts';
import { ArchiveError, storeFailure, type ArchiveWriter } from '../../archive/writer.ts';
import type { Client } from '../../kube/client.ts';
import type { Discovery } from '../../kube/discovery.ts';
import { toApiError } from '../../kube/errors.ts';
import type { Log } from '../../runtime/log.ts';
import { monotonic, until } from '../../runtime/clock.ts';
import { HOUR, MINUTE, SECOND, type Duration, type Instant } from '../../runtime/duration.ts';
import { Loop, type LoopResult } from '../../queue/loop.ts';
import { DONE, requeueAfter } from '../../queue/result.ts';
import { freezeOn } from '../../decide/freezes.ts';
import type { FreezeReader } from '../delete/freeze-reader.ts';
import type { HoldKeeper } from '../volumes/keeper.ts';

/** A pass lists the whole archive, and gets this share of the time at most. */
const PASS_SHARE = 1 / 20;
const BETWEEN_PASSES = 5 * SECOND;
/** A pending record may be kept this much longer than `keepFor`, for want of a look at its object. */
const LOOK_SHARE = 1 / 20;
const RETRY_AFTER = MINUTE;
const WAIT_FOR_HOLDS = 10 * SECOND;

/** Removes each record `keepFor` after its object went. All that it goes by is in the store, so it needs no policy. */
export class RecordCollector {
  /** Why the last pass did not get through. */
  problem: string | undefined;
  hasPassed = false;
  readonly #loop: Loop;
  readonly #reader: ArchiveReader;
  readonly #stop = new AbortController();
  /** By uid, when each object was seen to be gone. */
  readonly #unmarked = new Map<string, Instant>();
  #hasWritten = false;
  /** The uids of the records that volumes are held for, once this pass has asked. */
  #held: Promise<ReadonlySet<string> | undefined> | undefined;
  /** An expired record was left for a freeze or a volume. */
  #isWaiting = false;

  constructor(
    private readonly writer: ArchiveWriter,
    private readonly parts: {
      readonly client: Client;
      readonly discovery: Discovery;
      readonly freezes: FreezeReader;
      readonly holds: Pick<HoldKeeper, 'isInformed' | 'records'>;
      readonly log: Log;
      readonly mayWrite: () => boolean;
      readonly changed: () => void;
    },
  ) {
    this.#reader = new ArchiveReader(writer.store);
    this.#loop = new Loop(() => this.#pass(), { clock: parts.client.clock });
  }

  /** The first pass is for what an earlier process left. It needs the API server's time. */
  start(): void {
    if (!this.hasPassed) this.#loop.runSoon();
  }

  /** This has just been written. */
  expect(record: ArchiveRecord): void {
    this.#hasWritten = true;
    this.#loop.runAt(expiryOf(record) ?? this.#nextLookAt(record));
  }

  /** A write has failed, and may have been stored all the same. */
  expectStray(): void {
    this.#loop.runSoon(RETRY_AFTER);
  }

  /** A freeze or a hold may have ended. */
  recheck(): void {
    if (this.#isWaiting) this.#loop.runSoon();
  }

  stop(): void {
    this.#stop.abort();
    this.#loop.stop();
  }

  #nextLookAt(record: ArchiveRecord): Instant {
    return this.parts.client.clock.now() + Math.min(HOUR, keepForOf(record) * LOOK_SHARE);
  }

  async #pass(): Promise<LoopResult> {
    const { client, log, changed } = this.parts;
    const [startedAt, fullness] = [monotonic.now(), this.writer.store.fullness?.()];
    this.#isWaiting = false;
    this.#held = undefined;
    let problem: string | undefined;
    const note = (error: unknown) => {
      problem ??= (error instanceof ArchiveError ? error : storeFailure(this.writer.store, 'clear', error)).message;
      return client.clock.now() + RETRY_AFTER;
    };
    try {
      for await (const record of recordsIn(this.writer.store, '')) {
        if (this.#stop.signal.aborted) return DONE;
        this.#loop.runAt(await this.#review(record).catch(note));
      }
    } catch (error) {
      // An install that has never had an archive lacks the right, and needs to hear nothing of it.
      const isUnused = !this.#hasWritten && toApiError(error).forbidden;
      if (!isUnused) this.#loop.runAt(note(error));
    }
    const isNews = problem !== this.problem;
    if (isNews && problem) log.warn('cannot remove expired records', { reason: problem });
    if (isNews || !this.hasPassed || fullness !== this.writer.store.fullness?.()) changed();
    this.problem = problem;
    this.hasPassed = true;
    const rest = Math.min(HOUR, Math.max(BETWEEN_PASSES, (monotonic.now() - startedAt) / PASS_SHARE));
    // A write can land unannounced, such as the last one of an earlier process.
    return { ...requeueAfter(HOUR), rest };
  }

  /** Returns when to look at it again. */
  async #review(record: ArchiveRecord): Promise<Instant> {
    const now = this.parts.client.clock.now();
    const expiry = expiryOf(record);
    if (expiry !== undefined && now < expiry) return expiry;
    if (!this.parts.mayWrite()) return now + RETRY_AFTER;
    if (!isPending(record)) return this.#remove(record);

    const copies = await this.#describe(record);
    const [copy, latest] = [copies.at(-1), record.at(-1)];
    // A copy that has been replaced since the list says nothing of its object.
    if (copies.length < copiesIn(record).length && !(await this.writer.holds(record))) return now;
    const { client, discovery } = this.parts;
    const fate = copy ? await fateOf(client, await discovery.read(monotonic.now() - MINUTE), copy.object) : 'unknown';
    if (!fate) return this.#nextLookAt(record);
    if (fate === 'deleted' || fate === 'unknown') {
      return expiry !== undefined || !latest
        ? this.#remove(record)
        : this.#markGone(record, latest, client.clock.now());
    }
    if (latest) this.#unmarked.delete(latest.uid);
    await this.writer.discard(record.filter(({ role }) => role === 'gone'));
    const isAbandoned =
      fate === 'live' &&
      !copies.some(({ contents }) => contents?.teardown) &&
      record.every(({ time }) => now > time + Math.max(ABANDONED_AFTER, keepForOf(record)));
    return isAbandoned ? this.#remove(record) : this.#nextLookAt(record);
  }

  /** A full store refuses even this, and must still empty itself. So this process remembers what it could not write. */
  async #markGone(record: ArchiveRecord, latest: RecordFile, now: Instant): Promise<Instant> {
    const goneAt = this.#unmarked.get(latest.uid) ?? now;
    this.#unmarked.delete(latest.uid);
    if (now >= goneAt + keepForOf(record)) {
      const next = await this.#remove(record);
      if (next < Infinity) this.#unmarked.set(latest.uid, goneAt);
      return next;
    }
    try {
      return (await this.writer.write({ ...latest, role: 'gone', policy: '' }, [])).time + keepForOf(record);
    } catch {
      this.#unmarked.set(latest.uid, goneAt);
      return goneAt + keepForOf(record);
    }
  }

  async #describe(record: ArchiveRecord): Promise<Description[]> {
    const copies: Description[] = [];
    for (const file of copiesIn(record)) {
      try {
        copies.push((await this.#reader.describe(file)).record);
      } catch (error) {
        if (!(error instanceof Unreadable)) throw error;
      }
    }
    return copies;
  }

  /** A record stays under a freeze, and for as long as data is held that only it can bring back. */
  async #waitFor([file]: ArchiveRecord): Promise<Duration> {
    const { client, freezes, holds } = this.parts;
    if (!file) return 0;
    this.#held ??= until(() => holds.isInformed, WAIT_FOR_HOLDS).then((isInformed) =>
      isInformed ? holds.records : undefined,
    );
    const held = await this.#held;
    if (!held || (await freezes.confirm()) === undefined) return RETRY_AFTER;
    if (!held.has(file.uid) && !freezeOn(freezes.all, namespaceIn(file), client.clock.now())) return 0;
    this.#isWaiting = true;
    // The hold may have ended since this pass first asked.
    return held.has(file.uid) && !holds.records.has(file.uid) ? BETWEEN_PASSES : HOUR;
  }

  /** The copies go first, so that no crash leaves one without its contents. */
  async #remove(record: ArchiveRecord): Promise<Instant> {
    const wait = await this.#waitFor(record);
    if (wait > 0) return this.parts.client.clock.now() + wait;
    for (const { path } of new Set([...copiesIn(record), ...record])) await this.writer.store.remove(path);
    this.parts.log.debug('record expired', { record: record[0]?.path });
    return Infinity;
  }
}
