import { currentStatus, type StoredPolicy } from '../../api/cleanup-policy.ts';
import type { Notice, NoticeText } from '../../api/notice.ts';
import type { Spec } from '../../api/schema.ts';
import { type Audience, MAX_WITHDRAWALS, type Status, type Withdrawal } from '../../api/status.ts';
import type { Clock } from '../../runtime/clock.ts';
import { compileStored } from '../policy.ts';
import { MINUTE, type Instant } from '../../runtime/duration.ts';
import { formatTime, parseTime } from '../../runtime/timestamp.ts';
import { Pauses } from './pauses.ts';

/** One policy, for as long as it gives notice to the same people. Only the notices that it issued count. */
export class Issuer {
  /** By uid, the `placedAt` of a withdrawn notice, for as long as nothing on the object shows that it is void. */
  readonly #withdrawn = new Map<string, Instant>();
  /** Stands for the withdrawals that status had no room for. */
  #allWithdrawnUpTo = -Infinity;

  constructor(
    readonly policyUid: string,
    readonly noticesSince: string,
    /** Who has been told of every notice that counts. */
    public audience: Audience,
    readonly pauses: Pauses,
    recorded: readonly Withdrawal[] = [],
  ) {
    for (const { uid, placedAt } of recorded) {
      const time = parseTime(placedAt) ?? -Infinity;
      if (uid === undefined) this.#allWithdrawnUpTo = time;
      else this.#withdrawn.set(uid, time);
    }
  }

  /** What a later process needs, to know which notices count. */
  get status(): Pick<Status, 'noticesSince' | 'noticeAudience' | 'noticePauses' | 'withdrawnNotices'> {
    const newestFirst = [...this.#withdrawn].sort(([, a], [, b]) => b - a);
    const rest = Math.max(this.#allWithdrawnUpTo, newestFirst[MAX_WITHDRAWALS - 1]?.[1] ?? -Infinity);
    const withdrawnNotices = [
      ...newestFirst.filter(([, time]) => time > rest).map(([uid, time]) => ({ uid, placedAt: formatTime(time) })),
      ...(rest > -Infinity ? [{ placedAt: formatTime(rest) }] : []),
    ];
    return {
      ...{ noticesSince: this.noticesSince, noticeAudience: this.audience, ...this.pauses.status },
      ...(withdrawnNotices.length > 0 && { withdrawnNotices }),
    };
  }

  /** Whether its notices count under this spec, which then names nobody who was not told of them. */
  hasTold(spec: Spec): boolean {
    const [told, { channels, owner }] = [this.audience, audienceOf(spec)];
    return (owner === undefined || owner === told.owner) && channels.every((one) => told.channels.includes(one));
  }

  hasIssued({ policyUid, noticesSince }: NoticeText): boolean {
    return policyUid === this.policyUid && noticesSince === this.noticesSince;
  }

  hasWithdrawn({ uid, placedAt }: NoticeText): boolean {
    return placedAt <= Math.max(this.#allWithdrawnUpTo, this.#withdrawn.get(uid) ?? -Infinity);
  }

  /** It never counts again, nor does an earlier one on the same object. */
  withdraw(notice: Notice, now: Instant): void {
    // A forged time in the future would void the notices that have yet to be given.
    const couldCount = this.hasIssued(notice) && notice.writer !== 'other' && notice.placedAt < now + MINUTE;
    if (couldCount && !this.hasWithdrawn(notice)) this.#withdrawn.set(notice.uid, notice.placedAt);
  }

  /** It is off its object. If the API server tracks who writes there, a copy that is written back shows as one. */
  removed(notice: Notice, now: Instant): void {
    if (notice.writer === 'unknown') this.withdraw(notice, now);
    else this.forget(notice);
  }

  forget({ uid }: Notice): void {
    this.#withdrawn.delete(uid);
  }
}

/** A status that names no audience has that of its own spec. */
export function issuerOf(stored: StoredPolicy, clock: Clock): Issuer | undefined {
  const { noticesSince, noticeAudience, noticePauses, withdrawnNotices } = stored.status ?? {};
  const { uid } = stored.metadata;
  const compiled = noticesSince && !noticeAudience && currentStatus(stored) ? compileStored(stored) : undefined;
  const audience = compiled && 'policy' in compiled ? audienceOf(compiled.policy.spec) : noticeAudience;
  return uid && noticesSince && audience
    ? new Issuer(uid, noticesSince, audience, new Pauses(clock, noticePauses), withdrawnNotices)
    : undefined;
}

export function audienceOf({ notify = [], owner }: Spec): Audience {
  const channels = notify.filter(({ events }) => events?.includes('Notice') ?? true).map(({ channel }) => channel);
  return { channels, ...(channels.length > 0 && owner !== undefined && { owner }) };
}
