import { mkdirSync, writeFileSync } from 'node:fs';
import { relative } from 'node:path';
import { expect } from 'chai';
import { kinds, manifest, teamPolicy } from './fixtures.ts';
import { root } from './kubesweep.ts';
import { binding } from './rbac.ts';
import { eventually } from './wait.ts';

/** An `install` for `useCluster`: the shipped manifests, with their component for tenants. */
export async function installWithTenants({ dir, kubectl }) {
  const overlay = `${dir}/overlay`;
  const config = relative(overlay, `${root}config`);
  mkdirSync(overlay);
  writeFileSync(
    `${overlay}/kustomization.yaml`,
    JSON.stringify({ resources: [config], components: [`${config}/tenants`] }),
  );
  const { code, stderr } = await kubectl(['apply', '-k', overlay]);
  expect(code, stderr).to.equal(0);
}

export const roleBinding = (ns, name, user, role = name, kind = 'ClusterRole') =>
  binding(ns, name, [{ kind: 'User', name: user }], { kind, metadata: { name: role } });

/** A namespace, and somebody who is its `admin` and nothing else. Their commands run with their own credentials. */
export async function team(cluster, { kind = kinds.ConfigMap, ...metadata } = {}) {
  const ns = await cluster.newNamespace('team', metadata);
  const { kubeconfig, name: user } = await cluster.user(ns);
  const kubectl = (args, more) => cluster.kubectl(['--kubeconfig', kubeconfig, ...args], more);
  const kubesweep = (args, more) => cluster.kubesweep(args, { kubeconfig, ...more });
  await cluster.api.create(roleBinding(ns, 'admin', user));
  await kubectl(['config', 'set-context', '--current', `--namespace=${ns}`]);
  await eventually(async () => expect((await kubectl(['get', 'namespacedcleanuppolicies'])).code).to.equal(0));

  const policy = (spec, name = 'own') => teamPolicy(ns, name, { targets: [kind], ...spec });
  async function apply(input) {
    const { code, stderr } = await kubectl(['apply', '-f', '-'], { input });
    expect(code, stderr).to.equal(0);
  }
  async function grant(spec, name) {
    const { code, stdout, stderr } = await kubesweep(['rbac', '-f', '-'], {
      input: JSON.stringify(policy(spec, name)),
    });
    expect([code, stderr]).to.eql([0, '']);
    await apply(stdout);
  }
  const ref = (name, more) => manifest(kind.apiVersion, kind.kind, ns, name, more);
  return {
    ...{ ns, kubectl, kubesweep, policy, grant, ref },
    apply: (spec, name) => apply(JSON.stringify(policy(spec, name))),
    /** Grants the policy's rights, and applies it. */
    async enforce(spec, name) {
      await grant(spec, name);
      await apply(JSON.stringify(policy(spec, name)));
    },
    add: (...names) => cluster.api.createAll(names.map((name) => ref(name))),
    status: (values, name = 'own') => cluster.expectStatus(`${ns}/${name}`, values),
    left: () => cluster.names(kind, ns),
    /** What the operator has asked for as this team. */
    requests: () => cluster.audit(({ impersonatedUser }) => impersonatedUser?.username.includes(`:${ns}:`)),
  };
}
