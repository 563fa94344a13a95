import { groupOf, is, objectName } from '../../api/kind.ts';
import type { KubeObject, OwnerReference } from '../../api/object.ts';
import type { Client } from '../../kube/client.ts';
import type { Catalog } from '../../kube/discovery.ts';
import { unlessForbidden } from '../../kube/errors.ts';
import { get } from '../../kube/list.ts';
import type { Caveat } from './manifest.ts';

export interface Resolved {
  readonly references: OwnerReference[];
  /** An owner is still to be restored. */
  readonly isWaiting: boolean;
  readonly caveats: Caveat[];
}

/** Points owner references at the uids that their owners have now. The garbage collector deletes what has a dead one. */
export class Owners {
  /** By old uid. Nothing for one that has gone. */
  readonly #uids = new Map<string, Promise<string | undefined>>();
  readonly #awaited = new Set<string>();

  constructor(
    private readonly client: Client,
    private readonly catalog: Catalog,
  ) {}

  expect(oldUid: string): void {
    this.#awaited.add(oldUid);
  }

  arrived(oldUid: string, uid: string | undefined): void {
    this.#awaited.delete(oldUid);
    this.#uids.set(oldUid, Promise.resolve(uid));
  }

  async resolve({ metadata }: KubeObject): Promise<Resolved> {
    const { ownerReferences = [], namespace } = metadata;
    const known = ownerReferences.filter(({ uid }) => !this.#awaited.has(uid));
    const resolved: Resolved = { references: [], isWaiting: known.length < ownerReferences.length, caveats: [] };
    for (const reference of known) {
      const finding = this.#uids.get(reference.uid) ?? this.find(reference, namespace);
      this.#uids.set(reference.uid, finding);
      const uid = await finding;
      const owner = objectName({ kind: reference.kind ?? '' }, { name: reference.name ?? '' });
      if (uid) resolved.references.push({ ...reference, uid });
      else resolved.caveats.push({ text: `its owner ${owner} was not found, so that reference is left out` });
    }
    return resolved;
  }

  /** The uid of the object that has this name now, unless it is terminating. */
  async find({ apiVersion = '', kind: name = '', ...owner }: Partial<OwnerReference>, namespace: string | undefined) {
    const kind = this.catalog.preferred.find((served) => is(served, name, groupOf(apiVersion)));
    if (!kind || !owner.name) return undefined;
    const address = { name: owner.name, namespace: kind.namespaced ? namespace : undefined };
    const found: KubeObject | undefined = await get(this.client, kind, address).catch(unlessForbidden);
    return found?.metadata.deletionTimestamp ? undefined : found?.metadata.uid;
  }
}
