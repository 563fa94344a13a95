import { manifest } from '../support/fixtures.ts';

const BINDER_TAKES = 150;
const PROVISIONER_TAKES = 400;

/**
 * Volumes with data, the binder and a provisioner. As in Kubernetes, a volume that has once been seen Released with the
 * reclaim policy Delete loses its data, whatever is written to it afterwards.
 */
export class Disks {
  /** By the name of a volume, when its data was destroyed. */
  destroyed = new Map();

  constructor(store, clock) {
    Object.assign(this, { store, clock });
    store.listeners.add(({ object }) => {
      if (object.kind.startsWith('PersistentVolume')) clock.after(BINDER_TAKES, () => this.#bind());
    });
  }

  /** A bound claim, and its volume of the same name. */
  add(namespace, name, { reclaimPolicy = 'Delete', ...more } = {}) {
    const status = { phase: 'Bound' };
    const claim = this.store.create(
      manifest('v1', 'PersistentVolumeClaim', namespace, name, { spec: { volumeName: name }, status, ...more }),
    );
    const spec = {
      claimRef: { namespace, name, uid: claim.metadata.uid },
      csi: { driver: 'example.com', volumeHandle: name },
      persistentVolumeReclaimPolicy: reclaimPolicy,
    };
    return { claim, volume: this.store.create(manifest('v1', 'PersistentVolume', undefined, name, { spec, status })) };
  }

  #bind() {
    const { store, clock } = this;
    for (const volume of store.all().filter(({ kind, status }) => kind === 'PersistentVolume' && status)) {
      const { claimRef, persistentVolumeReclaimPolicy } = volume.spec;
      const claim = store.all().find(({ metadata }) => metadata.uid === claimRef.uid);
      store.patch(volume, { status: { phase: claim ? 'Bound' : 'Released' } });
      if (claim) store.patch(claim, { status: { phase: 'Bound' } });
      if (claim || persistentVolumeReclaimPolicy !== 'Delete' || this.destroyed.has(volume.metadata.name)) continue;
      this.destroyed.set(volume.metadata.name, clock.now);
      clock.after(PROVISIONER_TAKES, () => store.get(volume) && store.delete(store.get(volume)));
    }
  }
}
