import pMap from 'p-map';
import { NAMESPACE } from '../api/kind.ts';
import type { Client } from '../kube/client.ts';
import { toApiError, type ApiError } from '../kube/errors.ts';
import { get } from '../kube/list.ts';
import { monotonic } from '../runtime/clock.ts';
import { Timer } from '../runtime/timer.ts';
import type { NamespaceSource } from './source.ts';

const AT_ONCE = 4;
const RETRY_AFTER = 2000;

/** Gets these Namespaces, which a Role in each allows. Every write reads its own again, and has them all read if it differs. */
export function namedNamespaces(client: Client, names: readonly string[]): NamespaceSource {
  return (store, syncChanged) => {
    const timer = new Timer(monotonic, () => void readAll());
    async function read(name: string): Promise<void> {
      const namespace = await get(client, NAMESPACE, { name });
      if (namespace) store.observeNamespace(namespace, client.clock.now());
      else store.setNamespace(name, undefined, client.clock.now());
    }
    async function readAll(): Promise<void> {
      const error: ApiError | undefined = await pMap(names, read, { concurrency: AT_ONCE }).then(
        () => undefined,
        toApiError,
      );
      Object.assign(store.collection(NAMESPACE), { synced: !error, error });
      if (error) timer.set(monotonic.now() + RETRY_AFTER);
      syncChanged();
    }
    const relist = () => timer.set(monotonic.now());
    relist();
    return { setViews: () => undefined, relist, stop: () => timer.stop() };
  };
}
