import { manifest } from './fixtures.ts';

/** A claim of 1Gi, and the volume that is bound to it. Returns the volume. */
export async function boundClaim(api, ns, name, { reclaim = 'Delete', onVolume, onClaim } = {}) {
  const accessModes = ['ReadWriteOnce'];
  const spec = { accessModes, resources: { requests: { storage: '1Gi' } }, volumeName: `${ns}-${name}` };
  const { metadata } = await api.create(manifest('v1', 'PersistentVolumeClaim', ns, name, { spec, ...onClaim }));
  return api.create(
    manifest('v1', 'PersistentVolume', undefined, spec.volumeName, {
      ...onVolume,
      spec: {
        ...{ accessModes, capacity: { storage: '1Gi' }, hostPath: { path: `/tmp/${spec.volumeName}` } },
        persistentVolumeReclaimPolicy: reclaim,
        claimRef: { namespace: ns, name, uid: metadata.uid },
      },
    }),
  );
}
