import pMap from 'p-map';
import { is, type Kind, resourceName } from '../api/kind.ts';
import type { KubeObject } from '../api/object.ts';
import type { Client } from '../kube/client.ts';
import { type ApiError, toApiError } from '../kube/errors.ts';
import { visitAll } from '../kube/list.ts';

/** Wants every object of one kind. */
export interface Consumer {
  readonly kind: Kind;
  readonly whole: boolean;
  readonly namespace?: string | undefined;
  readonly fieldSelector?: string | undefined;
  readonly labelSelector?: string | undefined;
  /** It looks for the names that the others have found. A search of `data` finds further names itself. */
  readonly searches?: 'data' | 'resources';
  readonly begin: () => { readonly put: (object: KubeObject) => void; readonly end?: () => void };
  readonly fail?: (error: ApiError) => void;
}

const PROGRESS_EVERY = 1000;

/** Serves them with one list for all that want the same. Namespaces come first, since they are the setting of all else. */
export async function listFor(
  client: Client,
  consumers: readonly Consumer[],
  progress: (doing: string) => void,
): Promise<void> {
  const lists = new Map<string, [Consumer, ...Consumer[]]>();
  for (const consumer of consumers) {
    const { kind, namespace, fieldSelector, labelSelector, searches } = consumer;
    const key = [kind.apiVersion, kind.plural, namespace, fieldSelector, labelSelector, searches === 'data'].join();
    if (!lists.get(key)?.push(consumer)) lists.set(key, [consumer]);
  }
  for (const round of [0, 1, 2, 3]) {
    const own = [...lists.values()].filter((sharing) => roundOf(sharing) === round);
    await pMap(own, (sharing) => serve(client, sharing, progress), { concurrency: client.listsAtOnce });
  }
}

function roundOf(sharing: readonly Consumer[]): number {
  const rounds = sharing.map(({ kind, searches }) => {
    if (searches) return searches === 'data' ? 2 : 3;
    return is(kind, 'Namespace') ? 0 : 1;
  });
  return Math.max(...rounds);
}

async function serve(client: Client, sharing: [Consumer, ...Consumer[]], progress: (doing: string) => void) {
  const [{ kind, namespace, fieldSelector, labelSelector }] = sharing;
  const whole = sharing.some((consumer) => consumer.whole);
  const sinks = sharing.map(({ begin }) => begin());
  let read = 0;
  try {
    await visitAll(client, kind, { whole, namespace, fieldSelector, labelSelector }, (object) => {
      for (const { put } of sinks) put(object);
      if (read++ % PROGRESS_EVERY === 0) progress(`reading ${resourceName(kind)}: ${read}`);
    });
    for (const { end } of sinks) end?.();
  } catch (thrown) {
    const error = survivable(thrown);
    for (const { fail } of sharing) fail?.(error);
  }
}

/** A kind that fails is noted, and fails alone. Losing the cluster, or the login, ends the snapshot. */
export function survivable(thrown: unknown): ApiError {
  const error = toApiError(thrown);
  if (error.status === 0 || error.status === 401) throw error;
  return error;
}
