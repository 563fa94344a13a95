import { Client } from '../../kube/client.ts';
import { toApiError } from '../../kube/errors.ts';
import { objects } from '../../kube/list.ts';
import { Reflector } from '../../kube/reflector.ts';
import { DONE, failed, type Result } from '../../queue/result.ts';
import { WorkQueue } from '../../queue/work-queue.ts';
import { monotonic } from '../../runtime/clock.ts';
import { SharedReads } from '../../runtime/shared-reads.ts';
import type { Entry } from '../view.ts';
import { ConfigMapData, type DataSearch } from './config-map-data.ts';
import { USER_WATCH_SECONDS } from './user-watch.ts';

/** Keeps the names in the data of ConfigMaps current. */
export class DataWatch {
  readonly #reflector: Reflector;
  readonly #searches = new SharedReads((namespace: string) => this.#list(namespace));
  readonly #queue = new WorkQueue<string>({ process: (namespace) => this.#searchInTurn(namespace) });

  constructor(
    private readonly client: Client,
    private readonly source: ConfigMapData<Entry>,
    syncChanged: () => void,
  ) {
    let list: DataSearch | undefined;
    const endList = (isComplete: boolean) => {
      list?.end(isComplete);
      list = undefined;
    };
    const options = { whole: true, namespace: source.namespace, watchSeconds: USER_WATCH_SECONDS };
    this.#reflector = new Reflector(client, source.kind, options, {
      beginList: () => {
        endList(false);
        list = source.beginSearch(source.namespace);
      },
      put: (object) => (list ? list.put(object) : source.observe(object.metadata, object)),
      endList: () => endList(true),
      remove: (object) => source.observe(object.metadata, undefined),
      syncChanged: () => {
        source.report(this.#reflector.synced, this.#reflector.error);
        syncChanged();
      },
    });
  }

  /** Reads every ConfigMap again, unless it has for the candidates up to this serial. */
  cover(serial: number): void {
    if (this.source.covers < serial) this.#reflector.relist();
  }

  /** Done once a list of the namespace that began at this monotonic time or later has ended. Throws if that fails. */
  search(namespace: string, since: number): Promise<void> {
    return this.#searches.get(namespace, since);
  }

  searchSoon(namespace: string): void {
    this.#queue.add(namespace);
  }

  retryNow(): void {
    this.#reflector.retryNow();
  }

  stop(): void {
    this.#reflector.stop();
    this.#queue.stop();
  }

  #searchInTurn(namespace: string): Promise<Result> {
    return this.search(namespace, monotonic.now()).then(
      () => DONE,
      (error: unknown) => failed('unavailable', error),
    );
  }

  async #list(namespace: string): Promise<void> {
    const search = this.source.beginSearch(namespace);
    try {
      for await (const configMap of objects(this.client, this.source.kind, { namespace, whole: true })) {
        search.put(configMap);
      }
      search.end(true);
    } catch (error) {
      search.end(false);
      // An open watch outlives the right to it.
      if (toApiError(error).forbidden) this.#reflector.relist();
      throw error;
    }
  }
}
