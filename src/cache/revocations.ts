import { isAlwaysSearched } from '../graph/cascade/kinds.ts';
import type { Client } from '../kube/client.ts';
import { mayList } from '../kube/list.ts';
import { Loop } from '../queue/loop.ts';
import { DONE, requeueAfter, type Result } from '../queue/result.ts';
import type { Collection } from './collection.ts';
import type { Store } from './store.ts';

const PROBE_EVERY = 10_000;
/** It always exists, and cluster-wide rights hold there as anywhere. */
const PLACE = 'default';

/** An open watch outlives the right to it. So that `LookInside` soon says so, the kinds inside Namespaces are tried in turn. */
export class RevocationProbe {
  readonly #loop = new Loop(() => this.#probe());
  #turn = 0;

  constructor(
    private readonly client: Client,
    private readonly store: Store,
    private readonly relist: (collection: Collection) => void,
  ) {}

  /** It ends by itself once no policy deletes Namespaces. */
  start(): void {
    this.#loop.runSoon(PROBE_EVERY);
  }

  stop(): void {
    this.#loop.stop();
  }

  async #probe(): Promise<Result> {
    const { views, searched } = this.store.cascades;
    const sources = views.flatMap((view) =>
      view.scope.policy.targetsNamespaces ? [...(searched.get(view)?.sources ?? [])] : [],
    );
    const watched = [...new Set(sources)].filter(
      ({ kind, name, isWatched, views: own }) =>
        isWatched && kind.namespaced && !name && own.length === 0 && !isAlwaysSearched(kind),
    );
    const one = watched[this.#turn++ % watched.length];
    // Rights go together.
    if (one && !(await mayList(this.client, one.kind, PLACE).catch(() => true))) watched.forEach(this.relist);
    return sources.length > 0 ? requeueAfter(PROBE_EVERY) : DONE;
  }
}
