import type { Fault } from '../../policy/fault.ts';
import type { Generation } from '../generation.ts';
import type { Notifier } from '../notice/notifier.ts';
import type { TotalValues } from './totals.ts';

/** All that a policy's status and metrics are made from. */
export interface StatusFacts {
  readonly observedGeneration: number;
  readonly totals: TotalValues;
  readonly faults: readonly Fault[];
  /** Absent if there are faults. */
  readonly generation: Generation | undefined;
  readonly notifier: Pick<Notifier, 'health' | 'channelsFor'>;
  readonly noticesSince: string | undefined;
}
