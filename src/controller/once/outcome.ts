import { READY_STATUS, type Readiness, type State } from '../../api/status.ts';
import { diagnose } from '../../graph/blockers/diagnosis.ts';
import type { Explanation } from '../../graph/blockers/explanation.ts';
import type { BlockerSearch } from '../../graph/blockers/search.ts';
import { sumUp, type Counts } from '../../cache/counts.ts';
import { evaluationOf, type Entry, type View } from '../../cache/view.ts';
import { heldBack } from '../../decide/guards.ts';
import type { Item } from '../../policy/evaluate/summary.ts';
import type { Generation } from '../generation.ts';
import type { StatusFacts } from '../status/facts.ts';
import { readinessOf } from '../status/ready.ts';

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
  for (const view of views) {
    for (const entry of view.terminating) {
      const item = { kind: view.scope.kind, summary: entry.summary };
      const search = explanations.size < MOST_SEARCHED ? ending.search : undefined;
      const known = generation?.blockers.explanationOf(entry);
      explanations.set(entry, known ?? (await search?.explain(item, view.teardownOf(entry))));
    }
  }

  const ready = readinessOf(facts);
  const counts = generation?.policyViews.counts ?? sumUp([]);
  const dryRun = generation?.dryRun ?? false;
  const isLeft = counts.due + counts.pending + counts.stuck + counts.failed > 0;
  const isSuccess = READY_STATUS[ready.reason] === 'True' && (dryRun || !isLeft);
  const remains = views.map((view) => ({ view, entries: [...new Set([...view.terminating, ...view.backlog()])] }));
  function* left(): Generator<Left> {
    for (const { view, entries } of remains) {
      for (const entry of entries) {
        const { objectState } = evaluationOf(entry, view) ?? {};
        const item = { kind: view.scope.kind, summary: entry.summary };
        const [reason, message] =
          objectState?.state === 'failed'
            ? ['DeleteFailed', objectState.detail]
            : explanations.has(entry)
              ? whyTerminating(view, entry, explanations.get(entry))
              : whyDue(item, generation, ready);
        yield { kind: item.kind, summary: item.summary, state: objectState?.state ?? 'due', reason, message };
      }
    }
  }
  const { finalizersRemoved } = totals;
  return { name, ready, dryRun, isSuccess, counts, finalizersRemoved, deleted: ending.deleted, left };
}

function whyTerminating(view: View, entry: Entry, explanation: Explanation | undefined): [string, string] {
  if (explanation) {
    const { reason, message } = diagnose(explanation);
    return [reason, message];
  }
  const teardown = view.teardownOf(entry);
  const finalizers = entry.summary.termination?.finalizers.join(', ');
  if (teardown) return ['Teardown', `it is at ${teardown.detail} of its teardown`];
  return finalizers ? ['Finalizer', `it has the finalizers ${finalizers}`] : ['Terminating', 'it is still terminating'];
}

function whyDue(item: Item, generation: Generation | undefined, ready: Readiness): [string, string] {
  if (generation?.dryRun) return [generation.policy.spec.suspend ? 'Suspended' : 'DryRun', 'it would be deleted'];
  const held = generation && heldBack({ action: 'delete', kind: item.kind, object: item }, generation.facts);
  if (held?.is === 'blocked') return [held.reason, held.brief ?? held.message];
  if (READY_STATUS[ready.reason] !== 'True') return [ready.reason, `the policy is ${ready.reason}`];
  return ['NotReached', 'the sweep ended before its turn'];
}
