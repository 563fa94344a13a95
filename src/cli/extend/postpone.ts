import { is, objectName, type Kind, type Named } from '../../api/kind.ts';
import type { KubeObject } from '../../api/object.ts';
import { CONFIG_MAP, extendsUntil, EXTENSION } from '../../policy/evaluate/extension.ts';
import { NOT_BEFORE } from '../../policy/evaluate/marks.ts';
import { summarize } from '../../policy/evaluate/summary.ts';
import type { Client } from '../../kube/client.ts';
import { ApiError } from '../../kube/errors.ts';
import { get } from '../../kube/list.ts';
import { annotate } from '../../kube/write/guarded.ts';
import { create } from '../../kube/write/records.ts';
import type { Instant } from '../../runtime/duration.ts';
import { formatTime } from '../../runtime/timestamp.ts';
import { Failure } from '../failure.ts';
import { extensionOf, isRelease } from '../../api/release.ts';

export function isForbidden(error: unknown): boolean {
  return error instanceof ApiError && error.forbidden;
}

/** The latest `not-before` that an object has, on itself or on the extension inside it. */
export async function postponedUntil(client: Client, kind: Kind, object: KubeObject): Promise<Instant> {
  const place = extensionFor(kind, object.metadata);
  const extension = place && (await get(client, CONFIG_MAP, place).catch(() => undefined));
  const times = [object, extension].map((marked) => (marked && extendsUntil(marked)) ?? -Infinity);
  return Math.max(...times.filter((time) => time < Infinity));
}

/** Writes `not-before`, and gives the ConfigMap if it is on one. `blind` is a policy under which that may not count. */
export async function postpone(
  client: Client,
  kind: Kind,
  object: KubeObject,
  until: Instant,
  blind?: string,
): Promise<Named | undefined> {
  const place = extensionFor(kind, object.metadata);
  try {
    // A Namespace that the user may not even read comes without a uid.
    if (object.metadata.uid && !isRelease(kind)) {
      await mark(client, kind, object, NOT_BEFORE, formatTime(until));
      return undefined;
    }
  } catch (error) {
    if (!place || !isForbidden(error)) throw error;
  }
  if (blind && !isRelease(kind)) {
    throw new Failure(
      `you may not annotate ${objectName(kind, object.metadata)}, and the policy ${blind} has no maxTtl, so it may not read ` +
        `${EXTENSION}. Ask its owner to add one, or ask somebody who may to run this`,
    );
  }
  if (place) await markExtension(client, place, NOT_BEFORE, formatTime(until));
  return place;
}

/** Makes the ConfigMap if it is not there. */
export async function markExtension(client: Client, place: Named, key: string, value: string): Promise<void> {
  const existing = await get(client, CONFIG_MAP, place);
  if (existing) await mark(client, CONFIG_MAP, existing, key, value);
  else await create(client, CONFIG_MAP, { metadata: { ...place, annotations: { [key]: value } } });
}

function extensionFor(kind: Kind, object: Named): Named | undefined {
  if (isRelease(kind)) return extensionOf(object);
  return is(kind, 'Namespace') ? { namespace: object.name, name: EXTENSION } : undefined;
}

function mark(client: Client, kind: Kind, object: KubeObject, key: string, value: string): Promise<void> {
  return annotate(client, { resource: kind, version: summarize(kind, object), permitted: () => true }, key, value);
}
