import { textAt } from '../../api/json.ts';
import { is } from '../../api/kind.ts';
import type { KubeObject } from '../../api/object.ts';
import { parseQuantity } from '../../api/quantity.ts';
import type { Item } from '../../policy/evaluate/summary.ts';
import type { Catalog } from '../../kube/discovery.ts';
import type { Consumer } from '../listing.ts';

/** How many bytes each claim and volume holds, and the claims of each namespace together. */
export class Storage {
  readonly #byUid = new Map<string | undefined, number>();
  readonly #byNamespace = new Map<string | undefined, number>();

  consumers({ preferred }: Catalog, namespace: string | undefined): Consumer[] {
    const put = (object: KubeObject) => {
      const { uid, namespace: home } = object.metadata;
      this.#byUid.set(uid, sizeOf(object));
      this.#byNamespace.set(home, (this.#byNamespace.get(home) ?? 0) + sizeOf(object));
    };
    return preferred
      .filter((kind) => is(kind, 'PersistentVolumeClaim') || (is(kind, 'PersistentVolume') && namespace === undefined))
      .map((kind) => ({ kind, whole: true, namespace, begin: () => ({ put }) }));
  }

  heldBy({ kind, summary }: Item): number {
    return (is(kind, 'Namespace') ? this.#byNamespace.get(summary.name) : this.#byUid.get(summary.uid)) ?? 0;
  }
}

/** A claim that is not bound counts with what it asks for, as it does in a quota. */
function sizeOf(object: KubeObject): number {
  const size =
    textAt(object, 'status', 'capacity', 'storage') ??
    textAt(object, 'spec', 'capacity', 'storage') ??
    textAt(object, 'spec', 'resources', 'requests', 'storage');
  return parseQuantity(size ?? '') ?? 0;
}
