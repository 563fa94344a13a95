import { is, isEvent, objectName, resourceName } from '../../api/kind.ts';
import { standsForVolume } from '../../api/record.ts';
import type { KeptReason } from '../../api/status.ts';
import type { Content, ContentsQuery, ContentsReader } from '../contents/reader.ts';
import type { Impact } from '../../policy/evaluate/impact.ts';
import type { Kept } from '../../decide/protections.ts';
import { ApiError, MissingRight } from '../../kube/errors.ts';
import type { Policy } from '../../policy/policy.ts';
import { isThirdParty } from '../../policy/teardown.ts';
import { HOUR, type Instant } from '../../runtime/duration.ts';
import type { Inspection, KeptByAnother } from './inspection.ts';
import { cannotSeeUsers, describeUse } from '../uses/use.ts';
import { ignoresByName, ignoresUsesBy } from '../uses/users.ts';
import { isInEveryNamespace } from '../uses/well-known.ts';

/** Metadata does not show whether a hook has finished, and its Application may be in another cluster. */
const POST_DELETE_HOOK_RUNS_FOR = HOUR;

const STRONGEST_FIRST: readonly KeptReason[] = ['KeepMark', 'Protected', 'GitOpsManaged', 'InUse'];

/** Looks through a namespace for what keeps it. It passes over the kinds that it may not list, and throws on any other failure. */
export async function inspectNamespace(
  reader: ContentsReader,
  policy: Policy,
  query: ContentsQuery,
  now: Instant,
  unavailable: readonly string[] = [],
): Promise<Inspection> {
  let kept: KeptByAnother | undefined;
  const impacts = new Set<Impact>();
  const objects: Content[] = [];
  const wantsContents = policy.teardown ?? policy.spec.archive;
  const unread = await reader.read(query, (content) => {
    const found = keepsNamespace(policy, content, now);
    if (found && (!kept || precedes(found, kept))) kept = found;
    if (content.summary.traits.impact) impacts.add(content.summary.traits.impact);
    if (content.finalizers.some(isThirdParty) && !policy.teardown) impacts.add('unorderedFinalizers');
    if (policy.spec.archive && standsForVolume(content.kind)) impacts.add('unsavedVolume');
    if (wantsContents && !kept && !isEvent(content.kind)) objects.push(content);
    return kept?.reason !== 'KeepMark';
  });
  const counting =
    policy.spec.keepInUse && !kept ? unread.filter(({ kind }) => !isEvent(kind) && !ignoresUsesBy(policy, kind)) : [];
  const blind = cannotSeeUsers(counting, 'all');
  if (blind) throw blind.reason === 'Forbidden' ? new MissingRight(blind.message) : new ApiError(0, blind.message);
  const failed = unread.find(({ error }) => !error.forbidden);
  if (failed && !kept) {
    const message = `cannot search ${resourceName(failed.kind)} in it for keep marks: ${failed.error.message}`;
    throw new ApiError(failed.error.status, message, failed.error.retryAfter);
  }
  const forbidden = unread.filter(({ error }) => error.forbidden).map(({ kind }) => kind);
  const listed = query.kinds.filter((kind) => !forbidden.includes(kind));
  return {
    kept,
    impacts,
    forbidden,
    unavailable,
    contents: wantsContents && { objects, listed, forbidden, unavailable },
  };
}

export function keepsNamespace(policy: Policy, content: Content, now: Instant): KeptByAnother | undefined {
  return protectsNamespace(policy, content, now) ?? usesNamespace(policy, content);
}

function protectsNamespace(
  policy: Policy,
  { kind, summary, keepMark, isPostDeleteHook }: Content,
  now: Instant,
): KeptByAnother | undefined {
  const kept = (reason: KeptReason, why: string): KeptByAnother => {
    return { state: 'kept', reason, detail: `${objectName(kind, summary)} inside it ${why}`, by: kind };
  };
  if (keepMark) return kept('KeepMark', `carries ${keepMark}`);
  if (is(kind, 'Secret') && summary.protectedUntil) return kept('Protected', 'is a record or a channel of kubesweep');
  const tool = policy.spec.includeGitOpsManaged ? undefined : summary.traits.gitOps;
  if (tool === 'Argo CD' && isPostDeleteHook) {
    const mayRun = !(now > summary.createdAt + POST_DELETE_HOOK_RUNS_FOR);
    return mayRun ? kept('GitOpsManaged', 'is a PostDelete hook of Argo CD, which is given an hour to run') : undefined;
  }
  return tool && kept('GitOpsManaged', `is managed by ${tool}; see includeGitOpsManaged`);
}

/** What is inside goes with it. So only a kind that is named does not count, and never one that a wildcard covers. */
function usesNamespace(policy: Policy, { kind, summary }: Content): KeptByAnother | undefined {
  if (!policy.spec.keepInUse || ignoresByName(policy, kind) || isInEveryNamespace(kind, summary)) return undefined;
  const user = { kind, namespace: summary.namespace, name: summary.name, field: '' };
  return { state: 'kept', reason: 'InUse', detail: describeUse({ user }), by: kind, user };
}

/** Lists finish in any order, and the answer should not depend on that. */
function precedes(a: Kept, b: Kept): boolean {
  return a.reason === b.reason
    ? a.detail < b.detail
    : STRONGEST_FIRST.indexOf(a.reason) < STRONGEST_FIRST.indexOf(b.reason);
}
