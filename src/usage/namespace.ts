import { objectName, resourceName, type Kind } from '../api/kind.ts';
import type { KubeObject } from '../api/object.ts';
import { searchableKinds, visitAll } from '../blockers/inventory.ts';
import { gitOpsTool } from '../evaluate/gitops.ts';
import { impactOf, type Impact } from '../evaluate/impact.ts';
import { keepMarkOf } from '../evaluate/marks.ts';
import type { Kept } from '../evaluate/state.ts';
import type { Client } from '../kube/client.ts';
import type { Catalog, ServedKind } from '../kube/discovery.ts';
import { ApiError } from '../kube/errors.ts';
import type { Policy } from '../policy/policy.ts';

/** Another object keeps this one. */
export interface KeptByAnother extends Kept {
  readonly by: Kind;
}

/** What a look at the objects around an expired one found. */
export interface Usage {
  readonly kept: KeptByAnother | undefined;
  /** The kinds inside a Namespace that were passed over. */
  readonly forbidden: readonly Kind[];
  /** Of what would go with a Namespace. */
  readonly impacts: ReadonlySet<Impact>;
}

/**
 * Looks through a namespace for what keeps it, afresh. It passes over the kinds that it may not list and aggregated
 * APIs that are down, and throws on any other failure.
 *
 * `earlier` is what the last search found. If its kind still keeps the namespace, one list settles it.
 */
export async function searchContents(
  client: Client,
  catalog: Catalog,
  policy: Policy,
  namespace: string,
  earlier?: KeptByAnother,
): Promise<Usage> {
  const search = async (kinds: readonly ServedKind[]): Promise<Usage> => {
    let kept: KeptByAnother | undefined;
    const impacts = new Set<Impact>();
    const unread = await visitAll(client, kinds, namespace, (kind, object) => {
      const [found, impact] = [keeps(policy, kind, object), impactOf(kind, object)];
      if (impact) impacts.add(impact);
      if (found && (!kept || precedes(found, kept))) kept = found;
      return kept?.reason !== 'KeepMark';
    });
    const failed = unread.find(({ error }) => !error.forbidden);
    if (failed && !kept) {
      const message = `cannot search ${resourceName(failed.kind)} in it for keep marks: ${failed.error.message}`;
      throw new ApiError(failed.error.status, message, failed.error.retryAfter);
    }
    return { kept, impacts, forbidden: unread.filter(({ error }) => error.forbidden).map(({ kind }) => kind) };
  };
  const kinds = searchableKinds(catalog, namespace);
  const again = earlier && (await search(kinds.filter((kind) => resourceName(kind) === resourceName(earlier.by))));
  return again?.kept ? again : search(kinds);
}

function keeps(policy: Policy, kind: Kind, object: KubeObject): KeptByAnother | undefined {
  const kept = (reason: Kept['reason'], why: string): KeptByAnother => {
    return { state: 'kept', reason, detail: `${objectName(kind, object.metadata)} inside it ${why}`, by: kind };
  };
  const mark = keepMarkOf(object);
  if (mark) return kept('KeepMark', `carries ${mark}`);
  const tool = policy.spec.includeGitOpsManaged ? undefined : gitOpsTool(kind, object);
  return tool && kept('GitOpsManaged', `is managed by ${tool}; see includeGitOpsManaged`);
}

/** Lists finish in any order, and the answer should not depend on that. */
function precedes(a: Kept, b: Kept): boolean {
  return a.reason === b.reason ? a.detail < b.detail : a.reason === 'KeepMark';
}
