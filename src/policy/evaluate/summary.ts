import { isChannel } from '../../api/channel.ts';
import { is, type Kind, type Named } from '../../api/kind.ts';
import { managersOf } from '../../api/managed-fields.ts';
import { type Notice, noticesOn } from '../../api/notice.ts';
import { controllerOf, type KubeObject } from '../../api/object.ts';
import { isRecordSecret } from '../../api/record.ts';
import { asRelease } from '../../api/release.ts';
import type { Reference } from '../../api/status.ts';
import { type UnusedSince, unusedSinceOn } from '../../api/unused-since.ts';
import { hasHoldAnnotation } from '../../api/volume-hold.ts';
import { isVolume, volumeOf } from '../../api/volume.ts';
import type { Instant } from '../../runtime/duration.ts';
import { parseTime } from '../../runtime/timestamp.ts';
import { extendsUntil, isExtension } from './extension.ts';
import { gitOpsTool, type GitOpsTool } from './gitops.ts';
import { type Impact, impactOf } from './impact.ts';
import { keepMarkOf } from './marks.ts';

/** All that is remembered of one version of an object. There is one for every matched object, so it stays small. */
export interface ObjectSummary {
  readonly name: string;
  readonly namespace: string | undefined;
  /** Empty if the server gave none, as is `resourceVersion`. Such an object cannot be guarded, and is never written. */
  readonly uid: string;
  readonly resourceVersion: string;
  /** NaN if it cannot be read. */
  readonly createdAt: Instant;
  readonly traits: Traits;
  readonly termination: Termination | undefined;
  /** Present on kubesweep's own records and release, and on held volumes. */
  readonly protectedUntil?: Instant;
  readonly notices?: Readonly<Record<string, Notice>>;
  readonly unusedSince?: Readonly<Record<string, UnusedSince>>;
  /** Of a release: the name of its newest record. */
  readonly record?: string;
}

/** A summary does not repeat its kind. This is one that travels without its collection. */
export interface Item {
  readonly kind: Kind;
  readonly summary: ObjectSummary;
}

export interface Traits {
  readonly keepMark: boolean;
  readonly controlled: boolean;
  readonly gitOps: GitOpsTool | undefined;
  readonly impact: Impact | undefined;
}

/** Present once an object is terminating. */
export interface Termination {
  readonly since: Instant;
  readonly finalizers: readonly string[];
  /** Who set each finalizer, in the same order, where `managedFields` tells. */
  readonly managers: readonly (string | undefined)[];
}

/** `namespace` lets the caller supply a copy of that name which many summaries share. */
export function summarize(kind: Kind, object: KubeObject, namespace = object.metadata.namespace): ObjectSummary {
  const { name, uid = '', resourceVersion = '', creationTimestamp } = object.metadata;
  const createdAt = parseTime(creationTimestamp) ?? NaN;
  const summary = {
    name,
    namespace,
    uid,
    resourceVersion,
    createdAt,
    traits: traitsOf(kind, object),
    termination: terminationOf(object) ?? reclaimingOf(kind, object),
  };
  const [protectedUntil, notices] = [protectionOfRecord(kind, object), noticesOn(object)];
  const release = asRelease(kind, object);
  if (release) return Object.assign(summary, { protectedUntil, notices, record: release.record.name });
  // Few objects have these, and the rest should not pay for the fields. A spread would give each its own hidden class.
  const unusedSince = unusedSinceOn(object);
  if (unusedSince) return Object.assign(summary, { protectedUntil, notices, unusedSince });
  return protectedUntil === undefined && !notices ? summary : Object.assign(summary, { protectedUntil, notices });
}

/** Some policy has written on it. */
export function isAnnotated({ notices, unusedSince }: ObjectSummary): boolean {
  return notices !== undefined || unusedSince !== undefined;
}

function protectionOfRecord(kind: Kind, object: KubeObject): Instant | undefined {
  if (isExtension(kind, object)) return extendsUntil(object);
  if (isVolume(kind)) return hasHoldAnnotation(object) ? Infinity : undefined;
  if (asRelease(kind, object)?.record.isOwn) return Infinity;
  return is(kind, 'Secret') && (isChannel(object.metadata) || isRecordSecret(object)) ? Infinity : undefined;
}

export function referenceTo(
  { apiVersion, kind }: Pick<Kind, 'apiVersion' | 'kind'>,
  { namespace, name }: Named,
): Reference {
  return { apiVersion, kind, ...(namespace && { namespace }), name };
}

/** There are few combinations of traits, so objects share them. */
const knownTraits = new Map<string, Traits>();

function traitsOf(kind: Kind, object: KubeObject): Traits {
  const traits: Traits = {
    keepMark: keepMarkOf(object) !== undefined,
    controlled: controllerOf(object) !== undefined,
    gitOps: gitOpsTool(kind, object),
    impact: impactOf(kind, object),
  };
  const key = Object.values(traits).join();
  if (!knownTraits.has(key)) knownTraits.set(key, traits);
  return knownTraits.get(key) ?? traits;
}

/** A volume that has been handed to its provisioner is on its way out, though it has had no DELETE. */
function reclaimingOf(kind: Kind, object: KubeObject): Termination | undefined {
  const volume = isVolume(kind) && hasHoldAnnotation(object) ? volumeOf(object) : undefined;
  if (volume?.hold?.phase !== 'Reclaiming' || volume.reclaimPolicy === 'Retain') return undefined;
  return { since: volume.hold.since, finalizers: [], managers: [] };
}

function terminationOf(object: KubeObject): Termination | undefined {
  const { deletionTimestamp, finalizers = [] } = object.metadata;
  if (!deletionTimestamp) return undefined;
  const managers = finalizers.map((finalizer) => {
    const [manager] = managersOf(object, 'f:metadata', 'f:finalizers', `v:${JSON.stringify(finalizer)}`);
    // The API server's words for a manager that it does not know.
    return manager === 'unknown' || manager === 'before-first-apply' ? undefined : manager;
  });
  // If the time cannot be read, no wait is ever over.
  return { since: parseTime(deletionTimestamp) ?? Infinity, finalizers, managers };
}
