import { expect } from 'chai';
import { guardsVolume, volumeGuardOf } from '../../src/policy/storage-finalizers.ts';

const GUARDS = {
  'kubernetes.io/pvc-protection': 'inUse',
  'kubernetes.io/pv-protection': 'inUse',
  'kubernetes.io/vac-protection': 'attributesClass',
  'kubernetes.io/pv-controller': 'inTreeVolume',
  'external-provisioner.volume.kubernetes.io/finalizer': 'csiVolume',
  'external-attacher/ebs-csi-aws-com': 'attachment',
  'external-attacher/pd-csi-storage-gke-io': 'attachment',
  'provisioner.storage.kubernetes.io/cloning-protection': 'provisioningSource',
  'provisioner.storage.kubernetes.io/volumesnapshot-as-source-protection': 'provisioningSource',
  'snapshot.storage.kubernetes.io/pvc-as-source-protection': 'snapshotSource',
  'snapshot.storage.kubernetes.io/volumesnapshot-as-source-protection': 'snapshotSource',
  'snapshot.storage.kubernetes.io/volumesnapshot-bound-protection': 'snapshot',
  'snapshot.storage.kubernetes.io/volumesnapshot-in-group-protection': 'snapshot',
  'snapshot.storage.kubernetes.io/volumesnapshotcontent-bound-protection': 'snapshot',
  'groupsnapshot.storage.kubernetes.io/volumegroupsnapshot-bound-protection': 'snapshot',
  'groupsnapshot.storage.kubernetes.io/volumegroupsnapshotcontent-bound-protection': 'snapshot',
  'groupsnapshot.storage.openshift.io/volumegroupsnapshot-bound-protection': 'snapshot',
  'gkevolumepopulator/populate-target-protection': 'populator',
  'openebs.io/populate-target-protection': 'populator',
  'replication.storage.openshift.io': 'replication',
  'replication.storage.openshift.io/pvc-protection': 'replication',
  'replication.storage.openshift.io/vgr-protection': 'replication',
};

describe('finalizers that guard a volume', () => {
  it('are those of Kubernetes and of its storage sidecars, whatever the driver', () => {
    for (const [name, guard] of Object.entries(GUARDS)) {
      expect([guardsVolume(name), volumeGuardOf(name)], name).to.eql([true, guard]);
    }
  });

  it('do not include others that look like them', () => {
    const others = [
      'kubernetes',
      'foregroundDeletion',
      'batch.kubernetes.io/job-tracking',
      'service.kubernetes.io/load-balancer-cleanup',
      'resource.kubernetes.io/delete-protection',
      'example.com/pv-controller',
      'example.com/external-attacher',
      'external-attacher.example.com/finalizer',
      'snapshot.example.com/finalizer',
    ];
    expect(others.filter(guardsVolume)).to.eql([]);
  });
});
