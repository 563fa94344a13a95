import { expect } from 'chai';
import { builtInKind } from '../../src/api/kind.ts';
import { findMentions } from '../../src/graph/uses/mentions.ts';
import { refersTo } from '../../src/graph/uses/reference.ts';
import { referencesIn } from '../../src/graph/uses/references.ts';
import { evidentUse, isInEveryNamespace } from '../../src/graph/uses/well-known.ts';

const HUGE = 1_000_000;
const metadata = { namespace: 'home', name: 'user' };
const referent = (kind, place) => {
  const [name, namespace] = place.split('/').reverse();
  return { kind, namespace, name, uid: place, labels: undefined };
};

describe('a custom resource', () => {
  const candidates = ['home/db', 'there/db', 'home/home', 'volume'].map((place) => referent('Secret', place));
  const wanted = (name) => candidates.filter((one) => one.name === name);
  function mentions(body, more) {
    const found = {};
    const resource = { ...body, metadata: { ...metadata, ...more } };
    findMentions(resource, wanted, ({ uid }, field) => (found[uid] ??= field()));
    return found;
  }

  it('uses what it names in its own namespace, or in none, and says where', () => {
    expect(mentions({ spec: { 'a.b': [1, null, 'db'] }, status: { on: 'volume' } })).to.eql({
      'home/db': 'spec[a.b][2]',
      volume: 'status.on',
    });
  });

  it('names nothing with a part of a string, or with another case', () => {
    expect(mentions({ spec: ['db2', 'my db', 'DB', 'a/b/db', ''] })).to.eql({});
  });

  it('reaches another namespace that it states in the name, beside it or beside a parent', () => {
    expect(mentions({ spec: { a: 'there/db' } })).to.have.keys('there/db');
    expect(mentions({ spec: { name: 'db', in: 'there' } })).to.have.keys('home/db', 'there/db');
    expect(mentions({ spec: { from: ['there'], to: [{ name: 'db' }] } })).to.have.keys('home/db', 'there/db');
    expect(mentions({ spec: { a: { in: 'there' }, b: { name: 'db' } } })).to.have.keys('home/db');
  });

  it("reaches any namespace with Istio's credentialName", () => {
    expect(mentions({ spec: { tls: { credentialName: 'db' } } })).to.have.keys('home/db', 'there/db');
  });

  it('reaches every namespace if it is cluster-scoped', () => {
    expect(mentions({ spec: { a: 'db' } }, { namespace: undefined })).to.have.keys('home/db', 'there/db');
  });

  it('uses its namesake, but not that of its namespace, nor its owner', () => {
    expect(mentions({}, { name: 'db' })).to.eql({ 'home/db': 'metadata.name' });
    expect(mentions({ spec: { of: 'db' } }, { ownerReferences: [{ name: 'db', uid: 'home/db' }] })).to.eql({});
  });

  it('is read in fields that only share a name with those of metadata', () => {
    expect(mentions({ spec: { metadata: { uid: 'db' } } })).to.have.keys('home/db');
  });

  it('is read at any depth, and the field is cut short', () => {
    let spec = 'db';
    for (let depth = 0; depth < 50_000; depth++) spec = depth % 2 ? { a: spec } : [spec];
    expect(mentions({ spec })['home/db']).to.have.length(200);
  });

  it('is read under keys that every JavaScript object has', () => {
    for (const key of ['__proto__', 'constructor', 'toString', 'length']) {
      expect(mentions(JSON.parse(`{"spec": {"${key}": {"name": "db"}}}`))).to.eql({ 'home/db': `spec.${key}.name` });
    }
  });

  it('is read past huge strings and lists', () => {
    const spec = { a: 'a/'.repeat(HUGE), b: Array(200_000).fill('x'), ['k'.repeat(HUGE)]: 'db' };
    expect(mentions({ spec })['home/db']).to.have.length(200);
  });
});

