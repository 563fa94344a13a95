import { MINUTE, SECOND } from '../runtime/duration.ts';

/** Clocks drift, and the API servers of one cluster differ a little. */
const TOLERANCE = SECOND;
/** Another time is believed once this many replies have given it, for this long, and none has given the old one. */
const TO_BE_BELIEVED = { replies: 3, lasts: MINUTE };

/** Where one reply puts the server's time, as offsets from `performance.now()`. */
interface Bounds {
  readonly atLeast: number;
  readonly atMost: number;
}

/** What a run of replies that agree with each other says. */
class Estimate {
  readonly startedAt = performance.now();
  replies = 1;
  /** The second highest of their lower bounds, so that it takes two replies to move the time forward. */
  offset: number;
  #highest: number;
  #atMost: number;

  constructor({ atLeast, atMost }: Bounds) {
    this.offset = this.#highest = atLeast;
    this.#atMost = atMost;
  }

  /** False, and nothing changes, if the reply does not agree. */
  add({ atLeast, atMost }: Bounds): boolean {
    if (atLeast > this.#atMost + TOLERANCE || atMost < this.offset - TOLERANCE) return false;
    const seconded = Math.min(atLeast, this.#highest);
    const hasSteppedBack = atMost < this.offset;
    this.offset = this.replies++ === 1 || hasSteppedBack ? seconded : Math.max(this.offset, seconded);
    this.#highest = hasSteppedBack ? atLeast : Math.max(this.#highest, atLeast);
    this.#atMost = atLeast > this.#atMost ? atMost : Math.min(this.#atMost, atMost);
    return true;
  }
}

/**
 * The API server's time, learnt from the `Date` headers of its replies. That server stamps the objects, so its clock
 * decides when they expire, however wrong this machine's is.
 *
 * A header is cut to the second and is old on arrival, so this clock may be slightly late, but is never early. A header
 * can also be wrong. A jump forward would hasten deadlines, and a jump back would backdate notices, so no single reply
 * causes either.
 */
export class ServerClock {
  /** Counts the replies that have disagreed with this clock. */
  disagreements = 0;
  #believed: Estimate | undefined;
  #rival: Estimate | undefined;

  now(): number {
    return this.#believed ? Math.floor(performance.now() + this.#believed.offset) : Date.now();
  }

  /** It rests on one reply, and the next may replace it. */
  get isProvisional(): boolean {
    return this.#believed?.replies === 1;
  }

  /** It is not provisional, and the latest reply agrees with it. */
  get isSure(): boolean {
    return !this.isProvisional && !this.#rival;
  }

  /** `sentAt` is the reading of `performance.now()` when the request left. */
  learn(header: string | undefined, sentAt: number): void {
    const date = Date.parse(header ?? '');
    if (Number.isNaN(date)) return;
    const bounds = { atLeast: date - performance.now(), atMost: date + SECOND - sentAt };
    if (this.#believed?.add(bounds)) this.#rival = undefined;
    else if (!this.#believed || this.isProvisional) this.#believed = new Estimate(bounds);
    else this.#dispute(bounds);
  }

  #dispute(bounds: Bounds): void {
    this.disagreements++;
    const rival = this.#rival?.add(bounds) ? this.#rival : new Estimate(bounds);
    const { replies, lasts } = TO_BE_BELIEVED;
    const hasWon = rival.replies >= replies && performance.now() - rival.startedAt >= lasts;
    if (hasWon) this.#believed = rival;
    this.#rival = hasWon ? undefined : rival;
  }
}
