import { expect } from 'chai';
import { apiClient } from './api.ts';
import { manifest } from './fixtures.ts';
import { eventually } from './wait.ts';

const HOME = 'kubesweep-system';

/** A token of the shipped ServiceAccount that can be revoked, and whose requests the audit log tells apart. */
export async function newToken(cluster) {
  const anchor = await cluster.api.create(manifest('v1', 'Secret', HOME, undefined, { generateName: 'token-' }));
  const boundObjectRef = { apiVersion: 'v1', kind: 'Secret', name: anchor.metadata.name };
  const path = `/api/v1/namespaces/${HOME}/serviceaccounts/kubesweep/token`;
  const { token } = (await cluster.api.request('POST', path, { body: { spec: { boundObjectRef } } })).body.status;
  const { jti } = JSON.parse(Buffer.from(token.split('.')[1], 'base64url').toString());

  return {
    token,
    kubeconfig: cluster.writeKubeconfig({ token }),

    requests: (predicate = () => true) =>
      cluster.audit(
        (event) =>
          event.user.extra?.['authentication.kubernetes.io/credential-id']?.[0] === `JTI=${jti}` && predicate(event),
      ),

    /** The API server remembers a good token for ten seconds, so this waits until it is refused. */
    async revoke() {
      await cluster.api.delete(anchor);
      const holder = apiClient({ ...cluster, token });
      const isRefused = async () => expect((await holder.request('GET', '/api')).status).to.equal(401);
      await eventually(isRefused).finally(holder.close);
    },
  };
}