describe('text that a program reads', () => {
  const names = (kind, body, to = 'Secret') =>
    referencesIn(builtInKind(kind), { ...body, metadata: { ...metadata, ...body.metadata } })
      .filter((reference) => reference.to === to)
      .map(({ namespace, name }) => `${namespace}/${name}`);
  const annotated = (kind, annotations, to) => names(kind, { metadata: { annotations } }, to);
  const running = (container) => names('Pod', { spec: { containers: [container] } });

  it('names objects in any annotation of an Ingress, and in telling ones elsewhere', () => {
    const annotations = { auth: 'a, there/b', 'reload/secrets': 'c', 'meta.helm.sh/release-name': 'd', note: 'e f' };
    expect(annotated('Ingress', annotations)).to.eql(['home/a', 'there/b', 'home/c']);
    expect(annotated('Deployment', annotations)).to.eql(['home/c']);
  });

  it('gives the field of the spec, not the annotation of kubectl apply that repeats it', () => {
    const spec = { containers: [{ envFrom: [{ secretRef: { name: 'a' } }] }] };
    const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify({ spec }) };
    const references = referencesIn(builtInKind('Pod'), { metadata: { ...metadata, annotations }, spec });
    expect(references.find(({ to }) => to === 'Secret').field).to.equal('spec.containers[0].envFrom[0].secretRef');
  });

  it('takes the namespace from the annotation beside it', () => {
    expect(annotated('Service', { 'secret-name': 'a', 'secret-namespace': 'there' })).to.eql(['there/a']);
  });

  it("names a token's account", () => {
    expect(annotated('Secret', { 'kubernetes.io/service-account.name': 'a' }, 'ServiceAccount')).to.eql(['home/a']);
  });

  it('names objects in telling flags and variables', () => {
    const args = ['--configmap=$(POD_NAMESPACE)/a', '-tls-secret', 'there/b', '--port', 'c', '--secret-name'];
    const env = [{ name: 'SECRET_NAME', value: 'd' }, { name: 'PASSWORD', value: 'e' }, { name: 'CONFIGMAP' }];
    expect(running({ args, env })).to.eql(['home/a', 'there/b', 'home/d']);
  });

  it('names objects in the values of JSON, and a Namespace in a setting for one', () => {
    expect(annotated('Ingress', { oidc: '{"secretName": "a", "b": ["c"]}' })).to.eql(['home/a', 'home/c']);
    const container = {
      args: ['--image-pull-secrets=a,b', '--namespace', 'c'],
      env: [{ name: 'JOB_NAMESPACE', value: 'd' }],
    };
    expect(running(container)).to.eql(['home/a', 'home/b']);
    expect(names('Pod', { spec: { containers: [container] } }, 'Namespace')).to.eql(
      ['c', 'd', 'home'].map((name) => `undefined/${name}`),
    );
  });

  it('names what a role may read in the core group', () => {
    const rule = (group, resource, name) => ({ apiGroups: [group], resources: [resource], resourceNames: [name] });
    const rules = [rule('', 'secrets', 'a'), rule('*', '*', 'b'), rule('x.io', 'secrets', 'c'), rule('', 'pods', 'd')];
    expect(names('Role', { rules })).to.eql(['home/a', 'home/b']);
  });

  it("lets a variable in a StorageClass's parameter, or a missing namespace, stand for anything", () => {
    const kept = (parameters) => {
      const references = referencesIn(builtInKind('StorageClass'), { metadata: { name: 'fast' }, parameters });
      return ['a/key-1', 'b/key-1', 'a/other'].filter((place) =>
        references.some((reference) => refersTo(reference, referent('Secret', place))),
      );
    };
    const name = { 'x-secret-name': "key-${pvc.annotations['a.io/key']}" };
    expect(kept({ ...name, 'x-secret-namespace': 'a' })).to.eql(['a/key-1']);
    expect(kept({ ...name, 'x-secret-namespace': '' })).to.eql(['a/key-1', 'b/key-1']);
    expect(kept({ secretRef: 'other' })).to.eql(['a/other']);
  });

  it('takes the group of all accounts for no use of any', () => {
    const subjects = ['system:serviceaccounts', 'system:authenticated'].map((name) => ({ kind: 'Group', name }));
    expect(names('RoleBinding', { subjects }, 'ServiceAccount')).to.eql([]);
  });

  it('is read under keys that every JavaScript object has', () => {
    const annotations = JSON.parse('{"__proto__": "a", "constructor": "b", "toString": "c"}');
    expect(annotated('Ingress', annotations)).to.eql(['home/a', 'home/b', 'home/c']);
  });

  it('is read past huge values', () => {
    expect(annotated('Ingress', { a: 'a,'.repeat(HUGE), b: 'b' })).to.eql(['home/b']);
    expect(running({ args: ['-'.repeat(HUGE), `--configmap=${'a'.repeat(HUGE)}`, '--configmap=b'] })).to.eql([
      'home/b',
    ]);
  });

  it('is read past values of the wrong type, which a ControllerRevision may hold', () => {
    const odd = JSON.parse('[null, 1, [], {"toString": 1}]');
    const rules = [...odd, { apiGroups: ['', ...odd], resources: ['secrets', ...odd], resourceNames: ['b', ...odd] }];
    const data = { args: [...odd, '--configmap=a'], env: odd, subjects: odd, rules };
    expect(names('ControllerRevision', { data })).to.eql(['home/a', 'home/b']);
  });
});

