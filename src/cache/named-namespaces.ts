import pMap from 'p-map';
import { NAMESPACE } from '../api/kind.ts';
import type { Client } from '../kube/client.ts';
import { toApiError, type ApiError } from '../kube/errors.ts';
import { get } from '../kube/list.ts';
import type { NamespaceSource } from './source.ts';
import { Loop } from '../queue/loop.ts';
import { DONE, failed, type Result } from '../queue/result.ts';

const AT_ONCE = 4;
const LONGEST_RETRY = 2000;

/** Gets these Namespaces, which a Role in each allows. Every write reads its own again, and has them all read if it differs. */
export function namedNamespaces(client: Client, names: readonly string[]): NamespaceSource {
  return (store, syncChanged) => {
    const loop = new Loop(readAll, { longestRetry: LONGEST_RETRY });
    async function read(name: string): Promise<void> {
      const namespace = await get(client, NAMESPACE, { name });
      if (namespace) store.observeNamespace(namespace, client.clock.now());
      else store.setNamespace(name, undefined, client.clock.now());
    }
    async function readAll(): Promise<Result> {
      const error: ApiError | undefined = await pMap(names, read, { concurrency: AT_ONCE }).then(
        () => undefined,
        toApiError,
      );
      Object.assign(store.collection(NAMESPACE), { synced: !error, error });
      syncChanged();
      return error ? failed('unavailable', error) : DONE;
    }
    loop.runSoon();
    return { setViews: () => undefined, relist: () => loop.runSoon(), stop: () => loop.stop() };
  };
}
