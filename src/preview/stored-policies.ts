import { policyKey, type StoredPolicy } from '../api/cleanup-policy.ts';
import { describeFault } from '../api/fault.ts';
import { CLEANUP_POLICY, NAMESPACED_POLICY, resourceName, type Kind } from '../api/kind.ts';
import type { Client } from '../kube/client.ts';
import { ApiError } from '../kube/errors.ts';
import { objects } from '../kube/list.ts';
import { compileStored, type Compiled } from '../policy/policy.ts';

export interface StoredPolicies {
  readonly policies: readonly StoredPolicy[];
  /** Why no CleanupPolicy is among them. The read-only commands work either way. */
  readonly gap: string | undefined;
  /** Under `everyTeam`, why some teams' policies may be missing. */
  readonly teamGap: string | undefined;
  /** Whether those of this team, or else the cluster's, would be among them if there were any. */
  readonly mayRead: (namespace: string | undefined) => boolean;
}

/**
 * The cluster's policies, and the teams' own in these namespaces, as far as the user may read them. With `everyTeam`,
 * the namespaces count only if the user may not list the policies of all teams.
 */
export async function storedPolicies(
  client: Client,
  namespaces: readonly (string | undefined)[] = [],
  { everyTeam = false } = {},
): Promise<StoredPolicies> {
  const policies: StoredPolicy[] = [];
  const hidden = new Set<string | undefined>();
  async function read(kind: Kind, namespace?: string): Promise<ApiError | undefined> {
    try {
      for await (const policy of objects(client, kind, { whole: true, namespace })) policies.push(policy);
      return undefined;
    } catch (error) {
      if (!(error instanceof ApiError) || (error.status !== 404 && !error.forbidden)) throw error;
      return error;
    }
  }
  const error = await read(CLEANUP_POLICY);
  if (error?.forbidden) hidden.add(undefined);
  const lacksTeams = everyTeam && (await read(NAMESPACED_POLICY))?.forbidden;
  for (const namespace of new Set(everyTeam && !lacksTeams ? [] : namespaces)) {
    if (namespace !== undefined && (await read(NAMESPACED_POLICY, namespace))?.forbidden) hidden.add(namespace);
  }
  const teamGap = lacksTeams ? `you may not list ${resourceName(NAMESPACED_POLICY)} in all namespaces` : undefined;
  const gap = error?.forbidden ? 'you may not list cleanuppolicies.kubesweep.io' : "kubesweep's CRD is not installed";
  return { policies, gap: error && gap, teamGap, mayRead: (namespace) => !hidden.has(namespace) };
}

export function compileAll(stored: readonly StoredPolicy[]): Map<string, Compiled> {
  return new Map(stored.map((policy) => [policyKey(policy.metadata), compileStored(policy)]));
}

export function faultsOf(name: string, compiled: Compiled): string[] {
  return 'faults' in compiled ? compiled.faults.map((fault) => `${name}: InvalidSpec: ${describeFault(fault)}`) : [];
}

export function namesakeOf(stored: readonly StoredPolicy[], { name }: { name: string }): StoredPolicy | undefined {
  return stored.find(({ metadata }) => policyKey(metadata) === name);
}
