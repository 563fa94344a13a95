import { noticeKey, noticesOn } from '../api/notice.ts';
import type { KubeObject } from '../api/object.ts';
import type { Client } from '../kube/client.ts';
import type { Compiled } from '../policy/policy.ts';
import type { Instant } from '../time/duration.ts';
import { parseTime } from '../time/timestamp.ts';
import { policyReportsOn, type Question } from './policy-report.ts';
import type { Snapshot } from './snapshot.ts';

/** When one policy means to delete an object. */
export interface PolicyDeadline {
  readonly policy: string;
  readonly deleteAt: Instant;
  /** Infinite without `maxTtl`. */
  readonly extendUpTo: Instant;
}

/**
 * Earliest first. What is kept, or under a freeze with no end, counts from when it would otherwise go. A policy that
 * is suspended or in a dry run counts only if there is no other.
 */
export async function deadlinesOf(client: Client, snapshot: Snapshot, question: Question): Promise<PolicyDeadline[]> {
  const deadlines = (await policyReportsOn(client, snapshot, question)).flatMap((report) => {
    const time = report.matched ? parseTime(report.deleteAt ?? report.dueAt) : undefined;
    if (!report.matched || time === undefined) return [];
    return {
      policy: report.name,
      deleteAt: Math.max(time, snapshot.now),
      extendUpTo: parseTime(report.extendUpTo) ?? Infinity,
    };
  });
  const live = deadlines.filter(({ policy }) => isLive(question.policies.get(policy)));
  return (live.length > 0 ? live : deadlines).sort((a, b) => a.deleteAt - b.deleteAt);
}

function isLive(compiled: Compiled | undefined): boolean {
  return (
    compiled !== undefined && 'policy' in compiled && !compiled.policy.spec.dryRun && !compiled.policy.spec.suspend
  );
}

/** For somebody who may not read the policies: what their notices say. */
export function noticedDeadlines(object: KubeObject, now: Instant): PolicyDeadline[] {
  const deadlines = Object.entries(noticesOn(object) ?? {}).map(([key, { deleteAt, extendUpTo }]) => ({
    policy: key.slice(noticeKey('').length),
    deleteAt: Math.max(deleteAt, now),
    extendUpTo,
  }));
  return deadlines.sort((a, b) => a.deleteAt - b.deleteAt);
}
