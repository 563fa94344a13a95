import pMap from 'p-map';
import { resourceName, type Kind } from '../../api/kind.ts';
import type { Client } from '../../kube/client.ts';
import type { Catalog } from '../../kube/discovery.ts';
import { mayList } from '../../kube/list.ts';
import { searchableKinds } from './reader.ts';
import { unsearchableApis } from './unsearched.ts';
import { SharedReads } from '../../runtime/shared-reads.ts';

/** It always exists, and cluster-wide rights hold there as anywhere. */
const PLACE = 'default';
const AT_ONCE = 4;

/**
 * Which kinds this process may not list inside a namespace. It learns that by listing, which is true under any
 * authorizer. Once every kind is known, a refresh tries one of them, and all again only if that one has changed.
 */
export class ListRights {
  /** Undefined until every kind has been tried. */
  forbidden: readonly Kind[] | undefined;
  /** As of the last refresh. */
  unavailable: readonly string[] = [];
  readonly #allowed = new Map<string, boolean>();
  #turn = 0;
  #kinds: readonly Kind[] = [];
  readonly #refreshes = new SharedReads(() => this.#refresh(this.#kinds));

  constructor(private readonly client: Client) {}

  refresh(catalog: Catalog): Promise<void> {
    this.unavailable = unsearchableApis(catalog);
    this.#kinds = searchableKinds(catalog, PLACE);
    // After a failure, what was known stands until the next refresh.
    return this.#refreshes.get(undefined).catch(() => undefined);
  }

  /** A search was refused these kinds. If that is news, the next refresh tries them all. */
  compare(refused: readonly Kind[]): void {
    if (this.forbidden && refused.length !== this.forbidden.length) this.#allowed.clear();
  }

  async #refresh(kinds: readonly Kind[]): Promise<void> {
    const known = (kind: Kind) => this.#allowed.get(resourceName(kind));
    const candidates = this.forbidden?.length ? this.forbidden : kinds;
    const sample = candidates[this.#turn++ % candidates.length];
    if (sample && known(sample) !== undefined && known(sample) !== (await mayList(this.client, sample, PLACE))) {
      this.#allowed.clear();
    }
    const untried = kinds.filter((kind) => known(kind) === undefined);
    await pMap(
      untried,
      async (kind) => {
        this.#allowed.set(resourceName(kind), await mayList(this.client, kind, PLACE));
      },
      { concurrency: AT_ONCE },
    );
    if (kinds.every((kind) => known(kind) !== undefined)) this.forbidden = kinds.filter((kind) => !known(kind));
  }
}