describe('an object that nothing refers to', () => {
  const useOf = (kind, more, body) => evidentUse(builtInKind(kind), { metadata: { ...metadata, ...more }, ...body });

  it('is in use if it has an owner, or is a record of Helm', () => {
    expect(useOf('PersistentVolumeClaim', { ownerReferences: [{ kind: 'Pod', name: 'a' }] })).to.equal('Pod a owns it');
    expect(useOf('ConfigMap', { labels: { owner: 'helm' } })).to.include('record of a Helm release');
    expect(useOf('ConfigMap', { ownerReferences: [], labels: { owner: 'me' } })).to.equal(undefined);
  });

  it('is in use if it is a volume that has not been released, or does not say', () => {
    const phases = ['Bound', 'Available', 'Pending', 'Novel', undefined, 'Released', 'Failed'];
    const free = phases.filter((phase) => !useOf('PersistentVolume', {}, { status: { phase } }));
    expect(free).to.eql(['Released', 'Failed']);
  });

  it("is in use if it is a Secret of some program's own type, or of an unknown one", () => {
    const types = ['Opaque', 'kubernetes.io/tls', 'kubernetes.io/tls2', 'example.com/Opaque', undefined];
    expect(types.filter((type) => !useOf('Secret', {}, { type }))).to.eql(['Opaque', 'kubernetes.io/tls']);
  });

  it('is in use if a program finds it by a label, an annotation or its name, and no value is quoted', () => {
    expect(useOf('ConfigMap', { labels: { grafana_dashboard: '' } })).to.match(/by the label grafana_dashboard$/);
    expect(useOf('ConfigMap', { annotations: { 'kubed.appscode.com/sync': 'x' } })).to.match(/annotation \S+sync$/);
    expect(useOf('ConfigMap', { name: 'aws-auth' })).to.equal('Kubernetes finds it by its name');
    expect(useOf('PersistentVolumeClaim', { name: 'aws-auth' })).to.equal(undefined);
  });

  it("is in use if it is an operator's, though that sets no owner", () => {
    expect(useOf('PersistentVolumeClaim', { labels: { 'strimzi.io/cluster': 'events' } })).to.include('Strimzi');
    const managedBy = (tool) => useOf('ServiceAccount', { labels: { 'app.kubernetes.io/managed-by': tool } });
    expect([managedBy('redis-operator'), managedBy('kustomize')].map(Boolean)).to.eql([true, false]);
  });

  it('is not in use for keys that every JavaScript object has, or for a huge value', () => {
    const entries = { ...JSON.parse('{"__proto__": "helm", "constructor": "helm"}'), note: 'a'.repeat(HUGE) };
    expect(useOf('ConfigMap', { labels: entries, annotations: entries })).to.equal(undefined);
  });

  it('leaves its Namespace empty only if every namespace has one of that kind and name', () => {
    const objects = ['ConfigMap/kube-root-ca.crt', 'ServiceAccount/default', 'Event/a'];
    const others = ['Secret/kube-root-ca.crt', 'ConfigMap/default', 'ServiceAccount/a'];
    const isEverywhere = ([kind, name]) => isInEveryNamespace(builtInKind(kind), { name });
    expect([...objects, ...others].filter((one) => isEverywhere(one.split('/')))).to.eql(objects);
  });
});
