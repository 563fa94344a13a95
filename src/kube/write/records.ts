import type { Client } from '../client.ts';
import { acceptMetadata, collectionPath, managedBy, objectPath, type ApiObject, type Resource } from '../resource.ts';

/** Replaces the status of exactly this version of an object. The server ignores everything else in the body. */
export function putStatus(client: Client, resource: Resource, of: ApiObject, status: object, permitted: () => boolean) {
  const { name, uid, resourceVersion } = of.metadata;
  const body = {
    apiVersion: resource.apiVersion,
    kind: resource.kind,
    metadata: { name, uid, resourceVersion },
    status,
  };
  const path = `${objectPath(resource, of.metadata)}/status`;
  return client.json<ApiObject>({ verb: 'update', path, body, permitted, timeout: 10_000 });
}

const METADATA_ONLY = acceptMetadata('PartialObjectMetadata');

interface WriteOptions {
  readonly fieldManager?: string;
  /** Only the metadata of the result is wanted. */
  readonly isBrief?: boolean;
}

/** A new object that is no target: a freeze, a record, or what the user restores. */
export function create(
  client: Client,
  resource: Resource,
  manifest: { metadata: { namespace?: string | undefined } & Record<string, unknown> } & Record<string, unknown>,
  { fieldManager, isBrief }: WriteOptions = {},
) {
  const body = { apiVersion: resource.apiVersion, kind: resource.kind, ...manifest };
  const path = collectionPath(resource, manifest.metadata.namespace) + managedBy(fieldManager);
  return client.json<ApiObject>({ verb: 'create', path, headers: isBrief ? METADATA_ONLY : {}, body });
}

/** A merge patch to exactly this version of an object that the user is restoring. Gives the next version's metadata. */
export function amend(
  client: Client,
  resource: Resource,
  of: ApiObject,
  patch: { readonly metadata?: object } & Record<string, unknown>,
  fieldManager?: string,
) {
  const { uid, resourceVersion } = of.metadata;
  const body = { ...patch, metadata: { ...patch.metadata, uid, resourceVersion } };
  const headers = { ...METADATA_ONLY, 'Content-Type': 'application/merge-patch+json' };
  const path = objectPath(resource, of.metadata) + managedBy(fieldManager);
  return client.json<ApiObject>({ verb: 'patch', path, headers, body });
}

/** Deletes exactly this version of an object that `create` made. */
export async function remove(client: Client, resource: Resource, of: ApiObject): Promise<void> {
  const { uid, resourceVersion } = of.metadata;
  const preconditions = { uid, resourceVersion };
  const body = { apiVersion: 'v1', kind: 'DeleteOptions', propagationPolicy: 'Background', preconditions };
  await client.send({ verb: 'delete', path: objectPath(resource, of.metadata), body });
}

export interface Event {
  /** Creating an event fails if this name is taken, which makes it safe to repeat. */
  readonly name: string;
  readonly about: { apiVersion: string; kind: string; namespace?: string; name: string; uid: string };
  readonly type: 'Normal' | 'Warning';
  readonly reason: string;
  readonly message: string;
  readonly time: string;
}

const EVENTS: Resource = { apiVersion: 'v1', kind: 'Event', plural: 'events' };

export async function createEvent(client: Client, event: Event, permitted: () => boolean): Promise<void> {
  const { name, about, type, reason, message, time } = event;
  const body = {
    apiVersion: 'v1',
    kind: 'Event',
    metadata: { name },
    involvedObject: about,
    ...{ type, reason, message, count: 1, firstTimestamp: time, lastTimestamp: time },
    source: { component: 'kubesweep' },
  };
  // Events about cluster-scoped objects live in `default`.
  const path = collectionPath(EVENTS, about.namespace ?? 'default');
  await client.send({ verb: 'create', path, body, permitted, timeout: 10_000 });
}
