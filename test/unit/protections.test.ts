import { expect } from 'chai';
import { keepMarkOf } from '../../src/policy/evaluate/marks.ts';
import { builtInKind } from '../../src/api/kind.ts';
import { storeWith, stored, timeAt } from '../support/store.ts';

const KEEP = { 'kubesweep.io/keep': 'true' };
const FLUX = { 'kustomize.toolkit.fluxcd.io/name': 'apps' };
const OWNER = [{ uid: 'owner', controller: true }];

function stateOf(object, spec, options) {
  const { setNamespace, observe, stateOf } = storeWith({ ttl: '0s', ...spec }, options);
  if (object.metadata.namespace) setNamespace(object.metadata.namespace);
  observe(object);
  return stateOf(object);
}

describe('protections', () => {
  it('give the first reason that fits, from terminating down to due', () => {
    const spec = { keepLast: { count: 1 } };
    const options = { kind: builtInKind('ConfigMap'), byWildcard: true };
    const object = stored('kube-root-ca.crt', {
      deletionTimestamp: timeAt(0),
      annotations: { ...KEEP, 'kubesweep.io/ttl': '1M', 'janitor/ttl': '1h' },
      labels: FLUX,
      ownerReferences: OWNER,
    });
    const { metadata } = object;
    for (const [state, peel] of [
      ['pending', () => delete metadata.deletionTimestamp],
      ['Unreadable', () => delete metadata.annotations['kubesweep.io/ttl']],
      ['waiting', () => delete metadata.annotations['janitor/ttl']],
      ['Protected', () => (metadata.name = 'settings')],
      ['KeepMark', () => delete metadata.annotations],
      ['GitOpsManaged', () => delete metadata.labels],
      ['Owned', () => delete metadata.ownerReferences],
      ['KeepLast', () => delete spec.keepLast],
    ]) {
      expect(stateOf(object, spec, options)).to.equal(state);
      peel();
    }
    expect(stateOf(object, spec, options)).to.equal('due');
  });

  for (const [kind, namespace, name, state] of [
    ['Namespace', undefined, 'default', 'Protected'],
    ['Namespace', undefined, 'kube-system', 'Protected'],
    ['Namespace', undefined, 'kubesweep-system', 'Protected'],
    ['Namespace', undefined, 'vault', 'Protected'],
    ['Namespace', undefined, 'kube-other', 'due'],
    ['ServiceAccount', 'ci', 'default', 'Protected'],
    ['Secret', 'ci', 'default', 'due'],
    ['Service', 'default', 'kubernetes', 'Protected'],
    ['Service', 'ci', 'kubernetes', 'due'],
    ['CustomResourceDefinition', undefined, 'cleanuppolicies.kubesweep.io', 'Protected'],
    ['CustomResourceDefinition', undefined, 'cleanuppolicies.kyverno.io', 'due'],
  ]) {
    it(`leave the ${kind} ${[namespace, name].filter(Boolean).join('/')} ${state}, when it is named exactly`, () => {
      const reach = {
        names: [name],
        namespaces: kind === 'CustomResourceDefinition' ? undefined : [namespace ?? name],
      };
      expect(stateOf(stored(name, { namespace }), reach, { kind: builtInKind(kind) })).to.equal(state);
    });
  }

  it('let only its exact name reach into a protected namespace', () => {
    const object = stored('w', { namespace: 'kube-system' });
    for (const glob of ['*', 'kube-*', 'kube-syste?']) {
      expect(stateOf(object, { namespaces: [glob] })).to.equal(undefined);
    }
    expect(stateOf(object, { namespaces: ['kube-system', '!kube-*'] })).to.equal(undefined);
    expect(stateOf(object, { namespaces: ['kube-system'] })).to.equal('due');
  });

  it('keep an owned object only from the wildcard', () => {
    expect(stateOf(stored('w', { ownerReferences: OWNER }))).to.equal('due');
  });

  it('do not lift a keep mark for includeGitOpsManaged', () => {
    const spec = { includeGitOpsManaged: true };
    expect(stateOf(stored('w', { labels: FLUX }), spec)).to.equal('due');
    expect(stateOf(stored('w', { labels: { ...FLUX, ...KEEP } }), spec)).to.equal('KeepMark');
  });

  it("believe Argo CD's tracking id only if it names the object itself", () => {
    const tracked = (id, more) => stored('w', { annotations: { 'argocd.argoproj.io/tracking-id': id }, ...more });
    expect(stateOf(tracked('app:example.com/Widget:ci/w'))).to.equal('GitOpsManaged');
    for (const id of ['app:apps/Deployment:ci/w', 'app:example.com/Widget:ci/ww', 'app:example.com/Widget:prod/w']) {
      expect(stateOf(tracked(id)), id).to.equal('due');
    }
    const namespace = tracked('app:/Namespace:destination/w', { namespace: undefined });
    expect(stateOf(namespace, {}, { kind: builtInKind('Namespace') })).to.equal('GitOpsManaged');
  });

  const managedBy = (...managers) => ({ managedFields: managers.map((manager) => ({ manager })) });
  const tracking = (id) => ({ annotations: { 'argocd.argoproj.io/tracking-id': id, 'helm.sh/hook': 'pre-install' } });
  const instance = { labels: { 'app.kubernetes.io/instance': 'shop' } };
  for (const [title, metadata, state, kind] of [
    [
      'a hook with a generated name',
      { generateName: 'w-', ...tracking('app:example.com/Widget:ci/') },
      'GitOpsManaged',
    ],
    ["a generated hook's child", { generateName: 'w-', ...tracking('app:batch/Job:ci/') }, 'due'],
    ['a hook of plain Helm', { annotations: { 'helm.sh/hook': 'test' }, ...instance, ...managedBy('helm') }, 'due'],
    ['what Argo CD tracks by label', { ...instance, ...managedBy('argocd-controller') }, 'GitOpsManaged'],
    ['a CRD that Argo CD applied', managedBy('argocd-controller'), 'GitOpsManaged', 'CustomResourceDefinition'],
    ['a CRD that kubectl applied', managedBy('kubectl'), 'due', 'CustomResourceDefinition'],
    ['a Namespace that Argo CD only made', managedBy('argocd-controller'), 'due', 'Namespace'],
    [
      "a child that inherited Flux's labels",
      { labels: FLUX, ownerReferences: OWNER, ...managedBy('controller') },
      'due',
    ],
    [
      'what Flux applied and a controller adopted',
      { labels: FLUX, ownerReferences: OWNER, ...managedBy('manager', 'kustomize-controller') },
      'GitOpsManaged',
    ],
    ['what a ResourceSet applied', { labels: { 'resourceset.fluxcd.controlplane.io/name': 'prs' } }, 'GitOpsManaged'],
  ]) {
    it(`leave ${title} ${state}`, () => {
      const object = stored('w', { ...metadata, ...(kind && { namespace: undefined }) });
      const reach = kind === 'CustomResourceDefinition' ? { namespaces: undefined, names: ['*'] } : {};
      expect(stateOf(object, reach, kind && { kind: builtInKind(kind) })).to.equal(state);
    });
  }

  it('take a slip in the name or the prefix of the keep mark for the mark, and no other key', () => {
    const isMark = (key) => keepMarkOf(stored('w', { annotations: { [key]: 'true' } })) === key;
    const slips = ['kubesweep.io/Keep', 'kubesweep.io/kep', 'kubesweep.io/keep-me', 'Kubesweep.io/keep'];
    const prefixes = ['kubesweep/keep', 'kubesweep.com/keep', 'kubsweep.io/keep', 'kube-sweep.io/keep'];
    expect([...slips, ...prefixes, 'kubesweep.io.keep'].filter((key) => !isMark(key))).to.eql([]);
    expect(['keep', 'kubernetes.io/keep', 'kubesphere.io/keep', 'kubesweep.io/ttl'].filter(isMark)).to.eql([]);
  });

  it('keep an object that no precondition could guard, or that has no age', () => {
    for (const lack of [{ uid: undefined }, { resourceVersion: undefined }, { creationTimestamp: null }]) {
      expect(stateOf(stored('w', lack))).to.equal('Unreadable');
    }
  });
});
