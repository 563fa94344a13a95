import type { Collection } from '../../cache/collection.ts';
import type { InformerManager } from '../../cache/informer-manager.ts';
import type { View } from '../../cache/view.ts';
import type { Client } from '../../kube/client.ts';
import { toApiError } from '../../kube/errors.ts';
import { listOne } from '../../kube/list.ts';
import { monotonic } from '../../runtime/clock.ts';

const REUSE_FOR = 1000;
/** After this many failures in a row the kind counts as unreadable, so that status can say so. */
const MAX_FAILURES = 3;

interface Probe {
  readonly startedAt: number;
  /** What the watch had shown by then. */
  readonly news: Collection['news'];
  readonly isAllowed: Promise<boolean>;
}

/** An open watch goes on delivering after its right is revoked. So what it shows is used only if a list is still allowed. */
export class RightsReader {
  readonly #probes = new WeakMap<Collection, Probe>();
  readonly #failures = new WeakMap<Collection, number>();

  constructor(
    private readonly client: Client,
    private readonly informers: Pick<InformerManager, 'store' | 'relist'>,
  ) {}

  /** Before a write. If not, the view is out of sync, as forbidden. Throws if it cannot tell. */
  mayStillRead(view: View): Promise<boolean> {
    const collection = this.informers.store.collectionOf(view);
    const last = this.#probes.get(collection);
    const isRecent = last?.news.versions === collection.news.versions && monotonic.now() - last.startedAt < REUSE_FOR;
    return isRecent ? last.isAllowed : this.#probe(collection);
  }

  /** Before status is written. It asks only about the kinds whose watch has brought news. */
  async confirmNews(views: readonly View[]): Promise<boolean> {
    const answers = views.map(async (view) => {
      const collection = this.informers.store.collectionOf(view);
      const last = this.#probes.get(collection);
      return total(collection.news) > total(last?.news) ? this.#probe(collection) : (last?.isAllowed ?? true);
    });
    return (await Promise.all(answers)).every(Boolean);
  }

  #probe(collection: Collection): Promise<boolean> {
    const isAllowed = listOne(this.client, collection.kind, collection.namespace).then(
      () => {
        this.#failures.delete(collection);
        return true;
      },
      (thrown: unknown) => {
        const error = toApiError(thrown);
        this.#probes.delete(collection);
        const failures = (this.#failures.get(collection) ?? 0) + 1;
        this.#failures.set(collection, failures);
        if (!error.forbidden && error.status !== 404 && failures < MAX_FAILURES) throw error;
        this.informers.relist(collection, error);
        return false;
      },
    );
    this.#probes.set(collection, { startedAt: monotonic.now(), news: { ...collection.news }, isAllowed });
    return isAllowed;
  }
}

function total(news: Collection['news'] | undefined): number {
  return news ? news.versions + news.removals : 0;
}
