import { CONFIG_MAP, extendsUntil, EXTENSION } from '../policy/evaluate/extension.ts';
import type { Client } from '../kube/client.ts';
import type { ApiError } from '../kube/errors.ts';
import { objects } from '../kube/list.ts';
import { Reflector } from '../kube/reflector.ts';
import type { Instant } from '../runtime/duration.ts';
import type { SyncStatus } from './view.ts';
import { WatchedCollection, type CollectionOptions } from '../kube/watched-collection.ts';
import type { KubeObject } from '../api/object.ts';

/** With this, RBAC can limit a list and a watch to the one name. */
const fieldSelector = `metadata.name=${EXTENSION}`;

/** The time on each namespace's `kubesweep-extension`. */
export class Extensions implements SyncStatus {
  synced = false;
  error: ApiError | undefined;
  readonly #byNamespace = new Map<string, Instant>();

  constructor(private readonly changed: (namespace: string, now: Instant) => void) {}

  in(namespace: string): Instant | undefined {
    return this.#byNamespace.get(namespace);
  }

  set(namespace: string, configMap: KubeObject | undefined, now: Instant): void {
    const until = configMap && extendsUntil(configMap);
    if (until === undefined) this.#byNamespace.delete(namespace);
    else this.#byNamespace.set(namespace, until);
    this.changed(namespace, now);
  }

  /** Reads them once. */
  async list(client: Client, namespace?: string): Promise<void> {
    for await (const configMap of objects(client, CONFIG_MAP, { namespace, fieldSelector })) {
      this.set(configMap.metadata.namespace ?? '', configMap, client.clock.now());
    }
    this.synced = true;
  }

  /** Keeps them current, until the reflector is stopped. */
  watch(client: Client, syncChanged: () => void): Reflector {
    const options: CollectionOptions<Instant> = {
      whole: false,
      fieldSelector,
      keyOf: ({ metadata }) => metadata.namespace ?? '',
      valueOf: extendsUntil,
      changed: (namespace) => this.changed(namespace, client.clock.now()),
      syncChanged: () => {
        Object.assign(this, { synced: watched.synced, error: watched.error });
        syncChanged();
      },
    };
    const watched = new WatchedCollection(client, CONFIG_MAP, options, this.#byNamespace);
    return watched;
  }
}
