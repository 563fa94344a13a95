import { expect } from 'chai';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { configMap, freeze, kinds, manifest, pod, policy, teamPolicy } from '../support/fixtures.ts';
import { IMAGE, useClone } from '../support/install/clone.ts';
import { expectRestores, leaveRecord, restoreCommand } from '../support/install/records.ts';
import { BUDGET, expectOneEvictedAtATime } from '../support/install/replicas.ts';
import { useShop } from '../support/install/shop.ts';
import { channelSecret } from '../support/messages.ts';
import { podMounting, UNUSED } from '../support/uses.ts';
import { eventually } from '../support/wait.ts';
import { workloads } from '../support/workloads.ts';

const DAY = 86_400;
const HOME = 'kubesweep-system';
const channelIn = (namespace) => channelSecret({ type: 'webhook', url: 'http://127.0.0.1/unused' }, { namespace });

/* One story, in which a test goes on from where the one before it ended. */
describe('the install guide, with kustomize', () => {
  const clone = useClone();
  const shop = useShop(clone);
  const { shell, follow, names, policyNames, statusOf, operatorRoles } = clone;
  const readiness = async (name) => (await statusOf(name)).conditions.find(({ type }) => type === 'Ready');
  let plane, kubelet;
  before(() => ({ plane, kubelet } = clone));

  it('starts the image that was pushed, in a namespace that admits only restricted Pods', async () => {
    await follow('Build the image');
    await follow('With kustomize');
    const [{ spec }] = await plane.api.list({ ...kinds.Pod, namespace: HOME });
    const [{ image, securityContext }] = spec.containers;
    expect(image).to.include(`${IMAGE}:`);
    expect(readFileSync(join(clone.path, 'docker.log'), 'utf8')).to.include(`--tag ${image} --push .`);
    expect(securityContext.readOnlyRootFilesystem).to.equal(true);
    const refusal = await plane.api.create(pod(HOME, 'lax')).catch((error) => error);
    expect(refusal.message).to.include('violates PodSecurity "restricted:latest"');
  });

  it('gives the operator nothing beyond sweeping Jobs and Pods, reading workloads, and its own needs', async () => {
    const { token } = await plane.serviceAccount(HOME, 'kubesweep');
    const { body } = await plane.api.request('POST', '/apis/authorization.k8s.io/v1/selfsubjectrulesreviews', {
      body: { spec: { namespace: 'scratch' } },
      headers: { authorization: `Bearer ${token}` },
    });
    const rights = body.status.resourceRules.map(({ resources, verbs }) => `${resources}: ${verbs}`);
    expect(rights.filter((right) => !right.startsWith('selfsubject'))).to.have.members([
      'cleanuppolicies,cleanupfreezes: get,list,watch',
      'cleanupfreezes: get,list,watch',
      'cleanuppolicies/status: update',
      'namespacedcleanuppolicies: list',
      'namespaces: get,list,watch',
      'events: create',
      'jobs: list,watch,delete',
      'pods: list,watch,delete',
      'pods,replicationcontrollers,persistentvolumeclaims,persistentvolumes: list,watch',
      'daemonsets,deployments,replicasets,statefulsets: list,watch',
      'cronjobs,jobs: list,watch',
    ]);
  });

  const codeFor = async ({ token }, method, path, body) =>
    (await plane.api.request(method, path, { body, headers: { authorization: `Bearer ${token}` } })).status;

  it('lets the operator read the Secrets of its own namespace, and no others', async () => {
    const [own, other] = await Promise.all([HOME, 'default'].map((ns) => plane.api.create(channelIn(ns))));
    const pathOf = ({ metadata }) => `/api/v1/namespaces/${metadata.namespace}/secrets/${metadata.name}`;
    const account = await plane.serviceAccount(HOME, 'kubesweep');
    expect(await codeFor(account, 'GET', pathOf(own))).to.equal(200);
    expect(await codeFor(account, 'GET', `/api/v1/namespaces/${HOME}/secrets`)).to.equal(200);
    for (const path of [pathOf(other), '/api/v1/namespaces/default/secrets', '/api/v1/secrets']) {
      expect(await codeFor(account, 'GET', path), path).to.equal(403);
    }
  });

  it('lets anybody read freezes, and neither them nor the operator make or lift one', async () => {
    const path = '/apis/kubesweep.io/v1/cleanupfreezes';
    await plane.api.create(freeze('audit', { reason: 'an audit', namespaces: ['books'] }));
    for (const account of [await plane.user('anybody'), await plane.serviceAccount(HOME, 'kubesweep')]) {
      expect(await codeFor(account, 'GET', path)).to.equal(200);
      expect(await codeFor(account, 'POST', path, freeze('mine', { reason: 'a whim' }))).to.equal(403);
      expect(await codeFor(account, 'DELETE', `${path}/audit`)).to.equal(403);
    }
  });

  it('previews the first policy, and then deletes only the Job that has expired', async () => {
    const { endedJob } = workloads(plane);
    await endedJob('scratch', 'old', 'Complete', 8 * DAY);
    await endedJob('scratch', 'recent', 'Complete', 6 * DAY);
    expect(await follow('Apply a first policy')).to.match(/finished-jobs +True +DryRun/);
    await eventually(async () => expect(await statusOf('finished-jobs')).to.include({ due: 1, waiting: 1 }));
    await follow('Let it delete');
    await eventually(async () => expect(await statusOf('finished-jobs')).to.include({ deleted: 1, matched: 1 }));
    expect(await names(kinds.Job, 'scratch')).to.eql(['recent']);
  });

  it('sweeps Pods with the shipped rights', async () => {
    await plane.api.createAll([pod('scratch', 'tmp-1'), pod('scratch', 'web')]);
    const spec = { targets: [kinds.Pod], namespaces: ['scratch'], names: ['tmp-*'], ttl: '0s' };
    await plane.api.create(policy('pods', spec));
    await eventually(async () => expect((await names(kinds.Pod, 'scratch')).join()).to.match(/^recent-\w+,web$/));
  });

  it('heals a policy once it is granted what it lacked, and leaves Secrets closed', async () => {
    const expired = { annotations: { 'kubesweep.io/ttl': '1s' } };
    await plane.api.createAll([
      configMap('scratch', 'expired', expired),
      manifest('v1', 'Secret', 'scratch', 'expired', expired),
    ]);
    const lacking = { 'scratch-config': kinds.ConfigMap, secrets: { apiVersion: 'v1', kind: 'Secret' } };
    for (const [name, kind] of Object.entries(lacking)) {
      await plane.api.create(policy(name, { targets: [kind], namespaces: ['scratch'], trustMarks: ['kubesweep'] }));
      await eventually(async () => expect(await readiness(name)).to.include({ reason: 'Forbidden' }));
    }

    await follow('Grant more rights');
    await eventually(async () => expect(await names(kinds.ConfigMap, 'scratch')).to.eql(['kube-root-ca.crt']));
    expect(await readiness('secrets')).to.include({ reason: 'Forbidden' });
    expect(await names(lacking.secrets, 'scratch')).to.eql(['expired']);
    expect(kubelet.started).to.have.length(1);
  });

  it("cannot see what is in use with the shipped rights, and can after the command in the policy's status", async () => {
    await plane.api.createAll([
      podMounting('default', 'used'),
      configMap('default', 'used'),
      configMap('default', 'junk'),
    ]);
    const unused = policy('unused', { ...UNUSED, targets: [kinds.ConfigMap], namespaces: ['default'] });
    writeFileSync(join(clone.path, 'unused.json'), JSON.stringify(unused));
    await shell('kubectl apply -f unused.json');
    const { message } = await eventually(async () => {
      expect(await statusOf('unused')).to.nested.include({ 'keptBy.Unreadable': 1 });
      const ready = await readiness('unused');
      expect(ready).to.include({ reason: 'Forbidden' });
      return ready;
    });
    const grant = /kubesweep rbac .*? -f -/.exec(message)[0].replace('POLICY_FILE', 'unused.json');
    await shell(grant);
    await eventually(async () => expect(await statusOf('unused')).to.nested.include({ deleted: 1, 'keptBy.InUse': 1 }));
    expect(await names(kinds.ConfigMap, 'default')).to.have.members(['kube-root-ca.crt', 'used']);
    await shell(`${grant.replace('apply', 'delete')}; kubectl delete -f unused.json`);
  });

  it('changes nothing when it is applied again', async () => {
    expect(await shell('kubectl diff -k deploy')).to.equal('');
    await follow('Upgrade with kustomize');
    expect(await plane.api.list({ apiVersion: 'apps/v1', kind: 'ReplicaSet', namespace: HOME })).to.have.length(1);
  });

  it('lets a drain take one of two replicas at a time, and has no budget with one', async () => {
    expect(await plane.api.get(BUDGET)).to.equal(undefined);
    await follow('Replicas with kustomize');
    await expectOneEvictedAtATime(clone);
  });

  it('takes tenants out of an overlay that has another component, and leaves that one', async () => {
    const rendered = () => shell('kubectl kustomize deploy');
    await follow('Tenants with kustomize');
    expect(await rendered()).to.include('--tenants');
    await follow('No tenants with kustomize');
    expect(await rendered())
      .to.include('PodDisruptionBudget')
      .and.not.include('tenants');
    // The budget stays behind, for the uninstall to find.
    await shell("sed -i.bak 's|../config/replicas, ||' deploy/kustomization.yaml; kubectl apply -k deploy");
  });

  it('lets the operator impersonate nobody, and no team write a policy, unless tenants are on', async () => {
    await shop.expectOff();
    await follow('Tenants with kustomize');
    await shop.expectOn();
    await follow('No tenants with kustomize');
    await shop.expectOff();
  });

  it('serves a team that follows its own guide, once tenants are on', async () => {
    await follow('Tenants with kustomize');
    await shop.expectOn();
    await shop.expectServed();
  });

  it("lets the operator impersonate no name but the tenant's", shop.expectOneNameImpersonated);

  it('lets admin and edit write a policy but not its status, and view do nothing', shop.expectRightsByRole);

  it('leaves policies, freezes, channels and records when it is uninstalled, and nothing once the rest is removed', async () => {
    const saved = await leaveRecord(clone, 'saved');
    await follow('Uninstall with kustomize');
    await eventually(() => expect(kubelet.running.size).to.equal(0));
    const left = await shell(
      `kubectl -n ${HOME} get all,poddisruptionbudgets,serviceaccounts,roles,rolebindings -o name`,
    );
    expect(left).to.not.include('kubesweep');
    await expectRestores(clone, saved);
    expect(await policyNames()).to.have.members(['finished-jobs', 'pods', 'scratch-config', 'secrets']);
    expect(await names(teamPolicy(), 'shop')).to.eql(['finished-jobs']);
    expect(await names(freeze('any'))).to.eql(['audit']);
    expect(await plane.api.get(channelIn(HOME))).to.be.an('object');
    expect(await operatorRoles()).to.eql(['kubesweep:policy:scratch-config']);
    await shop.expectClosedToTeam();
    await follow('Remove the rest');
    expect(await operatorRoles()).to.eql([]);
    expect(await plane.api.get(channelIn(HOME))).to.equal(undefined);
    expect(await clone.attempt(restoreCommand(saved))).to.include({ code: 1 });
    expect(await shell('kubectl get crds -o name')).to.equal('');
    expect(await names(kinds.Job, 'scratch')).to.eql(['recent']);
  });
});
