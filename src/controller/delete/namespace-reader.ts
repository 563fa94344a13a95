import { isDeepStrictEqual } from 'node:util';
import { NAMESPACE } from '../../api/kind.ts';
import type { InformerManager } from '../../cache/informer-manager.ts';
import type { Store } from '../../cache/store.ts';
import { summarizeNamespace, type NamespaceSummary } from '../../policy/evaluate/namespace.ts';
import type { Client } from '../../kube/client.ts';
import { toApiError } from '../../kube/errors.ts';
import { get, objects } from '../../kube/list.ts';
import { monotonic } from '../../runtime/clock.ts';
import { SharedReads } from '../../runtime/shared-reads.ts';

const REUSE_FOR = 5000;
const TIMEOUT = 5000;
/** Listing this many namespaces costs the API server about as much as getting one. */
const LISTED_FOR_ONE_GET = 100;

/**
 * Preconditions guard an object's own state, but a keep mark or a label on its namespace is known only through a
 * watch, which may have gone silent. So a write first checks the store against a recent reading of that namespace.
 */
export class NamespaceReader {
  readonly #each = new SharedReads((name: string) => this.#get(name), REUSE_FOR);
  readonly #all = new SharedReads(() => this.#list(), REUSE_FOR);

  constructor(
    private readonly client: Client,
    private readonly store: Store,
    private readonly informers: Pick<InformerManager, 'relist'>,
  ) {}

  /** Throws if the namespace cannot be read. */
  async agreesWithStore(name: string): Promise<boolean> {
    const agrees = (read: NamespaceSummary | undefined) => isDeepStrictEqual(read, this.store.namespace(name));
    // If they differ, either the reading or the watch is behind. A new reading tells which.
    if (agrees(await this.#recent(name)) || agrees(await this.#each.get(name))) return true;
    this.informers.relist(this.store.collection(NAMESPACE));
    return false;
  }

  /** Namespaces are read one by one at first, and all at once if many are asked for. */
  async #recent(name: string): Promise<NamespaceSummary | undefined> {
    const since = monotonic.now() - REUSE_FOR;
    const isOneOfMany = this.#each.size >= 1 + this.store.namespaceCount / LISTED_FOR_ONE_GET;
    const usesList = !this.#each.has(name, since) && (isOneOfMany || this.#all.has(undefined, since));
    const all = usesList ? await this.#all.get(undefined, since) : undefined;
    return all ? all.get(name) : this.#each.get(name, since);
  }

  async #get(name: string): Promise<NamespaceSummary | undefined> {
    const namespace = await get(this.client, NAMESPACE, { name }, TIMEOUT);
    return namespace && summarizeNamespace(namespace);
  }

  /** Nothing if they may not be listed. */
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
