import { READY_STATUS, STATES } from '../../api/status.ts';
import type { PolicySample } from '../../telemetry/metrics.ts';
import { SECOND, type Instant } from '../../time/duration.ts';
import type { StatusFacts } from './compose.ts';
import { readinessOf } from './ready.ts';

/** A policy as the metrics show it. */
export function sampleOf(policy: string, { generation, faults }: StatusFacts, now: Instant): PolicySample {
  const counts = generation?.policyViews.counts;
  const [stuck] = generation?.blockers.listed() ?? [];
  const oldest = stuck?.view.pendingSince(stuck.entry) ?? now;
  return {
    policy,
    ready: READY_STATUS[readinessOf(generation, faults).reason] === 'True',
    objects: Object.fromEntries(STATES.map((state) => [state, counts?.[state] ?? 0])),
    oldestStuckSeconds: Math.floor((now - oldest) / SECOND),
  };
}
