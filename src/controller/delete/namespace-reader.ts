import { isDeepStrictEqual } from 'node:util';
import { NAMESPACE } from '../../api/kind.ts';
import type { InformerManager } from '../../cache/informer-manager.ts';
import type { Store } from '../../cache/store.ts';
import { CONFIG_MAP, extendsUntil, EXTENSION } from '../../policy/evaluate/extension.ts';
import { summarizeNamespace, type NamespaceSummary } from '../../policy/evaluate/namespace.ts';
import type { Client } from '../../kube/client.ts';
import { toApiError } from '../../kube/errors.ts';
import { get, objects } from '../../kube/list.ts';
import { monotonic } from '../../runtime/clock.ts';

const REUSE_FOR = 5000;
const TIMEOUT = 5000;
/** Listing this many namespaces costs the API server about as much as getting one. */
const LISTED_FOR_ONE_GET = 100;

/** What has been read since `startedAt`: namespaces one by one at first, and all at once if many are asked for. */
interface Readings {
  readonly startedAt: number;
  readonly each: Map<string, Promise<NamespaceSummary | undefined>>;
  /** Gives nothing if they may not be listed. */
  all?: Promise<Map<string, NamespaceSummary> | undefined>;
}

/**
 * Preconditions guard an object's own state, but a keep mark or a label on its namespace is known only through a
 * watch, which may have gone silent. So a write first checks the store against a recent reading of that namespace.
 */
export class NamespaceReader {
  #readings: Readings = { startedAt: -Infinity, each: new Map() };

  constructor(
    private readonly client: Client,
    private readonly store: Store,
    private readonly informers: Pick<InformerManager, 'relist' | 'relistExtensions'>,
  ) {}

  /** Throws if the namespace cannot be read. */
  async agreesWithStore(name: string): Promise<boolean> {
    if (monotonic.now() - this.#readings.startedAt > REUSE_FOR) this.#forget();
    const readings = this.#readings;
    const agrees = (read: NamespaceSummary | undefined) => isDeepStrictEqual(read, this.store.namespace(name));
    try {
      if (agrees(await this.#recent(readings, name))) return true;
      // Either the reading or the watch is behind. A new reading tells which.
      const fresh = this.#get(name);
      readings.each.set(name, fresh);
      if (agrees(await fresh)) return true;
      this.informers.relist(this.store.collection(NAMESPACE));
      return false;
    } catch (error) {
      if (readings === this.#readings) this.#forget();
      throw error;
    }
  }

  /** Likewise for the extension inside a Namespace that is itself to go. */
  async extensionAgreesWithStore(namespace: string): Promise<boolean> {
    const configMap = await get(this.client, CONFIG_MAP, { namespace, name: EXTENSION }, TIMEOUT);
    const agrees = (configMap && extendsUntil(configMap)) === this.store.extensions.in(namespace);
    if (!agrees) this.informers.relistExtensions();
    return agrees;
  }

  #forget(): void {
    this.#readings = { startedAt: monotonic.now(), each: new Map() };
  }

  async #recent(readings: Readings, name: string): Promise<NamespaceSummary | undefined> {
    const { each } = readings;
    if (!each.has(name) && each.size < 1 + this.store.namespaceCount / LISTED_FOR_ONE_GET) {
      each.set(name, this.#get(name));
    }
    const all = each.has(name) ? undefined : await (readings.all ??= this.#list());
    if (!all && !each.has(name)) each.set(name, this.#get(name));
    return all ? all.get(name) : each.get(name);
  }

  async #get(name: string): Promise<NamespaceSummary | undefined> {
    const namespace = await get(this.client, NAMESPACE, { name }, TIMEOUT);
    return namespace && summarizeNamespace(namespace);
  }

  async #list(): Promise<Map<string, NamespaceSummary> | undefined> {
    const all = new Map<string, NamespaceSummary>();
    try {
      for await (const namespace of objects(this.client, NAMESPACE)) {
        all.set(namespace.metadata.name, summarizeNamespace(namespace));
      }
    } catch (error) {
      if (toApiError(error).forbidden) return undefined;
      throw error;
    }
    return all;
  }
}
