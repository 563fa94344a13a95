import { CLEANUP_POLICY } from '../api/kind.ts';
import type { KubeObject } from '../api/object.ts';
import type { Status } from '../api/status.ts';
import type { Client } from '../kube/client.ts';
import { ApiError } from '../kube/errors.ts';
import { objects } from '../kube/list.ts';

/** A CleanupPolicy as the API server holds it. Its spec may date from a looser schema, so it is checked before use. */
export interface StoredPolicy extends KubeObject {
  readonly metadata: KubeObject['metadata'] & { readonly generation?: number };
  readonly spec?: unknown;
  readonly status?: Status;
}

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
