import type { NotifyEvent } from '../api/schema.ts';
import type { Readiness } from '../api/status.ts';
import { monotonic, type Clock } from '../runtime/clock.ts';
import { MINUTE, SECOND, type Duration, type Instant } from '../runtime/duration.ts';
import { sha256 } from '../runtime/hash.ts';
import type { Channel } from './channel.ts';
import type { Delivery } from './delivery.ts';
import { FiringAlerts } from './firing-alerts.ts';
import { MAX_OBJECTS, type Message, type MessageObject } from './message.ts';
import { ApiError } from '../kube/errors.ts';
import { Loop } from '../queue/loop.ts';
import { DONE, failed, type Result } from '../queue/result.ts';

/** A digest leaves soon after its first announcement, and then less and less often for as long as more follow. */
const FIRST_WAIT = 2 * SECOND;
const SECOND_WAIT = 10 * SECOND;
const GROWTH = 3;
const LONGEST_WAIT = 5 * MINUTE;
const ASK_AGAIN_AFTER = 250;
const LONGEST_BACKOFF = 30 * SECOND;
/** Of the announcements that nothing waits for. */
const MAX_PENDING = 10_000;

/** One thing to tell. */
export interface Announcement {
  readonly event: NotifyEvent;
  readonly owner: string | undefined;
  /** It replaces a pending one of the same key. */
  readonly key: string;
  /** Asked as the message is made. Nothing withdraws it. */
  readonly content: () => MessageObject | Readiness | undefined;
  /** If waiting longer than this for others would hold something up. */
  readonly longestWait?: Duration;
  /** It has been taken, or withdrawn. One that has this is never dropped. */
  readonly settled?: (isTaken: boolean) => void;
}

interface Digest extends Pick<Announcement, 'event' | 'owner'> {
  readonly pending: Map<string, Announcement>;
  sendAt: number;
  nextWait: Duration;
  failure: string | undefined;
  /** When the message that is being retried was first sent. */
  firstTriedAt?: Instant | undefined;
}

export interface OutboxOptions {
  readonly sender: () => Pick<Message, 'policy' | 'cluster' | 'contact'>;
  readonly clock: Clock;
  /** Nothing is sent while there is none. */
  readonly channel: () => Channel | undefined;
  readonly attempted: (message: Message, delivery: Delivery) => void;
  readonly failureChanged: () => void;
  /** While it does, no further `Notice` is sent, so that each notice follows its message closely. */
  readonly holdsNotices?: () => boolean;
}

