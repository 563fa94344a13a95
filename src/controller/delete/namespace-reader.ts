import { isDeepStrictEqual } from 'node:util';
import { NAMESPACE } from '../../api/kind.ts';
import type { InformerManager } from '../../cache/informer-manager.ts';
import { summarizeNamespace } from '../../cache/sink.ts';
import type { Store } from '../../cache/store.ts';
import type { NamespaceSummary } from '../../evaluate/state.ts';
import type { Client } from '../../kube/client.ts';
import { toApiError } from '../../kube/errors.ts';
import { get, objects } from '../../kube/list.ts';
import type { Outcome } from './writer.ts';

const REUSE_FOR = 5000;
const TIMEOUT = 5000;
/** Listing this many namespaces costs the API server about as much as getting one. */
const LISTED_FOR_ONE_GET = 100;

/** What has been read since `startedAt`: namespaces one by one at first, and all at once if many are asked for. */
interface Readings {
  readonly startedAt: number;
  readonly each: Map<string, Promise<NamespaceSummary | undefined>>;
  all?: Promise<Map<string, NamespaceSummary>>;
}

/**
 * Preconditions guard an object's own state, but a keep mark or a label on its namespace is known only through a
 * watch, which may have gone silent. So a write first checks the ledger against a recent reading of that namespace.
 */
export class NamespaceReader {
  #readings: Readings = { startedAt: -Infinity, each: new Map() };

  constructor(
    private readonly client: Client,
    private readonly store: Store,
    private readonly informers: InformerManager,
  ) {}

  /** Gives no outcome if writes in this namespace may go ahead. */
  async obstacleIn(name: string | undefined): Promise<Outcome | undefined> {
    if (name === undefined) return undefined;
    if (performance.now() - this.#readings.startedAt > REUSE_FOR) this.#forget();
    const readings = this.#readings;
    const agrees = (facts: NamespaceSummary | undefined) => isDeepStrictEqual(facts, this.store.namespace(name));
    try {
      if (agrees(await this.#recent(readings, name))) return undefined;
      // Either the reading or the watch is behind. A new reading tells which.
      const fresh = this.#get(name);
      readings.each.set(name, fresh);
      if (agrees(await fresh)) return undefined;
      this.informers.relist(NAMESPACE);
      return { is: 'withdrawn' };
    } catch (error) {
      if (readings === this.#readings) this.#forget();
      return { is: 'unanswered', error: toApiError(error) };
    }
  }

  #forget(): void {
    this.#readings = { startedAt: performance.now(), each: new Map() };
  }

  async #recent(readings: Readings, name: string): Promise<NamespaceSummary | undefined> {
    const { each } = readings;
    if (!each.has(name) && each.size < 1 + this.store.namespaceCount / LISTED_FOR_ONE_GET) {
      each.set(name, this.#get(name));
    }
    return each.get(name) ?? (await (readings.all ??= this.#list())).get(name);
  }

  async #get(name: string): Promise<NamespaceSummary | undefined> {
    const namespace = await get(this.client, NAMESPACE, { name }, TIMEOUT);
    return namespace && summarizeNamespace(namespace);
  }

  async #list(): Promise<Map<string, NamespaceSummary>> {
    const all = new Map<string, NamespaceSummary>();
    for await (const namespace of objects(this.client, NAMESPACE)) {
      all.set(namespace.metadata.name, summarizeNamespace(namespace));
    }
    return all;
  }
}
