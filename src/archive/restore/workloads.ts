import { at } from '../../api/json.ts';
import { builtInKind, groupOf, isBuiltIn, isCustom, type Kind, type Named } from '../../api/kind.ts';
import type { KubeObject } from '../../api/object.ts';
import type { Reference } from '../../graph/uses/reference.ts';
import { CLAIM } from '../../api/volume.ts';
import { refersTo } from '../../graph/uses/reference.ts';
import { referencesIn } from '../../graph/uses/references.ts';
import type { SavedObject } from '../reader.ts';
import { IDLE_JOB, type Manifest } from './manifest.ts';

/** On a workload that came back stopped. It lets a second run start it. */
export const STOPPED = 'kubesweep.io/stopped';

/** By kind, the part of a spec under which no Pod is made. */
const STOPS: Readonly<Record<string, Readonly<Record<string, unknown>>>> = {
  Deployment: { replicas: 0 },
  ReplicaSet: { replicas: 0 },
  ReplicationController: { replicas: 0 },
  StatefulSet: { replicas: 0 },
  CronJob: { suspend: true },
  Job: IDLE_JOB,
};

/** Nothing for a kind that cannot be made without running: a Pod, a DaemonSet or a custom resource. */
export function stopFor(kind: Kind): Readonly<Record<string, unknown>> | undefined {
  return isBuiltIn(kind) ? STOPS[kind.kind] : undefined;
}

/** The patch that starts a stopped workload, as this manifest has it. */
export function startFor(kind: Kind, { spec }: Manifest) {
  const fields = Object.keys(stopFor(kind) ?? {}).map((field) => [field, at(spec, field) ?? null] as const);
  return { metadata: { annotations: { [STOPPED]: null } }, spec: Object.fromEntries(fields) };
}

/** The claims that a workload mounts. A custom resource may hold a template of a Pod too. */
export function claimsMountedBy(saved: SavedObject): Reference[] {
  const kind = { group: groupOf(saved.apiVersion), kind: saved.kind };
  if (!isCustom(kind) && !(Object.hasOwn(STOPS, kind.kind) || ['Pod', 'DaemonSet'].includes(kind.kind))) return [];
  return referencesIn(builtInKind('StatefulSet'), saved).filter(
    ({ to, field }) => to === CLAIM.kind && !field.startsWith('metadata.'),
  );
}

export function mounts(references: readonly Reference[], { namespace, name }: Named): boolean {
  return references.some((reference) => refersTo(reference, { kind: CLAIM.kind, namespace, name, labels: undefined }));
}

/** The claims whose data has not come back. A database that starts on an empty volume would pass for restored. */
export class MissingData {
  /** A file of the record is lost, so a claim that has not come back may have been in it. */
  isIncomplete = false;
  readonly #claims = new Map<string, Named>();
  readonly #back: Named[] = [];
  /** By the old uid of an owner, the claim that its controller would start something on. */
  readonly #owners = new Map<string, Named>();

  get isAny(): boolean {
    return this.#claims.size > 0 || this.isIncomplete;
  }

  note({ namespace, name }: Named, lacksData: boolean): void {
    const [key, claim] = [`${namespace ?? ''}/${name}`, { namespace, name }];
    if (lacksData) this.#claims.set(key, claim);
    else {
      this.#claims.delete(key);
      this.#back.push(claim);
    }
  }

  /** Its owners come back after it. */
  holdBackOwnersOf({ metadata }: KubeObject, claim: Named): void {
    for (const { uid } of metadata.ownerReferences ?? []) this.#owners.set(uid, claim);
  }

  /** A claim without its data that this object would put to use. */
  neededBy(saved: SavedObject, kind: Kind): Named | undefined {
    if (!this.isAny) return undefined;
    const references = claimsMountedBy(saved);
    const mounted = [...this.#claims.values()].find((claim) => mounts(references, claim));
    const isUnseen = (reference: Reference) => !this.#back.some((claim) => mounts([reference], claim));
    const unseen = this.isIncomplete ? references.find(isUnseen) : undefined;
    return mounted ?? unseen ?? (isCustom(kind) ? this.#owners.get(saved.metadata.uid ?? '') : undefined);
  }
}
