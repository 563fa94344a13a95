import { MAX_PAUSES, type Pause, type Status } from '../../api/status.ts';
import type { Clock } from '../../runtime/clock.ts';
import { ceilToSecond, DAY, floorToSecond, type Instant } from '../../runtime/duration.ts';
import { formatTime, parseTime } from '../../runtime/timestamp.ts';
import type { Freeze } from '../freeze.ts';
import { Globs } from '../glob.ts';

/** No freeze can have these names. */
const [SUSPENDED, EDITED] = ['(suspended)', '(edited)'];
/** By then the notices that ran out in it have been renewed. */
const REMEMBERED_FOR = 30 * DAY;

interface Span {
  readonly cause: string;
  readonly from: Instant;
  readonly until: Instant;
  readonly namespaces: Globs | undefined;
}

/** The times in which a policy could not delete. Nobody expects a deletion then, so a notice that ran out is not enough. */
export class Pauses {
  /** Rises with each change. */
  version = 0;
  #spans: readonly Span[];

  constructor(
    private readonly clock: Clock,
    recorded: readonly Pause[] = [],
  ) {
    this.#spans = recorded.map(({ cause, from, until, namespaces }) => ({
      ...{ cause, from: parseTime(from) ?? -Infinity, until: parseTime(until) ?? Infinity },
      namespaces: namespaces && new Globs(namespaces),
    }));
  }

  get status(): Pick<Status, 'noticePauses'> {
    const noticePauses = this.#spans.slice(-MAX_PAUSES).map(({ cause, from, until, namespaces }) => ({
      cause,
      ...(from > -Infinity && { from: formatTime(ceilToSecond(from)) }),
      ...(until < Infinity && { until: formatTime(until) }),
      ...(namespaces && { namespaces: [...namespaces.patterns] }),
    }));
    return noticePauses.length > 0 ? { noticePauses } : {};
  }

  /** `placesOf` gives the namespaces of an object and of all that goes with it. One that lasts covers only the past. */
  covers(time: Instant, placesOf: () => readonly (string | undefined)[]): boolean {
    return this.#spans.some(
      ({ from, until, namespaces }) =>
        from <= time &&
        time <= Math.min(until, this.clock.now()) &&
        (!namespaces || placesOf().some((place) => place !== undefined && namespaces.matches(place))),
    );
  }

  suspend(from: Instant, now: Instant): void {
    if (!this.#spans.some(({ cause, until }) => cause === SUSPENDED && until === Infinity)) {
      this.#set([...this.#spans, { cause: SUSPENDED, from, until: Infinity, namespaces: undefined }], now);
    }
  }

  resume(now: Instant): void {
    this.#end(({ cause }) => cause === SUSPENDED, now);
  }

  /** Objects may have been out of its sight, or it may have been suspended unseen, for any time until now. */
  doubt(now: Instant): void {
    const others = this.#spans.filter(({ cause }) => cause !== EDITED);
    this.#set([...others, { cause: EDITED, from: -Infinity, until: floorToSecond(now), namespaces: undefined }], now);
  }

  /** Takes in all the freezes that there are. One that is lifted leaves no trace, so it ends when that is seen. */
  follow(freezes: readonly Freeze[], now: Instant): void {
    const begun = freezes.flatMap(({ name: cause, from, createdAt = from, until, namespaces }) => {
      const span = { cause, from: Math.max(from, createdAt), until: now < until ? Infinity : until, namespaces };
      return span.from <= now && span.from < until && now - until < REMEMBERED_FOR ? span : [];
    });
    const isAlike = (a: Span, b: Span) =>
      a.cause === b.cause && a.from === b.from && String(a.namespaces?.patterns) === String(b.namespaces?.patterns);
    const lasts = (span: Span) => begun.some((one) => isAlike(one, span) && one.until === Infinity);
    this.#end((span) => span.cause !== SUSPENDED && !lasts(span), now);
    const isKnown = (span: Span) =>
      this.#spans.some(
        (known) =>
          (isAlike(known, span) || (known.cause === EDITED && span.until < Infinity)) && known.until >= span.until,
      );
    const news = begun.filter((span) => !isKnown(span));
    if (news.length > 0) this.#set([...this.#spans, ...news], now);
  }

  #end(isOver: (span: Span) => boolean, now: Instant): void {
    const ends = (span: Span) => span.until === Infinity && isOver(span);
    if (!this.#spans.some(ends)) return;
    this.#set(
      this.#spans.map((span) => (ends(span) ? { ...span, until: floorToSecond(now) } : span)),
      now,
    );
  }

  /** If status has no room, one long pause everywhere stands for those that have ended. */
  #set(all: readonly Span[], now: Instant): void {
    this.version++;
    this.#spans = all.filter(({ until }) => now - until < REMEMBERED_FOR);
    if (this.#spans.length <= MAX_PAUSES) return;
    const lasting = this.#spans.filter(({ until }) => until === Infinity);
    this.#spans = [...lasting, { cause: EDITED, from: -Infinity, until: floorToSecond(now), namespaces: undefined }];
  }
}
