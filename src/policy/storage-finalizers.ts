/** The finalizers that guard a volume or its data, by what they wait for. Most are matched by their domain. */
const GUARDS = [
  ['inUse', /^kubernetes\.io\/pvc?-protection$/],
  ['attributesClass', /^kubernetes\.io\/vac-protection$/],
  ['inTreeVolume', /^kubernetes\.io\/pv-controller$/],
  ['csiVolume', /^external-provisioner\.volume\.kubernetes\.io\//],
  // The rest of the name is the driver's.
  ['attachment', /^external-attacher\//],
  ['provisioningSource', /^provisioner\.storage\.kubernetes\.io\//],
  ['snapshotSource', /^snapshot\.storage\.kubernetes\.io\/.*-as-source-protection$/],
  // OpenShift serves group snapshots under a domain of its own.
  ['snapshot', /^(snapshot\.storage\.kubernetes|groupsnapshot\.storage\.(kubernetes|openshift))\.io\//],
  // Each populator chooses its own domain.
  ['populator', /\/populate-target-protection$/],
  ['replication', /^replication\.storage\.openshift\.io(\/|$)/],
] as const;

export type VolumeGuard = (typeof GUARDS)[number][0];

export function volumeGuardOf(finalizer: string): VolumeGuard | undefined {
  return GUARDS.find(([, pattern]) => pattern.test(finalizer))?.[0];
}

/** Removing such a finalizer leaks storage or pulls it from under its user, so no policy does. */
export function guardsVolume(name: string): boolean {
  return volumeGuardOf(name) !== undefined;
}
