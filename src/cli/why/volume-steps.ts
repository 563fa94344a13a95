import type { VolumeGuard } from '../../policy/storage-finalizers.ts';

/** Where to look when a volume's guard stays, and what removing it would cost. */
const ADVICE: Record<VolumeGuard, { readonly look: string; readonly loss: string }> = {
  inUse: {
    look: 'Delete the Pod or claim that uses it, once the data is not needed.',
    loss: 'the volume could be deleted while it is in use',
  },
  attributesClass: {
    look: 'Move the claims and volumes that name this class to another. If none does, read the log of kube-controller-manager.',
    loss: 'volumes would name a class that is gone',
  },
  inTreeVolume: {
    look: "Read the volume's events and the log of kube-controller-manager, which deletes the disk once the claim has gone.",
    loss: 'the disk would stay behind',
  },
  csiVolume: {
    look: "Read the volume's events and the log of its driver's csi-provisioner, which deletes the disk once the claim has gone and the disk is detached.",
    loss: 'the disk would stay behind',
  },
  attachment: {
    look: "Read status.detachError of the VolumeAttachment, and the log of its driver's csi-attacher.",
    loss: 'the disk would stay attached to its node',
  },
  provisioningSource: {
    look: "A claim is being filled from it. Wait for that Pending claim or delete it, and read the log of its driver's csi-provisioner.",
    loss: 'the copy could lose its source halfway',
  },
  snapshotSource: {
    look: 'A snapshot or a claim is being made from it. Wait for that or delete it, and read the log of snapshot-controller.',
    loss: 'the copy could lose its source halfway',
  },
  snapshot: {
    look: "Read the logs of snapshot-controller and of the driver's csi-snapshotter. A member of a group goes only with its VolumeGroupSnapshot.",
    loss: 'the snapshot would stay behind in the storage system',
  },
  populator: {
    look: "Read the log of the volume populator for the claim's dataSourceRef.",
    loss: "the populator's Pod, its temporary claim and that claim's disk would stay behind",
  },
  replication: {
    look: 'Delete the VolumeReplication or VolumeGroupReplication, and read the log of the csi-addons controller.',
    loss: 'the volume would go on being mirrored, and its replica would stay behind',
  },
};

export function volumeStep(guard: VolumeGuard, finalizer: string): string {
  const { look, loss } = ADVICE[guard];
  return `${look} Leave ${finalizer} in place, as every policy does: without it, ${loss}.`;
}
