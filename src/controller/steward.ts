import type { Kind } from '../api/kind.ts';
import type { LookInside } from '../api/status.ts';
import type { Failed } from '../evaluate/state.ts';
import type { ObjectSummary } from '../evaluate/summary.ts';
import type { Fields, Log } from '../telemetry/log.ts';
import type { Duration } from '../time/duration.ts';
import type { Outcome } from './delete/writer.ts';
import { PATIENCE } from './work-queue.ts';

/** What outlives a policy's edits, and hears what each generation does. */
export interface Steward {
  readonly log: Log;
  /** An object is confirmed gone, by this policy's doing. */
  countDeleted(kind: Kind): void;
  countReleased(finalizers: number): void;
  /** A DELETE was accepted, this long after its deadline. */
  accepted(lateness: Duration): void;
  /** A scheduled or requested sweep has begun. */
  sweepStarted(): void;
  /** Status may have changed. */
  touch(): void;
  isUnchanged(): Promise<boolean>;
  /** What it means for this policy that these kinds cannot be listed inside a Namespace. */
  lookInside(forbidden: readonly Kind[]): LookInside;
}

/** How a log line names an object. */
export function about({ apiVersion, kind }: Kind, { namespace, name, uid }: ObjectSummary): Fields {
  return { apiVersion, kind, namespace, name, uid };
}

/** A refusal shows at once. A busy server or a conflict shows only when it does not pass. */
export function failureIn(outcome: Outcome, failures: number): Failed | undefined {
  if (!('error' in outcome) || (outcome.is !== 'refused' && failures < PATIENCE)) return undefined;
  return { state: 'failed', forbidden: outcome.error.forbidden, detail: outcome.error.message };
}
