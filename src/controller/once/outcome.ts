import { READY_STATUS, type Readiness, type State } from '../../api/status.ts';
import { diagnose, withoutSearch } from '../../graph/blockers/diagnosis.ts';
import type { Explanation } from '../../graph/blockers/explanation.ts';
import type { BlockerSearch } from '../../graph/blockers/search.ts';
import { sumUp, type Counts } from '../../cache/counts.ts';
import type { Entry, View } from '../../cache/view.ts';
import type { Item } from '../../policy/evaluate/summary.ts';
import type { StatusFacts } from '../status/facts.ts';
import { readinessOf } from '../status/ready.ts';
import { PENDING_OR_STUCK, TO_DELETE } from '../../cache/phase.ts';
import { decide, type Subject } from '../../decide/decide.ts';
import type { Facts } from '../../decide/facts.ts';

/** An object that should have gone, and has not. */
export interface Left extends Item {
  readonly state: State;
  readonly reason: string;
  readonly message: string;
}

/** How one policy's sweep ended. */
export interface Outcome {
  readonly name: string;
  readonly ready: Readiness;
  readonly dryRun: boolean;
  readonly isSuccess: boolean;
  readonly counts: Counts;
  readonly finalizersRemoved: number;
  readonly deleted: readonly Item[];
  /** Made one at a time, since there may be very many. */
  left(): Generator<Left>;
}

export interface Ending {
  readonly deleted: readonly Item[];
  /** Absent if there is no time for one. */
  readonly search: BlockerSearch | undefined;
}

/** A search can take a list of every kind. The rest are explained by their own finalizers. */
const MOST_SEARCHED = 100;

export async function outcomeOf(name: string, facts: StatusFacts, ending: Ending): Promise<Outcome> {
  const { generation, totals } = facts;
  const views = generation?.policyViews.counted ?? [];
  const explanations = new Map<Entry, Explanation | undefined>();
  for (const { view, entry } of [...(generation?.policyViews.matched(PENDING_OR_STUCK) ?? [])]) {
    const item = { kind: view.scope.kind, summary: entry.summary };
    const search = explanations.size < MOST_SEARCHED ? ending.search : undefined;
    const known = generation?.blockers.explanationOf(entry);
    explanations.set(entry, known ?? (await search?.explain(item, view.teardownOf(entry))));
  }

  const ready = readinessOf(facts);
  const counts = generation?.policyViews.counts ?? sumUp([]);
  const dryRun = generation?.context.dryRun ?? false;
  const isLeft = counts.due + counts.pending + counts.stuck + counts.failed > 0;
  const isSuccess = READY_STATUS[ready.reason] === 'True' && (dryRun || !isLeft);
  const remains = views.map((view) => ({ view, entries: [...view.entries([...PENDING_OR_STUCK, ...TO_DELETE])] }));
  function* left(): Generator<Left> {
    for (const { view, entries } of remains) {
      for (const entry of entries) {
        const subject = view.subjectOf(entry);
        const objectState = subject?.objectState;
        const why =
          objectState?.state === 'failed'
            ? { reason: 'DeleteFailed', message: objectState.detail }
            : explanations.has(entry)
              ? whyTerminating(view, entry, explanations.get(entry))
              : whyDue(subject, generation?.context, ready);
        const { reason, message } = why;
        yield { kind: view.scope.kind, summary: entry.summary, state: objectState?.state ?? 'due', reason, message };
      }
    }
  }
  const { finalizersRemoved } = totals;
  return { name, ready, dryRun, isSuccess, counts, finalizersRemoved, deleted: ending.deleted, left };
}

type Why = Pick<Left, 'reason' | 'message'>;

function whyTerminating(view: View, entry: Entry, explanation: Explanation | undefined): Why {
  if (explanation) return diagnose(explanation);
  const teardown = view.teardownOf(entry);
  return teardown
    ? { reason: 'Teardown', message: `it is at ${teardown.detail} of its teardown` }
    : withoutSearch(entry.summary);
}

function whyDue(subject: Subject | undefined, facts: Facts | undefined, { reason }: Readiness): Why {
  const decision = subject && facts && decide(subject, facts);
  if (decision?.is === 'blocked') return { reason: decision.reason, message: decision.brief ?? decision.message };
  if (facts?.dryRun) {
    return { reason: facts.policy.spec.suspend ? 'Suspended' : 'DryRun', message: 'it would be deleted' };
  }
  if (READY_STATUS[reason] !== 'True') return { reason, message: `the policy is ${reason}` };
  return { reason: 'NotReached', message: 'the sweep ended before its turn' };
}
