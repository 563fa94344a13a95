import type { Reference } from '../../api/status.ts';
import type { Item } from '../../policy/evaluate/summary.ts';
import type { Instant } from '../../runtime/duration.ts';
import type { ArgoCdWait } from './applications.ts';
import type { NodeState } from './nodes.ts';
import type { Refuser } from './refusals.ts';

/** A terminating object, or one that something waits for, with all that holds it. It is a tree of root causes. */
export interface Explanation extends Item {
  readonly causes: readonly Cause[];
}

export type Cause =
  | { readonly is: 'finalizer'; readonly name: string; readonly manager: string | undefined }
  /** An entry in a Namespace's `spec.finalizers`, which no patch can change. */
  | { readonly is: 'specFinalizer'; readonly name: string }
  /** Admission refuses to let it be deleted or, for a Namespace, something in it that was not found. */
  | { readonly is: 'refused'; readonly what: 'itself' | 'contents'; readonly by: readonly Refuser[] }
  | ({ readonly is: 'argoCd' } & ArgoCdWait)
  /** It waits for other objects: its dependents, a namespace's contents, a CRD's instances, or a volume's users. */
  | { readonly is: Waiting; readonly on: readonly Explanation[]; readonly gap: string | undefined }
  /** It has not been deleted itself, and waits for the objects of a step. */
  | {
      readonly is: 'teardown';
      readonly step: string;
      readonly on: readonly Explanation[];
      readonly gap: string | undefined;
    }
  /** A Pod's containers still have time to stop, and nothing is known against its node. */
  | { readonly is: 'grace'; readonly until: Instant }
  | ({ readonly is: 'node'; readonly node: Reference } & NodeState)
  | { readonly is: 'api'; readonly apiService: Reference }
  /** A volume that has been given the reclaim policy Delete. */
  | { readonly is: 'provisioner' }
  /** It occurs higher up in the same chain. */
  | { readonly is: 'cycle' }
  /** Nobody has managed to delete it yet. */
  | { readonly is: 'live' }
  | { readonly is: 'unknown'; readonly detail: string };

export type Waiting = 'dependents' | 'contents' | 'instances' | 'users';

/** Whether it goes on holding its object, whichever finalizers a policy removes. */
export function outlastsRemoval(cause: Cause): boolean {
  return cause.is === 'specFinalizer' || cause.is === 'refused';
}

/** A cause that is not a wait for something found, and the chain of objects that leads down to it. */
export interface Root {
  readonly explanation: Explanation;
  readonly cause: Cause;
  readonly through: readonly Explanation[];
}

/** Depth first. An object that several chains lead to is visited once. */
export function* rootsOf(
  explanation: Explanation,
  through: readonly Explanation[] = [],
  seen = new Set<Explanation>(),
): Generator<Root> {
  if (seen.has(explanation)) return;
  seen.add(explanation);
  for (const cause of explanation.causes) {
    if (!('on' in cause) || cause.on.length === 0) yield { explanation, cause, through };
    else for (const child of cause.on) yield* rootsOf(child, [...through, explanation], seen);
  }
}
