import { textAt } from '../../api/json.ts';
import { is } from '../../api/kind.ts';
import type { KubeObject } from '../../api/object.ts';
import { parseQuantity } from '../../api/quantity.ts';
import type { Item } from '../../policy/evaluate/summary.ts';
import type { Catalog } from '../../kube/discovery.ts';
import type { Consumer } from '../listing.ts';
import { hasHoldAnnotation } from '../../api/volume-hold.ts';
import { isClaim, isVolume, volumeOf, type Volume } from '../../api/volume.ts';

/** How many bytes each claim and volume has, and the claims of each namespace together. */
export class Storage {
  readonly #held = new Map<string, Volume>();
  readonly #byUid = new Map<string | undefined, number>();
  readonly #byNamespace = new Map<string | undefined, number>();

  /** The volumes that carry a hold. Those that end first come first. */
  get held(): Volume[] {
    return [...this.#held.values()].sort((a, b) => (a.hold?.until ?? 0) - (b.hold?.until ?? 0));
  }

  consumers({ preferred }: Catalog, namespace: string | undefined): Consumer[] {
    const put = (object: KubeObject) => {
      const { uid, namespace: home } = object.metadata;
      if (home === undefined && hasHoldAnnotation(object)) this.#held.set(object.metadata.name, volumeOf(object));
      this.#byUid.set(uid, sizeOf(object));
      this.#byNamespace.set(home, (this.#byNamespace.get(home) ?? 0) + sizeOf(object));
    };
    return preferred
      .filter((kind) => isClaim(kind) || isVolume(kind))
      .map((kind) => ({
        kind,
        whole: true,
        namespace: kind.namespaced ? namespace : undefined,
        begin: () => ({ put }),
      }));
  }

  bytesOf({ kind, summary }: Item): number {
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
