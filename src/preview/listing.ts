import pMap from 'p-map';
import { is, resourceName, type Kind } from '../api/kind.ts';
import type { KubeObject } from '../api/object.ts';
import type { BuiltInUsers, CustomUsers } from '../cache/uses/sources.ts';
import type { Entry, View } from '../cache/view.ts';
import type { Client } from '../kube/client.ts';
import { toApiError, type ApiError } from '../kube/errors.ts';
import { pages } from '../kube/list.ts';
import { refersFromBody } from '../graph/uses/users.ts';

/** Wants every object of one kind. */
export interface Consumer {
  readonly kind: Kind;
  readonly whole: boolean;
  readonly namespace?: string | undefined;
  readonly fieldSelector?: string | undefined;
  /** It goes by what the others have read. */
  readonly isLast?: boolean;
  readonly begin: () => { readonly put: (object: KubeObject) => void; readonly end?: () => void };
  readonly fail?: (error: ApiError) => void;
}

const LISTS_AT_ONCE = 3;

/** Serves them with one list for all that want the same. Namespaces come first, since they are the setting of all else. */
export async function listFor(
  client: Client,
  consumers: readonly Consumer[],
  progress: (doing: string) => void,
): Promise<void> {
  const lists = new Map<string, [Consumer, ...Consumer[]]>();
  for (const consumer of consumers) {
    const key = [consumer.kind.apiVersion, consumer.kind.plural, consumer.namespace, consumer.fieldSelector].join();
    if (!lists.get(key)?.push(consumer)) lists.set(key, [consumer]);
  }
  const roundOf = (sharing: readonly Consumer[]) =>
    sharing.some(({ kind }) => is(kind, 'Namespace')) ? 0 : sharing.some(({ isLast }) => isLast) ? 2 : 1;
  for (const round of [0, 1, 2]) {
    const own = [...lists.values()].filter((sharing) => roundOf(sharing) === round);
    await pMap(own, (sharing) => serve(client, sharing, progress), { concurrency: LISTS_AT_ONCE });
  }
}

async function serve(client: Client, sharing: [Consumer, ...Consumer[]], progress: (doing: string) => void) {
  const [{ kind, namespace, fieldSelector }] = sharing;
  const whole = sharing.some((consumer) => consumer.whole);
  const sinks = sharing.map(({ begin }) => begin());
  let read = 0;
  try {
    for await (const { items } of pages(client, kind, { whole, namespace, fieldSelector })) {
      for (const object of items) for (const { put } of sinks) put(object);
      progress(`reading ${resourceName(kind)}: ${(read += items.length)}`);
    }
    for (const { end } of sinks) end?.();
  } catch (thrown) {
    const error = survivable(thrown);
    for (const { fail } of sharing) fail?.(error);
  }
}

/** A `namespace` that is only a part of the source can show a use, but never that there is none. */
export function builtInConsumer(source: BuiltInUsers<Entry>, namespace = source.namespace): Consumer {
  const { kind, index } = source;
  const put = (object: KubeObject) => {
    const referrer = source.referrerOf(object);
    if (referrer) index.add(referrer);
  };
  const whole = refersFromBody(kind);
  if (namespace !== source.namespace) return { kind, whole, namespace, begin: () => ({ put }) };
  const begin = () => ({ put, end: () => source.report(true) });
  return { kind, whole, namespace, begin, fail: (error) => source.report(false, error) };
}

export function unreadUsers(views: readonly View[]): Consumer[] {
  const sources = views.flatMap(({ users }) => users?.sources ?? []);
  const builtIn = new Set(sources.flatMap((some) => some.builtIn).filter(({ synced, error }) => !synced && !error));
  const custom = new Set(sources.flatMap((some) => some.custom));
  return [...[...builtIn].map((source) => builtInConsumer(source)), ...[...custom].map(customConsumer)];
}

function customConsumer(source: CustomUsers<Entry>): Consumer {
  // A custom kind is searched only for the names that are known by then.
  return {
    kind: source.kind,
    whole: true,
    isLast: true,
    begin: () => source.beginSearch(),
    fail: (error) => source.fail(error),
  };
}

/** A kind that fails is noted, and fails alone. Losing the cluster, or the login, ends the snapshot. */
export function survivable(thrown: unknown): ApiError {
  const error = toApiError(thrown);
  if (error.status === 0 || error.status === 401) throw error;
  return error;
}
