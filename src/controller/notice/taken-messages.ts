import type { Duration, Instant } from '../../runtime/duration.ts';

const MANY = 100;
/** One that takes longer waits for something else than its turn. */
const PLACED_WITHIN = 10_000;

interface Told {
  /** What the message was about. One about another deadline or owner does not count. */
  readonly subject: string;
  readonly lapsesAt: Instant;
  readonly takenAt: Instant;
  readonly channels: readonly string[];
}

/** Which channels have taken the message about each notice that has yet to be placed. A restart loses it, and tells again. */
export class TakenMessages {
  readonly #byUid = new Map<string, Told>();

  has(uid: string, subject: string, channel: string, now: Instant): boolean {
    return this.#current(uid, subject, now)?.channels.includes(channel) ?? false;
  }

  add(uid: string, subject: string, channel: string, now: Instant, goodFor: Duration): void {
    const { lapsesAt = now + goodFor, channels = [] } = this.#current(uid, subject, now) ?? {};
    this.#byUid.set(uid, { subject, lapsesAt, takenAt: now, channels: channels.concat(channel) });
  }

  /** Many owners have just been told, and their notices are still being placed. A restart would tell them again. */
  isBackedUp(now: Instant): boolean {
    let unplaced = 0;
    for (const { takenAt } of this.#byUid.values()) if (now - takenAt < PLACED_WITHIN && ++unplaced > MANY) return true;
    return false;
  }

  forget(uid: string): void {
    this.#byUid.delete(uid);
  }

  /** An edit can take objects out of sight. */
  prune(now: Instant): void {
    for (const [uid, { lapsesAt }] of this.#byUid) if (now >= lapsesAt) this.#byUid.delete(uid);
  }

  #current(uid: string, subject: string, now: Instant): Told | undefined {
    const told = this.#byUid.get(uid);
    return told?.subject === subject && now < told.lapsesAt ? told : undefined;
  }
}