/** What one policy has yet to tell one channel. It gathers digests, and sends one at a time until each is taken. */
export class Outbox {
  readonly #digests = new Map<string, Digest>();
  readonly #failing = new Set<Digest>();
  readonly #loop = new Loop(() => this.#sendAllReady(), { longestRetry: LONGEST_BACKOFF });
  readonly #stop = new AbortController();
  readonly alerts = new FiringAlerts(() => this.options.channel(), this.#stop.signal);
  #flushing: Promise<unknown> = Promise.resolve();
  #size = 0;

  constructor(private readonly options: OutboxOptions) {}

  /** Why a message that is still to be sent was not taken. */
  get failure(): string | undefined {
    const [digest] = this.#failing;
    return digest?.failure;
  }

  /** False if it is full. */
  add(announcement: Announcement): boolean {
    const { event, owner, key, settled } = announcement;
    if (this.#size >= MAX_PENDING && !settled && event !== 'NotReady') return false;
    const now = monotonic.now();
    const name = `${event} ${owner ?? ''}`;
    const digest = this.#digests.get(name) ?? {
      ...{ event, owner, pending: new Map<string, Announcement>() },
      ...{ sendAt: now + FIRST_WAIT, nextWait: SECOND_WAIT, failure: undefined },
    };
    this.#digests.set(name, digest);
    if (!settled && !digest.pending.has(key)) this.#size++;
    digest.pending.set(key, announcement);
    const longestWait =
      digest.pending.size >= MAX_OBJECTS ? 0 : Math.max(FIRST_WAIT, announcement.longestWait ?? Infinity);
    digest.sendAt = Math.min(digest.sendAt, now + longestWait);
    this.#loop.runAt(digest.sendAt);
    return true;
  }

  /** The channel is new, or has changed. */
  retryNow(): void {
    this.#loop.retryNow();
  }

  /** There may be a channel again. */
  resume(): void {
    this.#loop.runSoon();
  }

  /** For a clean stop: sends what it can, without waiting for more. */
  async flush(): Promise<void> {
    await this.#loop.finish();
    if (this.#loop.restsFor > 0) return;
    await (this.#flushing = this.#flushing.then(() => {
      for (const digest of this.#digests.values()) digest.sendAt = 0;
      return this.#sendAllReady();
    }));
  }

  stop(): void {
    this.#loop.stop();
    this.alerts.stop();
    this.#stop.abort();
  }

  async #sendAllReady(): Promise<Result> {
    for (const [name, digest] of this.#digests) {
      const channel = this.options.channel();
      if (!channel || this.#stop.signal.aborted) return DONE;
      if (monotonic.now() < digest.sendAt) continue;
      if (digest.event === 'Notice' && this.options.holdsNotices?.()) {
        digest.sendAt = monotonic.now() + ASK_AGAIN_AFTER;
        continue;
      }
      const batch = this.#nextBatch(digest);
      this.#digests.delete(name);
      if (batch.size === 0) {
        this.#setFailure(digest, undefined);
        continue;
      }
      // It goes to the back, so that a message which the channel will never take holds up no other.
      this.#digests.set(name, digest);
      const result = await this.#send(channel, digest, batch);
      if (result.is === 'failed') return result;
    }
    if (this.options.channel()) for (const { sendAt } of this.#digests.values()) this.#loop.runAt(sendAt);
    return DONE;
  }

  #nextBatch(digest: Digest): Map<Announcement, MessageObject | Readiness> {
    const batch = new Map<Announcement, MessageObject | Readiness>();
    for (const announcement of digest.pending.values()) {
      if (batch.size >= MAX_OBJECTS) break;
      const content = announcement.content();
      if (content) batch.set(announcement, content);
      else this.#settle(digest, announcement, false);
    }
    return batch;
  }

  async #send(channel: Channel, digest: Digest, batch: Map<Announcement, MessageObject | Readiness>): Promise<Result> {
    const message = this.#compose(digest, [...batch.values()]);
    const delivery = await channel.send(message, this.#stop.signal);
    if (this.#stop.signal.aborted) return DONE;
    this.options.attempted(message, delivery);
    this.#setFailure(digest, delivery.is === 'failed' ? delivery.cause : undefined);
    if (delivery.is === 'failed') return failed('unavailable', new ApiError(0, delivery.cause, delivery.retryAfter));
    digest.firstTriedAt = undefined;
    this.alerts.add(message);
    for (const announcement of batch.keys()) this.#settle(digest, announcement, true);
    if (batch.size === MAX_OBJECTS && digest.pending.size > 0) return DONE;
    const [next] = digest.pending.values();
    digest.sendAt = monotonic.now() + Math.min(digest.nextWait, Math.max(FIRST_WAIT, next?.longestWait ?? Infinity));
    digest.nextWait = Math.min(digest.nextWait * GROWTH, LONGEST_WAIT);
    return DONE;
  }

  #compose(digest: Digest, contents: readonly (MessageObject | Readiness)[]): Message {
    const { event, owner } = digest;
    const [sender, time] = [this.options.sender(), this.options.clock.now()];
    const objects = contents.filter((content) => 'uid' in content);
    const problem = contents.find((content) => 'reason' in content);
    // A notice runs from when it is taken, so each retry names a later time.
    const subject = event === 'Notice' ? [(digest.firstTriedAt ??= time), objects.map(({ uid }) => uid)] : contents;
    // The same trouble on another day is another message.
    const identity = JSON.stringify([sender.policy, event, owner, subject, problem && Math.floor(time / LONGEST_WAIT)]);
    const id = sha256(identity).slice(0, 16);
    return { id, time, ...sender, event, owner, objects, problem };
  }

  #settle({ pending }: Digest, announcement: Announcement, isTaken: boolean): void {
    if (pending.get(announcement.key) === announcement) {
      pending.delete(announcement.key);
      if (!announcement.settled) this.#size--;
    }
    announcement.settled?.(isTaken);
  }

  #setFailure(digest: Digest, failure: string | undefined): void {
    const before = this.failure;
    digest.failure = failure;
    if (failure === undefined) this.#failing.delete(digest);
    else this.#failing.add(digest);
    if (this.failure !== before) this.options.failureChanged();
  }
}
