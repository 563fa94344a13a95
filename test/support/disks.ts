import { expect } from 'chai';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { controllers } from './components.ts';
import { manifest } from './fixtures.ts';
import { claim } from './uses.ts';
import { eventually } from './wait.ts';

export const HOLD = 'kubesweep.io/volume-hold';

/** Options for a cluster in which a volume is a folder, which reclaiming really removes. */
export const WITH_DISKS = {
  controllerManagerFlags: [
    `--controllers=${controllers},persistentvolume-binder,statefulset`,
    '--enable-hostpath-provisioner',
  ],
};

export const storageClass = (name, reclaimPolicy) => ({
  ...manifest('storage.k8s.io/v1', 'StorageClass', undefined, name),
  provisioner: 'kubernetes.io/host-path',
  reclaimPolicy,
});

/** Makes claims whose volumes have data in them. The classes are `disks` and `retained-disks`. */
export async function provideDisks(api) {
  const folders = [];
  await api.createAll([storageClass('disks', 'Delete'), storageClass('retained-disks', 'Retain')]);

  /** Writes to the volume of a claim, once that is bound. */
  async function diskOf(ref) {
    const bound = await eventually(async () => {
      const found = await api.get(ref);
      expect(found?.status.phase).to.equal('Bound');
      return found;
    });
    const volumeRef = manifest('v1', 'PersistentVolume', undefined, bound.spec.volumeName);
    const folder = (await api.get(volumeRef)).spec.hostPath.path;
    folders.push(folder);
    writeFileSync(join(folder, 'data'), bound.metadata.uid);
    const hasData = () =>
      existsSync(join(folder, 'data')) && readFileSync(join(folder, 'data'), 'utf8') === bound.metadata.uid;

    /** Its phase, its reclaim policy and the phase of its hold, as far as it has them. */
    async function state() {
      const { metadata, spec, status } = (await api.get(volumeRef)) ?? {};
      const hold = JSON.parse(metadata?.annotations?.[HOLD] ?? '{}');
      return [status?.phase ?? 'Gone', spec?.persistentVolumeReclaimPolicy, hold.phase].filter(Boolean).join(' ');
    }
    return {
      ...{ claim: bound, volume: volumeRef, name: volumeRef.metadata.name, folder, hasData, state },
      hold: async () => JSON.parse((await api.get(volumeRef)).metadata.annotations[HOLD]),
      becomes: (wanted) => eventually(async () => expect(await state()).to.equal(wanted)),
    };
  }

  return {
    diskOf,
    add: async (ns, name, { spec, ...more } = {}) =>
      diskOf(await api.create(claim(ns, name, { ...more, spec: { storageClassName: 'disks', ...spec } }))),
    remove: () => folders.forEach((folder) => rmSync(folder, { recursive: true, force: true })),
  };
}

/** Gives a mocha suite those, once it has its cluster. */
export function useDisks(cluster) {
  const disks = {};
  before(async () => Object.assign(disks, await provideDisks(cluster.api)));
  after(() => disks.remove?.());
  return disks;
}
