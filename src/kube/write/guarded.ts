import type { Client } from '../client.ts';
import { ApiError } from '../errors.ts';
import { acceptMetadata, managedBy, objectPath, type Address, type Resource } from '../resource.ts';

/** One exact version of one object. A write to it fails if the object has been changed or replaced since. */
export interface Version extends Address {
  readonly uid: string;
  readonly resourceVersion: string;
}

export interface Guarded {
  readonly resource: Resource;
  readonly version: Version;
  readonly permitted: () => boolean;
  /** Without it the server goes by the User-Agent, which a proxy may replace. */
  readonly fieldManager?: string;
}

const MERGE_PATCH = 'application/merge-patch+json';
const METADATA_ONLY = acceptMetadata('PartialObjectMetadata');

/** Success means that the request was accepted, not that the object is gone. */
export async function deleteVersion(client: Client, write: Guarded, propagationPolicy: string): Promise<void> {
  // With any body the server ignores options in the query, so all of them go in the body.
  const body = { apiVersion: 'v1', kind: 'DeleteOptions', propagationPolicy, preconditions: guardOf(write) };
  await send(client, write, 'delete', body, { ...METADATA_ONLY, 'Content-Type': 'application/json' });
}

/** `present` are the finalizers of this version. */
export async function removeFinalizers(
  client: Client,
  write: Guarded,
  present: readonly string[],
  names: readonly string[],
): Promise<void> {
  const finalizers = present.filter((name) => !names.includes(name));
  const metadata = await patchMetadata(client, write, { finalizers });
  const restored = names.find((name) => metadata?.finalizers?.includes(name));
  if (restored) throw new ApiError(422, `a mutating admission webhook put the finalizer ${restored} back`);
}

/** `null` removes the annotation. */
export async function annotate(client: Client, write: Guarded, key: string, value: string | null): Promise<void> {
  const metadata = await patchMetadata(client, write, { annotations: { [key]: value } });
  if ((metadata?.annotations?.[key] ?? null) !== value) {
    throw new ApiError(422, `a mutating admission webhook undid the change to the annotation ${key}`);
  }
}

/** Sets a volume's reclaim policy and one annotation in a single write, so that no crash can part them. */
export async function setReclaimPolicy(
  client: Client,
  write: Guarded,
  persistentVolumeReclaimPolicy: string,
  key: string,
  value: string | null,
): Promise<void> {
  const body = {
    metadata: { ...guardOf(write), annotations: { [key]: value } },
    spec: { persistentVolumeReclaimPolicy },
  };
  const { metadata, spec } = await send(client, write, 'patch', body, { 'Content-Type': MERGE_PATCH });
  const isStored = spec?.persistentVolumeReclaimPolicy === persistentVolumeReclaimPolicy;
  if (!isStored || (metadata?.annotations?.[key] ?? null) !== value) {
    throw new ApiError(422, 'a mutating admission webhook undid the change to the volume');
  }
}

async function patchMetadata(client: Client, write: Guarded, change: object) {
  const body = { metadata: { ...guardOf(write), ...change } };
  return (await send(client, write, 'patch', body, { ...METADATA_ONLY, 'Content-Type': MERGE_PATCH })).metadata;
}

interface Answer {
  readonly kind?: string;
  readonly status?: unknown;
  readonly spec?: { readonly persistentVolumeReclaimPolicy?: string };
  readonly metadata?: {
    readonly finalizers?: readonly string[];
    readonly annotations?: Readonly<Record<string, string>>;
  };
}

function guardOf({ version: { uid, resourceVersion } }: Guarded) {
  if (!uid || !resourceVersion) throw new Error('refusing a write without a uid and a resourceVersion');
  return { uid, resourceVersion };
}

async function send(
  client: Client,
  write: Guarded,
  verb: 'delete' | 'patch',
  body: object,
  headers: Record<string, string>,
) {
  const path = objectPath(write.resource, write.version) + managedBy(write.fieldManager);
  const reply = await client.json<Answer>({
    verb,
    path,
    headers,
    body,
    permitted: write.permitted,
  });
  // A proxy's 200 is not the API server's.
  if (!reply.kind || reply.status === 'Failure') throw new ApiError(0, 'the reply did not come from the API server');
  return reply;
}
