import { parsePolicyKey, policyKey } from '../api/cleanup-policy.ts';
import { NAMESPACE } from '../api/kind.ts';
import { noticesOn, policyOfNotice } from '../api/notice.ts';
import type { KubeObject } from '../api/object.ts';
import type { Client } from '../kube/client.ts';
import { get } from '../kube/list.ts';
import { isDryRun, type Compiled } from '../policy/policy.ts';
import type { Instant } from '../runtime/duration.ts';
import { parseTime } from '../runtime/timestamp.ts';
import { policyReportsOn, type PolicyReport, type Question } from './policy-report.ts';
import type { Snapshot } from './snapshot.ts';

type Policies = Question['policies'];

/** When one policy means to delete an object. */
export interface PolicyDeadline {
  readonly policy: string;
  readonly deleteAt: Instant;
  /** Infinite without `maxTtl`. */
  readonly extendUpTo: Instant;
  /** Why it will not go then after all: it is kept, or under a freeze with no end. */
  readonly heldBy?: string | undefined;
  /** Nothing keeps it, so it goes once what holds up the policy has been mended. */
  readonly isHeldUp?: boolean;
  /** The policy itself could not be read. */
  readonly isFromNotice?: boolean;
}

/**
 * Earliest first. What is kept, or under a freeze with no end, counts from when it would otherwise go. A policy that
 * is suspended or in a dry run counts only if there is no other.
 */
export async function deadlinesOf(client: Client, snapshot: Snapshot, question: Question): Promise<PolicyDeadline[]> {
  return deadlinesIn(await policyReportsOn(client, snapshot, question), question.policies, snapshot.now);
}

export function deadlinesIn(reports: readonly PolicyReport[], policies: Policies, now: Instant): PolicyDeadline[] {
  const deadlines = reports.flatMap((report) => {
    const time = report.matched ? parseTime(report.deleteAt ?? report.dueAt) : undefined;
    if (!report.matched || time === undefined) return [];
    return {
      policy: report.name,
      deleteAt: Math.max(time, now),
      extendUpTo: parseTime(report.extendUpTo) ?? Infinity,
      heldBy: report.deleteAt ? undefined : report.message,
      isHeldUp: !report.deleteAt && report.state === 'due',
    };
  });
  const live = deadlines.filter(({ policy }) => isLive(policies.get(policy)));
  return (live.length > 0 ? live : deadlines).sort((a, b) => a.deleteAt - b.deleteAt);
}

/** When a policy will delete the Namespace that an object is in. `doubt` hears of a deletion that has no time. */
export async function deadlineAround(
  client: Client,
  snapshot: Snapshot,
  { object, policies, protectedNamespaces }: Question,
  doubt?: (text: string) => void,
): Promise<PolicyDeadline | undefined> {
  const { namespace: name } = object.metadata;
  const namespace: KubeObject | undefined =
    name === undefined ? undefined : await get(client, NAMESPACE, { name }).catch(() => undefined);
  if (!namespace || namespace.metadata.deletionTimestamp) return undefined;
  // Whoever may not list the policies has none here.
  const hasClusterPolicy = [...policies.keys()].some((key) => parsePolicyKey(key).namespace === undefined);
  if (!hasClusterPolicy) return noticedDeadlines(namespace, snapshot.now)[0];
  const question = { kind: NAMESPACE, object: namespace, policies, protectedNamespaces };
  const deadlines = await deadlinesOf(client, snapshot, question);
  for (const text of doubtsOn('its Namespace', deadlines, policies)) doubt?.(text);
  return deadlines.find((deadline) => willHappen(deadline, policies));
}

/** Of an object above the one in question. */
export function doubtsOn(name: string, deadlines: readonly PolicyDeadline[], policies: Policies): string[] {
  return deadlines
    .filter(({ policy, isHeldUp }) => isHeldUp && isLive(policies.get(policy)))
    .map(({ policy, heldBy = '' }) => `${name} can take it along, and is due under the policy ${policy}: ${heldBy}`);
}

export function willHappen({ policy, heldBy }: PolicyDeadline, policies: Policies): boolean {
  return !heldBy && isLive(policies.get(policy));
}

function isLive(compiled: Compiled | undefined): boolean {
  return compiled !== undefined && 'policy' in compiled && !isDryRun(compiled.policy.spec);
}

/** For somebody who may not read the policies: what their notices say. */
export function noticedDeadlines(object: KubeObject, now: Instant): PolicyDeadline[] {
  const notices = Object.entries(noticesOn(object) ?? {}).filter(([, { writer }]) => writer !== 'other');
  const deadlines = notices.map(([key, { deleteAt, soonerAt = deleteAt, extendUpTo }]) => ({
    policy: policyKey(policyOfNotice(key, object.metadata.namespace)),
    isFromNotice: true,
    deleteAt: Math.max(soonerAt, now),
    extendUpTo,
  }));
  return deadlines.sort((a, b) => a.deleteAt - b.deleteAt);
}
