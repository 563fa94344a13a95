import { TOOLS } from '../api/schema.ts';
import type { Policy } from '../policy/policy.ts';
import type { Instant } from '../time/duration.ts';
import type { Mark } from './marks.ts';

export interface Deadline {
  /** Infinite for an object that never expires. */
  readonly at: Instant;
  /** `ttl`, or the key of the mark that set it. */
  readonly cause: string;
}

/** A trusted mark replaces the policy's ttl. Any mark, trusted or not, may then move the deadline later. */
export function deadlineOf(policy: Policy, start: Instant, marks: readonly Mark[]): Deadline {
  const byPolicy = { at: start + (policy.ttl ?? Infinity), cause: 'ttl' };
  if (marks.length === 0) return byPolicy;
  const byTool = TOOLS.flatMap((tool) => {
    const own = marks.filter((mark) => mark.tool === tool);
    return own.length > 0 ? [toolDeadline(own, start)] : [];
  });
  const trusted = marks.some(({ tool }) => policy.trusted.has(tool));
  return (trusted ? byTool : [byPolicy, ...byTool]).reduce((a, b) => (b.at > a.at ? b : a));
}

/** Of one tool's marks the earlier counts, except that `forever` wins. */
function toolDeadline(marks: readonly Mark[], start: Instant): Deadline {
  const deadlines = marks.map((mark) => ({ at: 'ttl' in mark ? start + mark.ttl : mark.expires, cause: mark.key }));
  return deadlines.find(({ at }) => at === Infinity) ?? deadlines.reduce((a, b) => (b.at < a.at ? b : a));
}
