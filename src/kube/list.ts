import { isRelease, isReleaseName, RECORD } from '../api/release.ts';
import { backoff } from '../runtime/backoff.ts';
import { sleep } from '../runtime/clock.ts';
import { once } from '../runtime/once.ts';
import type { TimeShare } from '../runtime/time-share.ts';
import { parseJson, type Client } from './client.ts';
import { ApiError, ReplyTooLarge } from './errors.ts';
import { parseExactly } from './exact-json.ts';
import { currentRecords, Releases } from './releases.ts';
import {
  acceptMetadata,
  collectionPath,
  isApiObject,
  objectPath,
  withTypeMeta,
  type Address,
  type ApiObject,
  type Resource,
} from './resource.ts';
import { streamList } from './streamed-list.ts';

export interface ListOptions {
  readonly namespace?: string | undefined;
  /** Fetch whole objects, and not only their metadata. */
  readonly whole?: boolean;
  /** Keep long integers whole, as bigints. */
  readonly exact?: boolean;
  readonly labelSelector?: string | undefined;
  readonly fieldSelector?: string | undefined;
  readonly signal?: AbortSignal | undefined;
}

export interface Page {
  readonly items: readonly ApiObject[];
  readonly resourceVersion: string;
}

interface FetchedPage {
  readonly page: Page;
  readonly token: string | undefined;
  /** The server does not count them under a selector. */
  readonly remaining: number | undefined;
  readonly bytes: number;
  readonly limit: number;
}

interface ListBody {
  readonly kind?: unknown;
  readonly metadata?: {
    readonly resourceVersion?: string;
    readonly continue?: string;
    readonly remainingItemCount?: number;
  };
  readonly items?: readonly (ApiObject | null)[] | null;
}

/** Pages are sized in bytes, so that memory does not depend on how large the objects are. */
const PAGE_BYTES = 2 ** 19;
/** Small objects say nothing of those that follow. A page that outgrows this is dropped, and asked for in parts. */
const MAX_PAGE_BYTES = 2 ** 22;
const FIRST_PAGE = { metadata: 500, whole: 100 };
const MAX_PAGE = 2000;
const MAX_GROWTH = 4;
const SHRINK_BY = 16;
const ATTEMPTS_WHEN_THROTTLED = 5;
/** Each page costs a round trip, and the server time in proportion to what is left. So a longer list is streamed. */
const MOST_TO_PAGE = { objects: 5000, pages: 10 };

/** By client, the paths whose last stream failed. */
const unstreamed = new WeakMap<Client, Set<string>>();

/** One consistent list, page by page. It either reaches the end or throws: a part is never passed off as the whole. */
export async function* pages(client: Client, resource: Resource, options: ListOptions = {}): AsyncGenerator<Page> {
  if (isRelease(resource)) {
    yield await releasesIn(client, options);
    return;
  }
  yield* pagesFrom(fetchFirst(client, resource, options), client, resource, options);
}

function fetchFirst(client: Client, resource: Resource, options: ListOptions): Promise<FetchedPage> {
  return fetchPage(client, resource, options, FIRST_PAGE[options.whole ? 'whole' : 'metadata']);
}

async function* pagesFrom(first: Promise<FetchedPage>, client: Client, resource: Resource, options: ListOptions) {
  const fetch = (limit: number, token: string) => {
    const page = fetchPage(client, resource, options, limit, token);
    // The reader may stop before it awaits this one.
    page.catch(() => undefined);
    return page;
  };
  let next: Promise<FetchedPage> | undefined = first;
  while (next) {
    const fetched: FetchedPage = await next;
    // The server prepares the next page while this one is evaluated.
    next = fetched.token ? fetch(limitAfter(fetched), fetched.token) : undefined;
    yield fetched.page;
  }
}

async function releasesIn(client: Client, { namespace, signal }: ListOptions, name?: string): Promise<Page> {
  const releases = new Releases();
  const options = { namespace, signal, whole: true, labelSelector: currentRecords(name) };
  const resourceVersion = await visitAll(client, RECORD, options, (secret) => releases.update(secret, true));
  return { items: releases.all, resourceVersion };
}

function limitAfter({ page: { items }, bytes, limit }: FetchedPage): number {
  const fitting = items.length > 0 ? Math.round((PAGE_BYTES * items.length) / bytes) : limit;
  return Math.max(1, Math.min(MAX_PAGE, limit * MAX_GROWTH, fitting));
}

async function fetchPage(client: Client, resource: Resource, options: ListOptions, limit: number, token?: string) {
  const { namespace, whole, exact, labelSelector, fieldSelector, signal } = options;
  const headers = whole ? {} : acceptMetadata('PartialObjectMetadataList');
  for (let attempt = 1; ; attempt++) {
    const query = new URLSearchParams({
      limit: String(limit),
      ...(token && { continue: token }),
      ...(labelSelector && { labelSelector }),
      ...(fieldSelector && { fieldSelector }),
    });
    try {
      const path = `${collectionPath(resource, namespace)}?${query.toString()}`;
      const maxBytes = limit > 1 ? MAX_PAGE_BYTES : undefined;
      const { body } = await client.send({ verb: 'list', path, headers, signal, maxBytes });
      const { kind, metadata, items } = parseJson<ListBody>(body, exact ? parseExactly : JSON.parse);
      // An empty list of some kinds has no items, such as ValidatingAdmissionPolicyBindings on Kubernetes 1.30.
      const isList = items !== undefined || kind === `${resource.kind}List`;
      if (!metadata || !isList) throw new ApiError(0, 'the reply is not a list');
      const objects = (items ?? []).filter(isApiObject).map((item) => withTypeMeta(item, resource));
      const page = { items: objects, resourceVersion: metadata.resourceVersion ?? '' };
      return { page, token: metadata.continue, remaining: metadata.remainingItemCount, bytes: body.length, limit };
    } catch (error) {
      const throttled = error instanceof ApiError && error.status === 429 && attempt < ATTEMPTS_WHEN_THROTTLED;
      if (throttled) await sleep(backoff(attempt - 1, 4000, error.retryAfter), signal);
      else if (error instanceof ReplyTooLarge && limit > 1) limit = Math.ceil(limit / SHRINK_BY);
      else throw error;
    }
  }
}

