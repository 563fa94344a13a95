import { readdirSync } from 'node:fs';
import { expect } from 'chai';
import { useCluster } from '../support/cluster.ts';
import { configMap, manifest, namespace, widget } from '../support/fixtures.ts';
import { lanes } from '../support/lanes.ts';
import { service, webhooks } from '../support/leftovers.ts';
import { accountSubject, binding, roleWith } from '../support/rbac.ts';
import { COOKBOOK, expectOutcome, recipeNamed } from '../support/recipes.ts';
import { memberOf } from '../support/releases.ts';
import { together } from '../support/together.ts';
import { BINDING_VOLUMES, claim, claimSpec, configMaps, idle, mounting, releasedVolume } from '../support/uses.ts';
import { secret, serviceAccount, volume } from '../support/uses.ts';

describe("the cookbook's recipes with keepInUse, with ttl and notice shortened", () => {
  const cluster = useCluster({ operator: [], ...BINDING_VOLUMES });
  const createAll = (objects) => cluster.api.createAll(objects);
  const it = together(Infinity);
  const inTurn = lanes(1);
  const tested = [];

  /** Each takes a minute, so they overlap. They begin in the order of their rights, or wide ones would hide a lack. */
  function recipe(name, behaviour, stage) {
    tested.push(name);
    it(`${name} ${behaviour}`, async () => {
      const outcome = await inTurn(async () => {
        const ns = await cluster.newNamespace();
        await cluster.api.create(manifest('v1', 'ResourceQuota', ns, 'not-empty'));
        const [staged, policy] = [await stage(ns), recipeNamed(name, { ttl: '2s', notice: '1s' })];
        await cluster.grant(policy);
        await cluster.api.apply(policy);
        await cluster.expectStatus(name, { 'Ready.reason': 'Active' });
        return staged;
      });
      await expectOutcome(cluster, name, outcome);
    });
  }

  it('are all here', () => {
    const names = readdirSync(COOKBOOK).flatMap((file) => /^(.*)\.yaml$/.exec(file)?.[1] ?? []);
    const unused = names.filter((name) => recipeNamed(name).spec.keepInUse);
    // An API that is down stops the others, so leftovers.test.ts has that one.
    expect([...tested, 'leftover-apiservices']).to.have.members(unused);
  });

  recipe('leftover-webhooks', 'deletes those whose Services have all gone', async (ns) => {
    await cluster.api.create(service(ns, 'there'));
    return {
      goes: await createAll([
        webhooks('validating', [`${ns}/gone`, 'uninstalled/gone']),
        webhooks('mutating', [`${ns}/gone`], { kind: 'Mutating' }),
      ]),
      stays: await createAll([webhooks('half', [`${ns}/gone`, `${ns}/there`])]),
    };
  });

  recipe('leftover-clusterrolebindings', "deletes one with no account, and none of Kubernetes' own", async (ns) => {
    const stays = await cluster.api.list(binding(undefined, 'any'));
    const left = binding(undefined, 'left', [accountSubject(ns, 'gone')], roleWith(undefined, 'cluster-admin'));
    return { goes: await createAll([left]), stays: stays.map((one) => ({ ...left, ...one })) };
  });

  recipe('leftover-rolebindings', 'deletes one whose accounts have gone, even if its role has too', async (ns) => {
    await cluster.api.create(serviceAccount(ns, 'there'));
    const [gone, there] = ['gone', 'there'].map((name) => accountSubject(ns, name));
    return {
      goes: await createAll([binding(ns, 'left', [gone], roleWith(ns, 'gone'))]),
      stays: await createAll([binding(ns, 'half', [gone, there]), binding(ns, 'team', [{ kind: 'Group', name: 'a' }])]),
    };
  });

  recipe('released-volumes', 'deletes a Released volume, and not an Available one', async () => {
    const [released, ...stays] = await createAll([releasedVolume('released'), volume('stock')]);
    return { goes: [released], stays };
  });

  recipe('unused-claims', 'deletes a claim that nothing mounts, and not that of a parked StatefulSet', async (ns) => {
    const volumeClaimTemplates = [{ metadata: { name: 'data' }, spec: claimSpec() }];
    await cluster.api.create(idle('StatefulSet', ns, 'db', {}, { volumeClaimTemplates }));
    const [junk, ...stays] = await createAll([claim(ns, 'data-removed-0'), claim(ns, 'data-db-0')]);
    return { goes: [junk], stays };
  });

  recipe(
    'unused-configmaps',
    "deletes what nothing names or an uninstall left, and none of a platform's",
    async (ns) => {
      await createAll([idle('StatefulSet', ns, 'parked', mounting('settings')), namespace('openshift-config')]);
      const dashboard = configMap(ns, 'dashboard', { labels: { grafana_dashboard: '1' } });
      return {
        goes: await createAll([configMap(ns, 'junk'), memberOf(ns, 'uninstalled', configMap(ns, 'left'))]),
        stays: await createAll([...configMaps(ns, 'settings'), dashboard, configMap('openshift-config', 'user-ca')]),
      };
    },
  );

  recipe('unused-secrets', 'deletes a Secret that nothing names, and not that of a custom resource', async (ns) => {
    await cluster.api.create(widget(ns, 'web', { spec: { secretName: 'tls' } }));
    const [junk, ...stays] = await createAll([secret(ns, 'junk'), secret(ns, 'tls')]);
    return { goes: [junk], stays };
  });

  recipe('empty-namespaces', 'deletes an empty one, and none with a quota or that a resource names', async (ns) => {
    await cluster.api.create(widget(ns, 'application', { spec: { destination: 'destination' } }));
    const [empty, ...stays] = await createAll(['empty', 'destination'].map((name) => namespace(name)));
    return { goes: [empty], stays: [...stays, await cluster.api.get(namespace(ns))] };
  });
});
