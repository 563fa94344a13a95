import { KEPT_REASONS, READY_STATUS, STATES } from '../../api/status.ts';
import type { PolicySample } from '../../runtime/metrics.ts';
import { SECOND, type Instant } from '../../runtime/duration.ts';
import type { StatusFacts } from './facts.ts';
import { frozenPart, readinessOf } from './ready.ts';
import { archiveFullness } from './archive.ts';

/** A policy as the metrics show it. */
export function sampleOf(policy: string, facts: StatusFacts, now: Instant): PolicySample {
  const { generation, notifier } = facts;
  const counts = generation?.policyViews.counts;
  const [stuck] = generation?.blockers.listed() ?? [];
  const oldest = stuck?.view.pendingSince(stuck.entry) ?? now;
  return {
    policy,
    ready: READY_STATUS[readinessOf(facts).reason] === 'True',
    objects: Object.fromEntries(STATES.map((state) => [state, counts?.[state] ?? 0])),
    keptBy: Object.fromEntries(KEPT_REASONS.map((reason) => [reason, counts?.keptBy?.[reason] ?? 0])),
    frozen: generation !== undefined && frozenPart(generation.context) !== undefined,
    notices: generation?.policy.notice
      ? { owed: generation.policyViews.notices('owed'), given: generation.policyViews.notices('given') }
      : {},
    channelsUp: Object.fromEntries([...notifier.health].map(([channel, fault]) => [channel, fault === undefined])),
    archiveFullness: generation && archiveFullness(generation.context),
    oldestStuckSeconds: Math.floor((now - oldest) / SECOND),
  };
}
