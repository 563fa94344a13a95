import { Client } from '../kube/client.ts';
import { findCluster, type Cluster, type ClusterChoice } from '../kube/config.ts';
import { HttpTransport } from '../kube/http.ts';
import type { Verb } from '../kube/transport.ts';
import { VERSION } from './version.ts';

export function connect(
  choice: ClusterChoice,
  onRequest?: (verb: Verb, code: number) => void,
): { client: Client; cluster: Cluster } {
  const cluster = findCluster(choice);
  return { cluster, client: new Client(new HttpTransport(cluster, `kubesweep/${VERSION}`), onRequest) };
}
