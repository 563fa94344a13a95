import { expect } from 'chai';
import { loadAll } from 'js-yaml';
import { useCluster } from '../support/cluster.ts';
import { configMap, kinds, policy } from '../support/fixtures.ts';
import { noticed } from '../support/notices.ts';
import { roleWith } from '../support/rbac.ts';
import { roleBinding } from '../support/teams.ts';
import { together } from '../support/together.ts';
import { eventually } from '../support/wait.ts';

describe('a CleanupPolicy on exact namespaces, with Roles in just those', () => {
  const cluster = useCluster({ operator: [] });
  const it = together(4);
  const specFor = (namespaces, more) => ({
    targets: [kinds.ConfigMap],
    namespaces,
    names: ['old'],
    ttl: '0s',
    ...more,
  });
  const rbac = (spec, name = 'any') =>
    cluster.kubesweep(['rbac', '--namespaced', '-f', '-'], { input: JSON.stringify(policy(name, spec)) });

  async function grant(name, spec) {
    const manifests = loadAll((await rbac(spec, name)).stdout);
    await Promise.all(manifests.map((manifest) => cluster.api.apply(manifest)));
    return manifests;
  }
  async function namespaces(count) {
    const names = await Promise.all(Array.from({ length: count }, () => cluster.newNamespace()));
    await cluster.api.createAll(names.map((ns) => configMap(ns, 'old')));
    return names;
  }

  it('sweeps each of them on its schedule, with what rbac --namespaced prints', async () => {
    const [a, b] = await namespaces(2);
    const spec = specFor([a, b], { schedule: '@yearly' });
    const manifests = await grant(a, spec);
    expect(manifests.map(({ kind, metadata }) => `${kind} ${metadata.namespace}`)).to.eql(
      [a, b].flatMap((ns) => [`Role ${ns}`, `RoleBinding ${ns}`]),
    );
    await cluster.api.apply(policy(a, spec));
    await cluster.expectStatus(a, { due: 2, 'Ready.reason': 'Active' });
    await cluster.api.patch(policy(a), { metadata: { annotations: { 'kubesweep.io/sweep-now': '1' } } });
    await cluster.expectStatus(a, { deleted: 2, 'Ready.reason': 'Active' });
  });

  it('names the namespace that lacks its Role and goes on in the others, beside a policy that has no right', async () => {
    const [a, b] = await namespaces(2);
    await grant(a, specFor([a]));
    await cluster.api.createAll([policy(a, specFor([a, b])), policy(b, specFor([`${b}*`]))]);
    const { Ready } = await cluster.expectStatus(a, { deleted: 1, 'Ready.reason': 'Forbidden' });
    expect(Ready.message).to.include(`cannot list configmaps in "${b}"`);
    await cluster.expectStatus(b, { deleted: 0, 'Ready.reason': 'Forbidden' });
  });

  it('records a pause when it gets back a namespace in which it could not take its notices away', async () => {
    const [a, b] = await namespaces(2);
    const spec = specFor([a, b], { notice: '1h' });
    await grant(a, spec);
    await cluster.api.apply(policy(a, spec));
    const first = await noticed(cluster, configMap(b, 'old'), a);
    await cluster.api.apply(policy(a, { ...spec, namespaces: [a] }));
    await cluster.expectStatus(a, { matched: 1, noticed: 1 });
    await cluster.api.apply(policy(a, spec));
    await cluster.expectStatus(a, { noticed: 2, 'noticePauses[0].cause': '(edited)' });
    // It has not run out, so it needs no renewal.
    expect(await noticed(cluster, configMap(b, 'old'), a)).to.eql(first);
  });

  it('is planned by somebody with such Roles, who is told if they cannot see a keep mark on the Namespace', async () => {
    const [a, b] = await namespaces(2);
    const { name, kubeconfig } = await cluster.user(a);
    const rules = [{ apiGroups: ['', 'apps', 'batch'], resources: ['*'], verbs: ['list'] }];
    await cluster.api.createAll([
      roleBinding(a, 'view', name),
      roleWith(b, 'lister', rules),
      roleBinding(b, 'lister', name, 'lister', 'Role'),
    ]);
    const input = JSON.stringify(policy('planned', specFor([a, b])));
    await eventually(async () => {
      const { code, stdout, stderr } = await cluster.kubesweep(['plan', '-f', '-', '-o', 'json'], {
        input,
        kubeconfig,
      });
      expect(code, stderr).to.equal(0);
      const [{ counts, notes }] = JSON.parse(stdout).policies;
      expect(counts).to.include({ matched: 2, due: 2 });
      expect(notes.filter((note) => note.includes('cannot get the Namespace'))).to.have.length(1);
    });
  });

  it('gets no Roles from rbac for a glob or a cluster-scoped kind', async () => {
    const [glob, scoped] = await Promise.all([
      rbac(specFor(['ci-*'])),
      rbac(specFor(['ci'], { targets: [kinds.Namespace] })),
    ]);
    expect([glob.code, glob.stdout, scoped.code, scoped.stdout]).to.eql([1, '', 1, '']);
    expect(glob.stderr).to.include('exact names');
    expect(scoped.stderr).to.include('Namespace is cluster-scoped');
  });
});
