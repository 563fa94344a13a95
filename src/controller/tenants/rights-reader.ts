import type { Collection } from '../../cache/collection.ts';
import type { InformerManager } from '../../cache/informer-manager.ts';
import type { View } from '../../cache/view.ts';
import type { Client } from '../../kube/client.ts';
import { toApiError } from '../../kube/errors.ts';
import { listOne } from '../../kube/list.ts';
import { monotonic } from '../../runtime/clock.ts';
import { SharedReads } from '../../runtime/shared-reads.ts';

const REUSE_FOR = 1000;
/** After this many failures in a row the kind counts as unreadable, so that status can say so. */
const MAX_FAILURES = 3;

interface Probe {
  /** How many new versions the watch had shown as it began. */
  readonly versions: number;
  readonly isAllowed: boolean;
}

/** An open watch goes on delivering after its right is revoked. So what it shows is used only if a list is still allowed. */
export class RightsReader {
  readonly #probes = new SharedReads((collection: Collection) => this.#probe(collection), REUSE_FOR);
  /** How much the watch had shown when a list was last allowed. */
  readonly #confirmed = new WeakMap<Collection, number>();
  readonly #failures = new WeakMap<Collection, number>();

  constructor(
    private readonly client: Client,
    private readonly informers: Pick<InformerManager, 'store' | 'relist'>,
  ) {}

  /** Before a write. If not, the view is out of sync, as forbidden. Throws if it cannot tell. */
  async mayStillRead(view: View): Promise<boolean> {
    const collection = this.informers.store.collectionOf(view);
    const { versions } = collection.news;
    const coversThem = (probe: Probe) => probe.versions >= versions;
    return (await this.#probes.get(collection, monotonic.now() - REUSE_FOR, coversThem)).isAllowed;
  }

  /** Before status is written. It asks only about the kinds whose watch has brought news. */
  async confirmNews(views: readonly View[]): Promise<boolean> {
    const { store } = this.informers;
    const watched = views.flatMap((view) => [
      store.collectionOf(view),
      ...(store.cascades.searched.get(view)?.sources ?? []),
    ]);
    const answers = [...new Set(watched)].map(async (collection) => {
      if (collection.isPolled || (collection.error && !views.some(({ source }) => source === collection))) return true;
      const hasNews = newsIn(collection) > (this.#confirmed.get(collection) ?? 0);
      return !hasNews || (await this.#probes.get(collection)).isAllowed;
    });
    return (await Promise.all(answers)).every(Boolean);
  }

  async #probe(collection: Collection): Promise<Probe> {
    const [{ versions }, shown] = [collection.news, newsIn(collection)];
    try {
      await listOne(this.client, collection.kind, collection.namespace);
      this.#failures.delete(collection);
      this.#confirmed.set(collection, shown);
      return { versions, isAllowed: true };
    } catch (thrown) {
      const error = toApiError(thrown);
      const failures = (this.#failures.get(collection) ?? 0) + 1;
      this.#failures.set(collection, failures);
      this.#confirmed.delete(collection);
      if (!error.forbidden && error.status !== 404 && failures < MAX_FAILURES) throw error;
      this.informers.relist(collection, error);
      return { versions, isAllowed: false };
    }
  }
}

function newsIn({ news }: Collection): number {
  return news.versions + news.removals;
}
