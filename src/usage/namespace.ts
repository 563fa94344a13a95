import { objectName, resourceName } from '../api/kind.ts';
import type { KeptReason } from '../api/status.ts';
import type { Content, ContentsQuery, ContentsReader } from '../contents/reader.ts';
import type { Impact } from '../evaluate/impact.ts';
import type { Kept } from '../evaluate/protections.ts';
import { ApiError } from '../kube/errors.ts';
import type { Policy } from '../policy/policy.ts';
import type { KeptByAnother, Usage } from './usage.ts';

/** Looks through a namespace for what keeps it. It passes over the kinds that it may not list, and throws on any other failure. */
export async function usageOfNamespace(reader: ContentsReader, policy: Policy, query: ContentsQuery): Promise<Usage> {
  let kept: KeptByAnother | undefined;
  const impacts = new Set<Impact>();
  const unread = await reader.read(query, (content) => {
    const found = keeps(policy, content);
    if (found && (!kept || precedes(found, kept))) kept = found;
    if (content.summary.traits.impact) impacts.add(content.summary.traits.impact);
    return kept?.reason !== 'KeepMark';
  });
  const failed = unread.find(({ error }) => !error.forbidden);
  if (failed && !kept) {
    const message = `cannot search ${resourceName(failed.kind)} in it for keep marks: ${failed.error.message}`;
    throw new ApiError(failed.error.status, message, failed.error.retryAfter);
  }
  return { kept, impacts, forbidden: unread.filter(({ error }) => error.forbidden).map(({ kind }) => kind) };
}

function keeps(policy: Policy, { kind, summary, keepMark }: Content): KeptByAnother | undefined {
  const kept = (reason: KeptReason, why: string): KeptByAnother => {
    return { state: 'kept', reason, detail: `${objectName(kind, summary)} inside it ${why}`, by: kind };
  };
  if (keepMark) return kept('KeepMark', `carries ${keepMark}`);
  const tool = policy.spec.includeGitOpsManaged ? undefined : summary.traits.gitOps;
  return tool && kept('GitOpsManaged', `is managed by ${tool}; see includeGitOpsManaged`);
}

/** Lists finish in any order, and the answer should not depend on that. */
function precedes(a: Kept, b: Kept): boolean {
  return a.reason === b.reason ? a.detail < b.detail : a.reason === 'KeepMark';
}
