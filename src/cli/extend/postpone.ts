import { is, objectName, type Kind } from '../../api/kind.ts';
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

export function isForbidden(error: unknown): boolean {
  return error instanceof ApiError && error.forbidden;
}

/** The latest `not-before` that an object has, on itself or on the extension inside it. */
export async function postponedUntil(client: Client, kind: Kind, object: KubeObject): Promise<Instant> {
  const extension = is(kind, 'Namespace') ? await extensionIn(client, object).catch(() => undefined) : undefined;
  const times = [object, extension].map((marked) => (marked && extendsUntil(marked)) ?? -Infinity);
  return Math.max(...times.filter((time) => time < Infinity));
}

/** Writes `not-before`, and says on what. `blind` is a policy under which an extension inside may not count. */
export async function postpone(
  client: Client,
  kind: Kind,
  object: KubeObject,
  until: Instant,
  blind?: string,
): Promise<'object' | 'extension'> {
  try {
    // A Namespace that the user may not even read comes without a uid.
    if (object.metadata.uid) return await mark(client, kind, object, until).then(() => 'object');
  } catch (error) {
    if (!is(kind, 'Namespace') || !isForbidden(error)) throw error;
  }
  if (blind) {
    throw new Failure(
      `you may not annotate ${objectName(kind, object.metadata)}, and the policy ${blind} has no maxTtl, so it may not read ` +
        `${EXTENSION}. Ask its owner to add one, or ask somebody who may to run this`,
    );
  }
  const existing = await extensionIn(client, object);
  const metadata = {
    name: EXTENSION,
    namespace: object.metadata.name,
    annotations: { [NOT_BEFORE]: formatTime(until) },
  };
  await (existing ? mark(client, CONFIG_MAP, existing, until) : create(client, CONFIG_MAP, { metadata }));
  return 'extension';
}

function extensionIn(client: Client, { metadata }: KubeObject) {
  return get(client, CONFIG_MAP, { namespace: metadata.name, name: EXTENSION });
}

function mark(client: Client, kind: Kind, object: KubeObject, until: Instant): Promise<void> {
  const write = { resource: kind, version: summarize(kind, object), permitted: () => true };
  return annotate(client, write, NOT_BEFORE, formatTime(until));
}