export async function* objects(client: Client, resource: Resource, options?: ListOptions): AsyncGenerator<ApiObject> {
  for await (const { items } of pages(client, resource, options)) yield* items;
}

/** Shows `visit` a whole list, and nothing once `signal` is aborted. Gives the version at which a watch takes over. */
export async function visitAll(
  client: Client,
  resource: Resource,
  options: ListOptions & { readonly share?: TimeShare | undefined },
  visit: (object: ApiObject) => void,
): Promise<string> {
  const { share, signal } = options;
  const unlessAborted = (object: ApiObject) => {
    signal?.throwIfAborted();
    visit(object);
  };
  // A stream cannot be paused for another's turn.
  const first = share || isRelease(resource) ? undefined : fetchFirst(client, resource, options);
  const streamed = first && (await streamIfLong(await first, client, resource, options, visit));
  if (streamed) return streamed;
  let resourceVersion = '';
  for await (const page of first ? pagesFrom(first, client, resource, options) : pages(client, resource, options)) {
    if (share) await share.forEach(page.items, unlessAborted);
    else page.items.forEach(unlessAborted);
    resourceVersion = page.resourceVersion;
  }
  signal?.throwIfAborted();
  return resourceVersion;
}

/** The first page says how long the list is, and how recent the stream must be. Nothing if it is to be paged. */
async function streamIfLong(
  first: FetchedPage,
  client: Client,
  resource: Resource,
  options: ListOptions,
  visit: (object: ApiObject) => void,
): Promise<string | undefined> {
  const { page, remaining = 0, bytes } = first;
  const pagesLeft = (remaining * bytes) / Math.max(1, page.items.length) / PAGE_BYTES;
  const isLong = remaining > MOST_TO_PAGE.objects || pagesLeft > MOST_TO_PAGE.pages;
  if (!isLong || (options.exact ?? options.labelSelector ?? options.fieldSelector)) return undefined;
  const [failed, path] = [
    once(unstreamed, client, () => new Set<string>()),
    collectionPath(resource, options.namespace),
  ];
  if (failed.delete(path)) return undefined;
  try {
    return await streamList(client, resource, { ...options, notOlderThan: page.resourceVersion }, visit);
  } catch (error) {
    if (!options.signal?.aborted) failed.add(path);
    throw error;
  }
}

/** Where a watch must start to show every change from now on. */
export async function currentVersion(client: Client, resource: Resource, options: ListOptions): Promise<string> {
  return (await fetchPage(client, resource, options, 1)).page.resourceVersion;
}

/** The metadata of a whole collection, if it fits in one page. */
export async function listIfSmall(client: Client, resource: Resource): Promise<readonly ApiObject[] | undefined> {
  const { page, token } = await fetchPage(client, resource, {}, FIRST_PAGE.metadata);
  return token ? undefined : page.items;
}

export async function listOne(client: Client, resource: Resource, namespace: string | undefined): Promise<void> {
  const path = `${collectionPath(resource, namespace)}?limit=1`;
  await client.send({ verb: 'list', path, headers: acceptMetadata('PartialObjectMetadataList'), timeout: 10_000 });
}

/** Asks for one object, to learn whether listing is allowed. Throws if the request did not get as far as that. */
export async function mayList(client: Client, resource: Resource, namespace?: string): Promise<boolean> {
  try {
    await listOne(client, resource, namespace);
    return true;
  } catch (error) {
    if (error instanceof ApiError && [403, 404, 500].includes(error.status)) return !error.forbidden;
    throw error;
  }
}

/** With this, RBAC can limit a list and a watch to the one name. */
export function nameSelector(name: string): string {
  return `metadata.name=${name.replace(/[\\,=]/g, '\\$&')}`;
}

/** One whole object, or undefined. It needs only the right to list, which a search has anyway. */
export async function lookUp(client: Client, resource: Resource, { namespace, name }: Address, exact = false) {
  if (isRelease(resource)) {
    return isReleaseName(name) ? (await releasesIn(client, { namespace }, name)).items[0] : undefined;
  }
  const fieldSelector = nameSelector(name);
  for await (const object of objects(client, resource, { namespace, fieldSelector, whole: true, exact })) return object;
  return undefined;
}

/** One whole object, or undefined. */
export async function get(client: Client, resource: Resource, address: Address, timeout?: number) {
  if (isRelease(resource)) return lookUp(client, resource, address);
  try {
    const object = await client.json<Partial<ApiObject>>({ verb: 'get', path: objectPath(resource, address), timeout });
    if (!isApiObject(object)) throw new ApiError(0, 'the reply is not an object');
    return object;
  } catch (error) {
    if (error instanceof ApiError && error.status === 404) return undefined;
    throw error;
  }
}
