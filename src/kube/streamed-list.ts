import { at } from '../api/json.ts';
import { HOUR, SECOND } from '../runtime/duration.ts';
import { type Client, parseJson } from './client.ts';
import { ApiError, errorFrom } from './errors.ts';
import {
  acceptMetadata,
  type ApiObject,
  collectionPath,
  isApiObject,
  type Resource,
  withTypeMeta,
} from './resource.ts';
import type { WatchEvent } from './watch-event.ts';

export interface StreamOptions {
  readonly namespace?: string | undefined;
  readonly whole?: boolean;
  /** The list is of this version, or a later one. */
  readonly notOlderThan: string;
  readonly signal?: AbortSignal | undefined;
}

const END = 'k8s.io/initial-events-end';
/** A proxy may hold a stream back, and a server may take the request for an ordinary watch. */
const LONGEST_SILENCE = { atFirst: 10 * SECOND, later: 40 * SECOND };

/**
 * Lists a collection as the first events of a watch, and gives its version. Gives nothing if that fails before `visit`
 * has seen anything: it needs etcd 3.5, a recent API server and the right to watch. After that, a failure is thrown.
 */
export async function streamList(
  client: Client,
  resource: Resource,
  { namespace, whole, notOlderThan, signal }: StreamOptions,
  visit: (object: ApiObject) => void,
): Promise<string | undefined> {
  const query = new URLSearchParams({
    ...{ watch: 'true', sendInitialEvents: 'true', allowWatchBookmarks: 'true' },
    ...{ resourceVersion: notOlderThan, resourceVersionMatch: 'NotOlderThan' },
  });
  const stream = new AbortController();
  const end = () => stream.abort();
  const seen: { objects: number; version?: string | undefined } = { objects: 0 };
  let silence = setTimeout(end, LONGEST_SILENCE.atFirst);

  function take({ type, object }: WatchEvent): void {
    if (type === 'ERROR') throw errorFrom(object.code ?? 500, object);
    if (type === 'BOOKMARK' && at(object, 'metadata', 'annotations', END) === 'true') {
      seen.version = object.metadata.resourceVersion;
      return end();
    }
    if (type !== 'ADDED' && type !== 'BOOKMARK') throw new ApiError(0, 'the server sent a change in place of a list');
    if (type === 'BOOKMARK' || !isApiObject(object)) return;
    if (seen.objects++ > 0) silence.refresh();
    else {
      clearTimeout(silence);
      silence = setTimeout(end, LONGEST_SILENCE.later);
    }
    visit(withTypeMeta(object, resource));
  }

  signal?.addEventListener('abort', end);
  try {
    signal?.throwIfAborted();
    await client.send({
      verb: 'watch',
      path: `${collectionPath(resource, namespace)}?${query.toString()}`,
      headers: whole ? {} : acceptMetadata('PartialObjectMetadata'),
      timeout: HOUR,
      signal: stream.signal,
      onLine(line) {
        if (!stream.signal.aborted) take(parseJson<WatchEvent>(line));
      },
    });
  } catch (error) {
    if (seen.objects > 0 && !stream.signal.aborted) throw error;
  } finally {
    clearTimeout(silence);
    signal?.removeEventListener('abort', end);
  }
  signal?.throwIfAborted();
  if (!seen.version && seen.objects > 0) throw new ApiError(0, 'the list ended before it was complete');
  return seen.version;
}
