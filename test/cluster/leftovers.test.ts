import { expect } from 'chai';
import { loadAll } from 'js-yaml';
import { useCluster } from '../support/cluster.ts';
import { namespace, policy } from '../support/fixtures.ts';
import { apiService, service, webhooks } from '../support/leftovers.ts';
import { noticed, unnoticed } from '../support/notices.ts';
import { accountSubject, binding } from '../support/rbac.ts';
import { expectOutcome, recipeNamed } from '../support/recipes.ts';
import { memberOf, releaseRecord } from '../support/releases.ts';
import { serviceAccount } from '../support/uses.ts';
import { eventually } from '../support/wait.ts';

const DEAD = 'ops/gone';
const gone = accountSubject('ops', 'gone');
const targetOf = ({ apiVersion, kind }) => ({ apiVersion, kind });

/* One story, in which a test goes on from where the one before it ended. */
describe('what an uninstall leaves', () => {
  const cluster = useCluster({ operator: [] });
  const { UNUSED, IN_USE } = {
    UNUSED: [
      webhooks('refusing', [DEAD]),
      webhooks('ignored', [DEAD], { kind: 'Mutating', failurePolicy: 'Ignore' }),
      memberOf('ops', 'uninstalled', webhooks('of-no-release', [DEAD])),
      apiService('gone.example.com', 'ops', 'gone'),
      binding('ops', 'left', [gone, { kind: 'ServiceAccount', name: 'gone-too' }]),
      binding(undefined, 'left', [gone, accountSubject('uninstalled', 'there')]),
    ],
    IN_USE: [
      [webhooks('no-endpoints', [DEAD, 'ops/there']), 'its Service ops/there exists'],
      [webhooks('outside', [DEAD, 'https://127.0.0.1:1/check']), 'it calls a URL'],
      [webhooks('blank', []), 'it has no webhook yet'],
      [memberOf('ops', 'live', webhooks('of-a-release', [DEAD])), 'it belongs to the Helm release ops/live'],
      [apiService('there.example.com', 'ops', 'there'), 'its Service ops/there exists'],
      [
        binding('ops', 'local', [gone, { kind: 'ServiceAccount', name: 'there' }]),
        'its ServiceAccount ops/there exists',
      ],
      [binding('ops', 'person', [gone, { kind: 'User', name: 'somebody' }]), 'it names a user or a group'],
      [binding('ops', 'blank', []), 'it has no subject yet'],
      [
        binding('ops', 'metrics', [accountSubject('kube-system', 'horizontal-pod-autoscaler')]),
        "it names a controller of Kubernetes' own",
      ],
      [binding(undefined, 'system:controller:later', [gone]), "it is one of Kubernetes' own"],
    ],
  };
  const specFor = (object, more) => ({
    targets: [targetOf(object)],
    ...(object.metadata.namespace ? { namespaces: ['ops'] } : { names: [object.metadata.name] }),
    ...{ keepInUse: true, ttl: '2h', notice: '2h', ...more },
  });
  const json = async (args, input) => JSON.parse((await cluster.kubesweep([...args, '-o', 'json'], { input })).stdout);

  before(async () => {
    await cluster.api.create(namespace('ops'));
    await cluster.api.createAll([
      service('ops', 'there'),
      serviceAccount('ops', 'there'),
      releaseRecord('ops', 'live'),
    ]);
    await cluster.api.createAll([...UNUSED, ...IN_USE.map(([object]) => object)]);
    await cluster.enforce('hooks', specFor(UNUSED[0]));
    const recipe = recipeNamed('leftover-apiservices', { ttl: '2s', notice: '1s' });
    await cluster.grant(recipe);
  });

  for (const [object, message] of IN_USE) {
    it(`is in use if ${message}: ${object.kind} ${object.metadata.name}`, async () => {
      const plan = await json(['plan', '-f', '-'], JSON.stringify(policy('one', specFor(object))));
      const report = plan.policies[0].objects.find(({ name }) => name === object.metadata.name);
      expect(report).to.include({ state: 'kept', reason: 'InUse', message });
    });
  }

  it('needs a notice, in the API server and in validate', async () => {
    const hasty = policy('hasty', specFor(UNUSED[0], { notice: undefined }));
    const input = JSON.stringify(hasty);
    const results = [await cluster.kubectl(['apply', '-f', '-'], { input })];
    results.push(await cluster.kubesweep(['validate', '-f', '-'], { input }));
    for (const { stdout, stderr } of results) expect(stdout + stderr).to.include('keepInUse needs a notice');
  });

  it('has rights of which rbac warns', async () => {
    const rbac = (object) =>
      cluster.kubesweep(['rbac', '-f', '-'], { input: JSON.stringify(policy('one', specFor(object))) });
    const [hooks, bindings] = await Promise.all([rbac(UNUSED[0]), rbac(UNUSED.at(-1))]);
    for (const output of [hooks.stdout, hooks.stderr, bindings.stderr]) expect(output).to.include('every right');
    const verbsIn = ({ stdout }) => loadAll(stdout).flatMap(({ rules }) => rules.flatMap(({ verbs }) => verbs));
    expect(verbsIn(bindings)).to.include('bind');
    expect(verbsIn(hooks)).not.to.include('bind');
  });

  it('is counted apart by scan in its first minute', async () => {
    await cluster.api.create(binding('ops', 'new', [gone]));
    expect((await cluster.kubesweep(['scan'])).stdout).to.match(/Not counted: \d+ unused objects? that/);
    await cluster.api.delete(binding('ops', 'new'));
  });

  it('is found by scan, which says what it breaks', async () => {
    const found = await eventually(async () => {
      const { findings } = await json(['scan']);
      const objects = findings.filter(({ name }) => name.startsWith('leftover-')).flatMap(({ objects }) => objects);
      expect(objects.map(({ kind, name }) => `${kind} ${name}`)).to.have.members(
        UNUSED.map(({ kind, metadata }) => `${kind} ${metadata.name}`),
      );
      return Object.fromEntries(objects.map(({ name, breaks }) => [name, breaks]));
    });
    expect(found.refusing).to.equal('every CREATE of a.uncalled.example.com is refused');
    expect(found.ignored).to.include('it refuses nothing');
    expect(found['v1.gone.example.com']).to.include('no Namespace finishes terminating');
    expect((await cluster.kubesweep(['scan'])).stdout).to.match(
      /^ValidatingWebhookConfiguration refusing +every CREATE/m,
    );
  });

  it('is explained by what is missing', async () => {
    const { stdout } = await cluster.kubesweep(['why', 'validatingwebhookconfiguration/refusing']);
    expect(stdout).to.include('its Service ops/gone does not exist');
  });

  it('loses its notice and its clock when its Service comes back', async () => {
    await noticed(cluster, UNUSED[0], 'hooks');
    const back = await cluster.api.create(service('ops', 'gone'));
    await unnoticed(cluster, UNUSED[0], 'hooks');
    await eventually(async () =>
      expect((await cluster.api.get(UNUSED[0])).metadata).not.to.have.property('annotations'),
    );
    await cluster.api.delete(back);
  });

  it('goes under the recipe for APIServices, and restore brings it back', async () => {
    const [left, stays] = [UNUSED[3], await cluster.api.get(IN_USE[4][0])];
    await cluster.api.apply(recipeNamed('leftover-apiservices', { ttl: '2s', notice: '1s' }));
    await expectOutcome(cluster, 'leftover-apiservices', { goes: [left], stays: [stays] });
    const restored = await cluster.kubesweep(['restore', `apiservice/${left.metadata.name}`]);
    expect(restored.code, restored.stderr).to.equal(0);
    const { spec, metadata } = await cluster.api.get(left);
    expect(spec.service).to.include(left.spec.service);
    expect(Object.keys(metadata.annotations).join()).not.to.match(/unused|notice/);
  });
});
