import type { Account } from '../decide/account.ts';
import type { Counts } from '../decide/counts.ts';
import { claimOf, type Entry } from '../decide/entry.ts';
import { referenceTo } from '../decide/subject.ts';
import { formatTime } from '../decide/time.ts';
import { dueAt } from '../decide/verdict.ts';
import type { Instant } from '../policy/duration.ts';
import { resourceName } from '../policy/kind.ts';
import type { Readiness, Reference, State } from '../policy/status.ts';
import { cautions } from './cautions.ts';
import type { Census } from './census.ts';
import type { Coverage } from './coverage.ts';
import { conditionsOf, outlookOf, type Outlook } from './outlook.ts';
import type { Release } from './releases.ts';

export interface PlannedObject extends Reference, Outlook {
  readonly alsoMatchedBy?: string[];
}

export interface PlannedRemoval extends Reference {
  readonly finalizer: string;
  readonly state: 'due' | 'waiting';
  readonly dueAt: string;
  /** The matched object that it holds up, unless it is matched itself. */
  readonly holdsUp?: Reference;
}

/** What one policy would do now. */
export interface Plan {
  readonly name: string;
  /** With one, the plan is incomplete. */
  readonly problem: Readiness | undefined;
  readonly notes: string[];
  readonly counts: Counts;
  readonly finalizers: readonly PlannedRemoval[];
  /** By name, how many of these objects another policy matches too. */
  readonly overlaps: Readonly<Record<string, number>>;
  /** Most urgent first. Made one at a time, since there may be very many. */
  objects(): Generator<PlannedObject>;
}

const ORDER: readonly State[] = ['due', 'failed', 'stuck', 'pending', 'kept', 'waiting'];

/** `all` holds every account that was counted, those of other policies included. */
export function planOf(census: Census, coverage: Coverage, all: readonly Account[], now: Instant): Plan {
  const { policy, counts, counted } = coverage;
  const releases = census.releases(counted);
  const finalizers = removalsIn(releases, now);
  const backlog =
    counts.due + counts.failed + releases.filter(({ removals }) => removals.some(({ at }) => at <= now)).length;
  const { haltAbove = Infinity } = policy.spec.limits ?? {};
  const notes = [...conditionsOf(policy, now), ...cautions(census, counted, () => true)];
  if (backlog > haltAbove) {
    notes.unshift(`the policy would halt and touch nothing: its backlog of ${backlog} is above limits.haltAbove`);
  }
  if (coverage.passedOver.length > 0) {
    notes.push(`passed over, since you may not list them: ${coverage.passedOver.join(', ')}`);
  }

  const overlaps = new Map<string, number>();
  for (const account of counted) {
    const rivals = rivalsOf(census, account, all);
    for (const entry of entriesOf(census, account)) {
      for (const name of rivals(entry)) overlaps.set(name, (overlaps.get(name) ?? 0) + 1);
    }
  }

  function* objects(): Generator<PlannedObject> {
    for (const state of ORDER.filter((one) => counts[one] > 0)) {
      for (const account of counted.filter(({ tally }) => tally[state] > 0)) {
        const rivals = rivalsOf(census, account, all);
        const entries = entriesOf(census, account).filter(
          (entry) => claimOf(entry, account)?.standing?.state === state,
        );
        if (state === 'waiting') entries.sort((a, b) => deadlineOf(a, account) - deadlineOf(b, account) || 0);
        for (const entry of entries) {
          const [outlook, alsoMatchedBy] = [outlookOf(census, account, entry), rivals(entry)];
          if (outlook) {
            yield {
              ...referenceTo(account.scope.kind, entry.subject),
              ...outlook,
              ...(alsoMatchedBy.length > 0 && { alsoMatchedBy }),
            };
          }
        }
      }
    }
  }
  return {
    name: policy.name,
    problem: coverage.problem,
    notes,
    counts,
    finalizers,
    overlaps: Object.fromEntries(overlaps),
    objects,
  };
}

export function removalsIn(releases: readonly Release[], now: Instant): PlannedRemoval[] {
  return releases.flatMap(({ kind, subject, removals, serves }) => {
    const served = serves.some(({ entry }) => entry.subject.uid === subject.uid) ? undefined : serves[0];
    return removals.map(({ finalizer, at }) => ({
      ...referenceTo(kind, subject),
      finalizer,
      state: at <= now ? ('due' as const) : ('waiting' as const),
      dueAt: formatTime(at),
      ...(served && { holdsUp: referenceTo(served.account.scope.kind, served.entry.subject) }),
    }));
  });
}

function entriesOf({ ledger }: Census, account: Account): Entry[] {
  return [...ledger.book(account.scope.kind)].filter((entry) => claimOf(entry, account)?.standing);
}

function deadlineOf(entry: Entry, account: Account): Instant {
  const claim = claimOf(entry, account);
  return claim ? dueAt(entry.subject, claim.verdict) : Infinity;
}

/** Finds the other policies that match an object, under whatever version they name its kind. */
function rivalsOf({ ledger }: Census, { scope }: Account, all: readonly Account[]): (entry: Entry) => string[] {
  const others = all
    .filter(
      (other) => other.scope.policy !== scope.policy && resourceName(other.scope.kind) === resourceName(scope.kind),
    )
    .map((account) => ({ account, book: ledger.book(account.scope.kind) }));
  return ({ subject }) =>
    others.flatMap(({ account, book }) => {
      const entry = book.find(subject);
      return entry && claimOf(entry, account)?.standing ? account.scope.policy.name : [];
    });
}
