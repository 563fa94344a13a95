import { expect } from 'chai';
import { existsSync } from 'node:fs';
import { kinds, manifest, namespace } from '../support/fixtures.ts';
import { claimSpec, mounting, podsIn, running } from '../support/node/pods.ts';
import { useNode } from '../support/node/suite.ts';
import { together } from '../support/together.ts';
import { eventually } from '../support/wait.ts';

describe('the data that a Pod has written', () => {
  const node = useNode();
  const it = together();

  /** A StatefulSet whose Pod has written to its claim, in a Namespace that a policy has then deleted. */
  async function deletedDatabase(keepFor, inPod = {}) {
    const ns = await node.newNamespace('preview');
    const labels = { app: 'db' };
    const spec = running('sleep inf', { volumeMounts: mounting().volumeMounts, ...inPod });
    const volumeClaimTemplates = [{ metadata: { name: 'data' }, spec: claimSpec }];
    const set = { selector: { matchLabels: labels }, template: { metadata: { labels }, spec }, volumeClaimTemplates };
    await node.api.create(manifest('apps/v1', 'StatefulSet', ns, 'db', { spec: set }));
    const [writer] = await podsIn(node, ns);
    await node.exec(writer, 'sh', '-c', `echo ${ns} > /data/orders`);
    const { volumeName } = (await node.api.get(manifest('v1', 'PersistentVolumeClaim', ns, 'data-db-0'))).spec;
    const volume = await node.api.get(manifest('v1', 'PersistentVolume', undefined, volumeName));

    await node.enforce(ns, { targets: [kinds.Namespace], namespaces: [ns], ttl: '0s', archive: { keepFor } });
    await node.expectStatus(ns, { deleted: 1 });
    expect(await node.api.get(namespace(ns))).to.equal(undefined);
    return { ns, writer, volume, folder: node.folderOf(volume) };
  }

  it('is read by the new Pod after a restore, which an ephemeral volume does not hold up', async () => {
    const volumes = [{ name: 'scratch', ephemeral: { volumeClaimTemplate: { spec: claimSpec } } }];
    const { ns, writer, volume } = await deletedDatabase('1h', { volumes });
    const { code, stdout, stderr } = await node.kubesweep(['restore', `ns/${ns}`]);
    expect(code, stdout + stderr).to.equal(0);

    const [reader] = await podsIn(node, ns);
    expect(reader.metadata.uid).not.to.equal(writer.metadata.uid);
    expect(await node.exec(reader, 'cat', '/data/orders')).to.equal(`${ns}\n`);
    expect((await node.api.get(volume)).spec.persistentVolumeReclaimPolicy).to.equal('Delete');
  });

  it('outlasts its Namespace, and goes with its folder when the hold runs out', async () => {
    const { volume, folder } = await deletedDatabase('15s');
    expect(existsSync(`${folder}/orders`)).to.equal(true);
    await eventually(async () => expect(await node.api.get(volume)).to.equal(undefined));
    expect(existsSync(folder)).to.equal(false);
  });
});
