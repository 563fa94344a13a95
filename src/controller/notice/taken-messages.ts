import type { Duration, Instant } from '../../runtime/duration.ts';

interface Told {
  /** What the message was about. One about another deadline or owner does not count. */
  readonly subject: string;
  readonly lapsesAt: Instant;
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
    this.#byUid.set(uid, { subject, lapsesAt, channels: channels.concat(channel) });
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
