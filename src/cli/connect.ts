import { Client, LISTS_AT_ONCE } from '../kube/client.ts';
import { findCluster, type Cluster, type ClusterChoice } from '../kube/config.ts';
import { HttpTransport } from '../kube/http.ts';
import type { Verb } from '../kube/transport.ts';
import { VERSION } from './version.ts';

export function connect(
  choice: ClusterChoice,
  operator?: { readonly onRequest: (verb: Verb, code: number) => void },
): { client: Client; cluster: Cluster } {
  const cluster = findCluster(choice);
  const transport = new HttpTransport(cluster, `kubesweep/${VERSION}`);
  const listsAtOnce = LISTS_AT_ONCE[operator ? 'operator' : 'command'];
  return { cluster, client: new Client(transport, operator?.onRequest, undefined, listsAtOnce) };
}
