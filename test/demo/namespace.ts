import { expect } from 'chai';
import { credentials, startAccountController } from '../support/account-controller.ts';
import { crd, manifest, namespace } from '../support/fixtures.ts';
import { eventually } from '../support/wait.ts';
import { confirmed, heading, say } from './terminal.ts';

const AccountClaim = { apiVersion: 'aws.managed.openshift.io/v1alpha1', kind: 'AccountClaim' };
const finalizers = ['finalizer.aws.managed.openshift.io'];
const FILE = 'examples/demo/previews.yaml';
const KEEP = 'kubesweep.io/keep';

export const crds = [crd(AccountClaim.apiVersion, AccountClaim.kind)];

export async function prepare({ api }) {
  const kept = { annotations: { [KEEP]: 'true' } };
  await api.createAll([namespace('pr-42'), namespace('pr-43', kept), namespace('pr-demo')]);
  for (const ns of ['pr-42', 'pr-43']) {
    await api.create(credentials(ns));
    const body = manifest(AccountClaim.apiVersion, AccountClaim.kind, ns, 'sandbox', { finalizers });
    const claims = `/apis/${AccountClaim.apiVersion}/namespaces/${ns}/accountclaims`;
    await api.request('POST', `${claims}?fieldManager=aws-account-operator`, { body });
  }
}

export async function play(stage) {
  heading('2. The namespace that never ends');
  const controller = startAccountController(stage.api, AccountClaim, { finalizer: finalizers[0], closingTakes: 3000 });
  try {
    await stick(stage);
    await tearDown(stage, controller);
    await force(stage, controller);
  } finally {
    await controller.stop();
  }
}

async function stick({ api, show, expectStatus }) {
  say(`The previews pr-42 and pr-43 each hold an AccountClaim. Its controller is running, and closes the account with
    a Secret of the same namespace. The policy reaches pr-*, except pr-demo, and a keep mark holds pr-43 for now.`);
  await show(`kubesweep rbac -f ${FILE} | kubectl apply -f -`);
  await show(`kubectl apply -f ${FILE}`);
  await expectStatus('previews', { pending: 1, kept: 1, deleted: 0 });
  await show('kubectl get sweep previews');

  say(`The DELETE of pr-42 was accepted, which makes it pending. But Kubernetes deletes all that is inside at once, so
    the controller loses its Secret. After stuckAfter, here 10 seconds, the namespace is stuck:`);
  await eventually(async () => expect(await api.get(credentials('pr-42'))).to.equal(undefined));
  await expectStatus('previews', {
    ...{ stuck: 1, deleted: 0, 'stuckObjects[0].reason': 'Contents' },
    'stuckObjects[0].blockers': [{ ...AccountClaim, namespace: 'pr-42', name: 'sandbox', finalizers }],
  });
  await show('kubectl get secrets,accountclaims -n pr-42');
  await show(`kubectl get sweep previews -o jsonpath='{.status.stuckObjects[0].message}'`);
  say('Anyone can ask the same of any object, with or without the operator:');
  expect(await show('kubesweep why ns/pr-42'))
    .to.include('sandbox')
    .and.include(finalizers[0]);
}

async function tearDown({ api, show, expectStatus }, controller) {
  say('A teardown prevents this. It deletes what has a finalizer first, and the Namespace only when that has gone:');
  await amend(show, 'examples/demo/teardown.patch.yaml');
  await expectStatus('previews', { kept: 1 });
  await show(`kubectl annotate namespace pr-43 ${KEEP}-`);
  await expectStatus('previews', { deleted: 1, stuck: 1, matched: 1, finalizersRemoved: 0 });
  await show('kubectl get namespaces pr-42 pr-43 --ignore-not-found');
  expect(await api.get(namespace('pr-43'))).to.equal(undefined);
  expect(controller.closed).to.eql(['pr-43/sandbox']);
  confirmed('pr-43 has ended with nothing forced, and the controller has closed its account.');
}

async function force({ api, show, expectStatus }, controller) {
  say('For pr-42 that comes too late. A finalizer is removed only if the policy lists it, and only after a wait:');
  await amend(show, 'examples/demo/previews.patch.yaml', '--blocker accountclaims ');
  await expectStatus('previews', { deleted: 2, finalizersRemoved: 1, matched: 0 });
  await show('kubectl get sweep previews');
  expect(await api.get(namespace('pr-42'))).to.equal(undefined);
  expect(controller.closed).not.to.include('pr-42/sandbox');
  expect((await api.get(namespace('pr-demo'))).status.phase).to.equal('Active');
  confirmed('pr-42 has ended, and was counted only then, but its account is left open. pr-demo is untouched.');
}

async function amend(show, file, rbacFlags = '') {
  await show(`grep -v '#' ${file}`);
  await show(`kubectl patch sweep previews --type merge --patch-file ${file}`);
  await show(`kubectl get sweep previews -o yaml | kubesweep rbac -f - ${rbacFlags}| kubectl apply -f -`);
}
