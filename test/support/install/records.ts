import { expect } from 'chai';
import { kinds, manifest, policy } from '../fixtures.ts';
import { eventually } from '../wait.ts';

/** Has the installed operator delete an object of `scratch` under a policy with `archive`, which then goes too. */
export async function leaveRecord({ plane, shell, kubelet, statusOf }, name, kind = kinds.ConfigMap) {
  await shell('kubectl -n kubesweep-system rollout status deployment/kubesweep');
  // A Pod of the earlier settings would write to the earlier store.
  const isAlive = ({ exitCode, signalCode }) => exitCode === null && signalCode === null;
  await eventually(() => expect(kubelet.started.filter(isAlive).length).to.equal(1));
  const object = await plane.api.create(
    manifest(kind.apiVersion, kind.kind, 'scratch', name, { data: { password: btoa('hunter2') } }),
  );
  const spec = { targets: [kind], namespaces: ['scratch'], names: [name], ttl: '0s', archive: { keepFor: '1d' } };
  await shell(`echo '${JSON.stringify(policy(name, spec))}' | kubesweep rbac -f - | kubectl apply -f -`);
  await plane.api.create(policy(name, spec));
  await eventually(async () => {
    const status = await statusOf(name);
    expect(status, JSON.stringify(status)).to.include({ deleted: 1 });
  });
  await shell(`kubectl delete cleanuppolicy/${name} clusterrole/kubesweep:policy:${name}`);
  await shell(`kubectl delete clusterrole/kubesweep:hold-volumes:${name}`);
  return object;
}

export const restoreCommand = ({ kind, metadata }, flags = '') =>
  `kubesweep restore ${kind.toLowerCase()}/${metadata.name} -n scratch ${flags}`;

/** Restores what `leaveRecord` deleted, and takes it away again. */
export async function expectRestores({ plane, shell }, object, flags) {
  expect(await plane.api.get(object)).to.equal(undefined);
  await shell(restoreCommand(object, flags));
  const restored = await plane.api.get(object);
  expect(restored.data).to.eql(object.data);
  await plane.api.delete(restored);
}
