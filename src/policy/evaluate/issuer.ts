import { currentStatus, type StoredPolicy } from '../../api/cleanup-policy.ts';
import type { Notice, NoticeText } from '../../api/notice.ts';
import type { Spec } from '../../api/schema.ts';
import { MAX_WITHDRAWALS, type Status, type Withdrawal } from '../../api/status.ts';
import type { Policy } from '../policy.ts';
import { MINUTE, type Instant } from '../../runtime/duration.ts';
import { formatTime, parseTime } from '../../runtime/timestamp.ts';

/** One policy, for as long as it gives notice without a break. Only the notices that it issued count. */
export class Issuer {
  /** By uid, the `placedAt` of a withdrawn notice, for as long as nothing on the object shows that it is void. */
  readonly #withdrawn = new Map<string, Instant>();
  /** Stands for the withdrawals that status had no room for. */
  #allWithdrawnUpTo = -Infinity;

  constructor(
    readonly policyUid: string,
    readonly noticesSince: string,
    recorded: readonly Withdrawal[] = [],
  ) {
    for (const { uid, placedAt } of recorded) {
      const time = parseTime(placedAt) ?? -Infinity;
      if (uid === undefined) this.#allWithdrawnUpTo = time;
      else this.#withdrawn.set(uid, time);
    }
  }

  /** What a later process needs, to know which notices count. */
  get status(): Pick<Status, 'noticesSince' | 'withdrawnNotices'> {
    const newestFirst = [...this.#withdrawn].sort(([, a], [, b]) => b - a);
    const rest = Math.max(this.#allWithdrawnUpTo, newestFirst[MAX_WITHDRAWALS - 1]?.[1] ?? -Infinity);
    const withdrawnNotices = [
      ...newestFirst.filter(([, time]) => time > rest).map(([uid, time]) => ({ uid, placedAt: formatTime(time) })),
      ...(rest > -Infinity ? [{ placedAt: formatTime(rest) }] : []),
    ];
    return { noticesSince: this.noticesSince, ...(withdrawnNotices.length > 0 && { withdrawnNotices }) };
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

export function issuerOf(stored: StoredPolicy): Issuer | undefined {
  const [{ uid }, { noticesSince, withdrawnNotices } = {}] = [stored.metadata, currentStatus(stored)];
  return uid && noticesSince ? new Issuer(uid, noticesSince, withdrawnNotices) : undefined;
}

/** Whether notices outlast this edit: their objects stay in sight, and it names nobody who was not told of them. */
export function keepsNotices({ spec: older }: Policy, { spec: newer }: Policy): boolean {
  const keepsTargets = older.targets.every((old) =>
    newer.targets.some(({ apiVersion, kind }) => apiVersion === old.apiVersion && kind === old.kind),
  );
  const [told, toTell] = [noticeChannels(older), noticeChannels(newer)];
  const keepsOwner = toTell.length === 0 || newer.owner === undefined || newer.owner === older.owner;
  return keepsTargets && keepsOwner && toTell.every((channel) => told.includes(channel));
}

function noticeChannels({ notify = [] }: Spec): string[] {
  return notify.filter(({ events }) => events?.includes('Notice') ?? true).map(({ channel }) => channel);
}
