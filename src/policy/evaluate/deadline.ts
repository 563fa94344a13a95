import { TOOLS } from '../../api/schema.ts';
import type { Policy } from '../policy.ts';
import type { Instant } from '../../runtime/duration.ts';
import { NOT_BEFORE, RENEWED, type Mark, type Marks } from './marks.ts';

export interface Deadline {
  /** Infinite for an object that never expires. */
  readonly at: Instant;
  /** `ttl`, `maxTtl`, or the key of the mark that set it. */
  readonly cause: string;
  /** The object that carries that mark, or the one that was cut short, if it is another. */
  readonly markOn?: string | undefined;
  /** What asked for more than `maxTtl` allows. */
  readonly cutShort?: string | undefined;
}

/** `cap` is infinite without `maxTtl`. */
export function deadlineOf(policy: Policy, start: Instant, marks: Marks, cap: Instant): Deadline {
  const [unreadable] = marks.unreadable.keys();
  // No reading of it could pass the cap.
  if (unreadable !== undefined) return capped({ at: Infinity, cause: `${unreadable}, which cannot be read` }, cap);
  const marked = byTtlOrMark(policy, Math.max(start, marks.renewed ?? start), marks.deadlines);
  const { notBefore = -Infinity } = marks;
  const deadline = notBefore > marked.at ? { at: notBefore, cause: NOT_BEFORE } : marked;
  // The ttl is no longer than maxTtl, so only a renewal takes it past the cap.
  return capped(deadline.at > cap && deadline.cause === 'ttl' ? { ...deadline, cause: RENEWED } : deadline, cap);
}

export function capped(deadline: Deadline, cap: Instant): Deadline {
  return deadline.at > cap ? { ...deadline, at: cap, cause: 'maxTtl', cutShort: deadline.cause } : deadline;
}

/** A trusted mark replaces the policy's ttl. Any mark, trusted or not, may then move the deadline later. */
function byTtlOrMark(policy: Policy, start: Instant, marks: readonly Mark[]): Deadline {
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
