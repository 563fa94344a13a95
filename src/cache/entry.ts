import type { Expiry } from '../evaluate/expiry.ts';
import type { ObjectState } from '../evaluate/state.ts';
import type { ObjectSummary } from '../evaluate/summary.ts';
import type { Instant } from '../time/duration.ts';
import type { Placed } from './heap.ts';
import type { View } from './view.ts';

/** The ledger's record of one uid. There is one, however many policies match the object. */
export interface Entry extends Placed {
  summary: ObjectSummary;
  evaluations: readonly Evaluation[];
  /** When time alone will next change one of its standings. */
  wakeAt: Instant;
  /** The last list of its kind that showed it, or during whose watch it came. */
  epoch: number;
}

/** What one policy makes of an object. It is immutable and does not name the object, so that entries can share it. */
export interface Evaluation {
  readonly view: View;
  readonly expiry: Expiry;
  readonly objectState: ObjectState | undefined;
}

export function evaluationOf(entry: Entry, view: View): Evaluation | undefined {
  return entry.evaluations.find((evaluation) => evaluation.view === view);
}
