import { expect } from 'chai';
import { configMap, kinds, manifest, namespace, podSpec } from '../support/fixtures.ts';
import { eventually } from '../support/wait.ts';
import { confirmed, heading, say } from './terminal.ts';

const FILE = 'examples/demo/reviews.yaml';
const NAMESPACE = 'review-7';
const CONTENTS = `kubectl get deployments,pods,configmaps,secrets,pvc -n ${NAMESPACE} -o name`;

const labels = { app: 'web' };
const volumes = [{ name: 'uploads', persistentVolumeClaim: { claimName: 'uploads' } }];
const template = { metadata: { labels }, spec: { containers: podSpec.containers, volumes } };
const objects = [
  manifest('apps/v1', 'Deployment', NAMESPACE, 'web', { spec: { selector: { matchLabels: labels }, template } }),
  configMap(NAMESPACE, 'settings', { data: { theme: 'dark' } }),
  manifest('v1', 'Secret', NAMESPACE, 'login', { data: { password: btoa('only-for-the-demo') } }),
];

export const crds = [];

export async function prepare({ api }) {
  await api.create(namespace(NAMESPACE));
  await api.createAll(objects);
}

export async function play({ api, show, expectStatus, names, disks }) {
  const disk = await disks.add(NAMESPACE, 'uploads');
  const volumeFolder = `$(kubectl get pv $(kubectl get pvc uploads -n ${NAMESPACE} -o jsonpath={.spec.volumeName}) -o jsonpath={.spec.hostPath.path})`;
  const bodies = async () =>
    (await Promise.all(objects.map((object) => api.get(object)))).map((found) => found?.spec ?? found?.data);
  const expectPod = () => eventually(async () => expect(await names(kinds.Pod, NAMESPACE)).to.have.length(1));

  heading('4. Deleted too soon');
  say(`Somebody still needs ${NAMESPACE}, and has not marked it to be kept.`);
  await expectPod();
  await show(CONTENTS);
  const before = await bodies();
  say("Its claim has data. Here a volume is a folder, which Kubernetes' provisioner removes when the claim goes.");
  await show(`echo 'three weeks of work' > ${volumeFolder}/notes.txt`);

  say('Its policy has an archive, so a copy is stored and the volume is held before the DELETE. That needs no set-up.');
  await show(`grep -v '#' ${FILE}`);
  await show(`kubesweep rbac -f ${FILE} | kubectl apply -f -`);
  await show(`kubectl apply -f ${FILE}`);
  await expectStatus('reviews', { deleted: 1, matched: 0 });
  await show('kubectl get sweep reviews');
  expect(await api.get(namespace(NAMESPACE))).to.equal(undefined);
  await disk.becomes('Released Retain Held');

  say('It is gone. The archive says when, by which policy and why, and one command brings it back:');
  expect(await show('kubesweep history')).to.match(
    new RegExp(`namespaces/${NAMESPACE} +reviews +7d +older than 1 second`),
  );
  await show(`kubesweep restore ns/${NAMESPACE}`);
  await expectPod();
  await show(CONTENTS);
  expect(await bodies()).to.eql(before);
  expect(await show(`cat ${volumeFolder}/notes.txt`)).to.equal('three weeks of work\n');
  await expectStatus('reviews', { deleted: 1, kept: 1, matched: 1 });
  confirmed(`${NAMESPACE} is back with its Deployment, ConfigMap and Secret as they were, its data, and a new Pod. A keep mark
    now holds it.`);
}
