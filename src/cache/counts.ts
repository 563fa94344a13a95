import { KEPT_REASONS, STATES, type KeptReason, type State } from '../api/status.ts';
import type { ObjectState } from '../decide/state.ts';

/** Running counts: one for each state, and one for each reason to keep. */
export type Counters = Record<State | KeptReason, number>;

export type Counts = Record<'matched' | State, number> & { keptBy?: Partial<Record<KeptReason, number>> };

export function emptyCounters(): Counters {
  return {
    ...{ waiting: 0, kept: 0, due: 0, pending: 0, stuck: 0, failed: 0 },
    ...{ KeepMark: 0, KeepLast: 0, Protected: 0, GitOpsManaged: 0, Owned: 0, Recreated: 0, Unreadable: 0 },
    ...{ InUse: 0, WouldOrphan: 0, DeleteHooks: 0 },
  };
}

export function count(counters: Counters, objectState: ObjectState | undefined, change: 1 | -1): void {
  if (objectState) counters[objectState.state] += change;
  if (objectState?.state === 'kept') counters[objectState.reason] += change;
}

export function sumUp(all: readonly Counters[]): Counts {
  const total = (key: keyof Counters) => all.reduce((sum, counters) => sum + counters[key], 0);
  const counts: Counts = { matched: 0, waiting: 0, kept: 0, due: 0, pending: 0, stuck: 0, failed: 0 };
  for (const state of STATES) {
    counts[state] = total(state);
    counts.matched += counts[state];
  }
  for (const reason of KEPT_REASONS) {
    if (total(reason) > 0) counts.keptBy = { ...counts.keptBy, [reason]: total(reason) };
  }
  return counts;
}
