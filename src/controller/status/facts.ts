import type { Readiness } from '../../api/status.ts';
import type { Issuer } from '../../policy/evaluate/issuer.ts';
import { UseWatches } from '../../policy/evaluate/use-watches.ts';
import type { Generation } from '../generation.ts';
import type { Notifier } from '../notice/notifier.ts';
import type { TotalValues } from './totals.ts';

/** All that a policy's status and metrics are made from. */
export interface StatusFacts {
  readonly observedGeneration: number;
  readonly totals: TotalValues;
  /** Why it does not run at all. */
  readonly refusal: Readiness | undefined;
  /** Absent if there is a refusal. */
  readonly generation: Generation | undefined;
  readonly notifier: Pick<Notifier, 'health' | 'channelsFor'>;
  readonly issuer: Issuer | undefined;
  readonly useWatches: UseWatches;
}
