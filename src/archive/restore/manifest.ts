import { at, isRecord, listAt, textAt } from '../../api/json.ts';
import { is, isBuiltIn, type Kind } from '../../api/kind.ts';
import { isPolicyAnnotation } from '../../api/policy-annotations.ts';
import { hasHoldAnnotation, VOLUME_HOLD } from '../../api/volume-hold.ts';
import { isVolume } from '../../api/volume.ts';
import { clockStart } from '../../policy/evaluate/start.ts';
import { jobHasFinished } from '../../policy/evaluate/unfinished.ts';
import type { SavedObject } from '../reader.ts';

/** An object as it will be sent. */
export interface Manifest {
  readonly metadata: { readonly name: string; readonly namespace?: string | undefined } & Record<string, unknown>;
  [field: string]: unknown;
}

/** How what comes back differs from what went. A loss is what the user must hear of through the exit code. */
export interface Caveat {
  readonly text: string;
  readonly isLoss?: true;
  /** Of a claim: nothing should be started on it. */
  readonly lacksData?: true;
}

export interface RestoreOptions {
  readonly dryRun: boolean;
  /** Start workloads even on claims whose data has not come back. */
  readonly emptyVolumes: boolean;
}

/** Takes out what the API server would refuse, or a controller would act on wrongly. */
type Adjustment = (manifest: Manifest, saved: SavedObject, kind: Kind) => Caveat | undefined;

const adjustments: readonly Adjustment[] = [freeJob, unschedulePod, reissueToken, freeVolume];

/** A queueing controller such as Kueue lifts a suspension, and leaves the parallelism alone. */
export const IDLE_JOB = { suspend: true, parallelism: 0 };

const GARBAGE_COLLECTORS = ['orphan', 'foregroundDeletion'];

/** What the server set is left out, and so are the owners, whose uids may have changed. */
export function manifestOf(saved: SavedObject, kind: Kind): { manifest: Manifest; caveats: Caveat[] } {
  const {
    name,
    generateName,
    namespace,
    labels,
    annotations = {},
    finalizers = [],
    deletionTimestamp,
  } = saved.metadata;
  const metadata = {
    ...{ name, generateName, namespace, labels },
    annotations: Object.fromEntries(Object.entries(annotations).filter(([key]) => !isPolicyAnnotation(key))),
    finalizers: finalizers.filter((finalizer) => !deletionTimestamp || !GARBAGE_COLLECTORS.includes(finalizer)),
  };
  const manifest: Manifest = structuredClone({ ...saved, metadata });
  // A custom resource without a status subresource takes its status back.
  if (isBuiltIn(kind)) drop(manifest, 'status');
  const caveats = adjustments.flatMap((adjust) => adjust(manifest, saved, kind) ?? []);
  for (const [field, value] of Object.entries(manifest.metadata)) {
    if (value === undefined || Object.keys(value ?? {}).length === 0) drop(manifest.metadata, field);
  }
  return { manifest, caveats };
}

export function hasFinished(saved: SavedObject, kind: Kind): boolean {
  if (is(kind, 'Job', 'batch')) return jobHasFinished(saved);
  return clockStart({ from: 'completion' }, kind, saved, 1) !== 'not started';
}

export function drop(holder: unknown, ...fields: readonly string[]): void {
  if (isRecord(holder)) for (const field of fields) Reflect.deleteProperty(holder, field);
}

export function annotate({ metadata }: Manifest, key: string, value: string, place = 'annotations'): void {
  metadata[place] = { ...(isRecord(metadata[place]) && metadata[place]), [key]: value };
}

/** Its generated selector names the old uid. Its status cannot come back, so only its spec keeps it from running. */
function freeJob(manifest: Manifest, saved: SavedObject, kind: Kind): Caveat | undefined {
  const { spec, metadata } = manifest;
  if (!is(kind, 'Job', 'batch') || !isRecord(spec)) return undefined;
  if (spec.manualSelector !== true) {
    drop(spec, 'selector');
    for (const labels of [metadata.labels, at(spec, 'template', 'metadata', 'labels')]) {
      drop(labels, 'controller-uid', 'batch.kubernetes.io/controller-uid');
    }
  }
  if (!hasFinished(saved, kind)) return undefined;
  Object.assign(spec, IDLE_JOB);
  drop(metadata.labels, 'kueue.x-k8s.io/queue-name');
  return { text: 'it had finished, so it is suspended, with a parallelism of 0' };
}

/** The scheduler's choice has no field manager, and the user's has. Admission refuses a priority that its class no longer gives. */
function unschedulePod({ spec }: Manifest, saved: SavedObject, kind: Kind): undefined {
  if (!is(kind, 'Pod')) return;
  const wasPinned = listAt(saved, 'metadata', 'managedFields').some((set) =>
    at(set, 'fieldsV1', 'f:spec', 'f:nodeName'),
  );
  drop(spec, 'ephemeralContainers', 'priority', 'preemptionPolicy', ...(wasPinned ? [] : ['nodeName']));
}

/** It stays reserved for the name of its claim. */
function freeVolume(manifest: Manifest, saved: SavedObject, kind: Kind): Caveat | undefined {
  if (!isVolume(kind)) return undefined;
  drop(at(manifest, 'spec', 'claimRef'), 'uid', 'resourceVersion');
  drop(manifest.metadata.annotations, VOLUME_HOLD);
  const text = 'only its object was saved, so it works only if the storage behind it is still there';
  return hasHoldAnnotation(saved) ? undefined : { text, isLoss: true };
}

/** The token controller deletes one that names a ServiceAccount's old uid, and fills in one that is empty. */
function reissueToken(manifest: Manifest, _: SavedObject, kind: Kind): Caveat | undefined {
  if (!is(kind, 'Secret') || textAt(manifest, 'type') !== 'kubernetes.io/service-account-token') return undefined;
  drop(manifest.metadata.annotations, 'kubernetes.io/service-account.uid');
  drop(manifest, 'data');
  return { text: 'Kubernetes issues it a new token' };
}
