import type { StoredPolicy } from '../api/cleanup-policy.ts';
import { CLEANUP_POLICY } from '../api/kind.ts';
import type { Client } from '../kube/client.ts';
import { ApiError } from '../kube/errors.ts';
import { objects } from '../kube/list.ts';

/** The cluster's policies, or why there are none to be had. The read-only commands work either way. */
export async function storedPolicies(client: Client): Promise<{ policies: StoredPolicy[]; gap?: string }> {
  const policies: StoredPolicy[] = [];
  try {
    for await (const policy of objects(client, CLEANUP_POLICY, { whole: true })) policies.push(policy);
    return { policies };
  } catch (error) {
    if (!(error instanceof ApiError) || (error.status !== 404 && !error.forbidden)) throw error;
    return {
      policies,
      gap: error.forbidden ? 'you may not list cleanuppolicies.kubesweep.io' : "kubesweep's CRD is not installed",
    };
  }
}
