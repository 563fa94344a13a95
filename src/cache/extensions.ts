import type { KubeObject } from '../api/object.ts';
import { CONFIG_MAP, extendsUntil, EXTENSION } from '../policy/evaluate/extension.ts';
import type { Client } from '../kube/client.ts';
import type { ApiError } from '../kube/errors.ts';
import { keyedSink } from '../kube/keyed-sink.ts';
import { objects } from '../kube/list.ts';
import { Reflector } from '../kube/reflector.ts';
import type { Instant } from '../runtime/duration.ts';
import type { SyncStatus } from './view.ts';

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
    if (until === this.in(namespace)) return;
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
    const sink = keyedSink({
      keyOf: ({ metadata }) => metadata.namespace ?? '',
      keys: () => this.#byNamespace.keys(),
      set: (namespace, configMap) => this.set(namespace, configMap, client.clock.now()),
      changed: () => {
        Object.assign(this, { synced: reflector.synced, error: reflector.error });
        syncChanged();
      },
    });
    this.synced = false;
    const reflector: Reflector = new Reflector(client, CONFIG_MAP, { whole: false, fieldSelector }, sink);
    return reflector;
  }
}
