import { expect } from 'chai';
import { dump, load, loadAll } from 'js-yaml';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { configMap, freeze, kinds, namespace, policy, teamPolicy } from '../support/fixtures.ts';
import { version } from '../support/install/checkout.ts';
import { IMAGE, useClone } from '../support/install/clone.ts';
import { expectRestores, leaveRecord, restoreCommand } from '../support/install/records.ts';
import { BUDGET, expectOneEvictedAtATime } from '../support/install/replicas.ts';
import { useShop } from '../support/install/shop.ts';
import { root } from '../support/kubesweep.ts';
import { channelSecret } from '../support/messages.ts';
import { RELEASED } from '../support/upgrade/released.ts';
import { podMounting, UNUSED } from '../support/uses.ts';
import { eventually } from '../support/wait.ts';

const HOME = 'kubesweep-system';
const CRD = 'cleanuppolicies.kubesweep.io';
const FREEZE_CRD = 'cleanupfreezes.kubesweep.io';
const TEAM_CRD = 'namespacedcleanuppolicies.kubesweep.io';

/* Each suite is one story, in which a test goes on from where the one before it ended. */
for (const [major, helm] of Object.entries({ 3: 'helm3', 4: 'helm' })) {
  describe(`the install guide, with Helm ${major}`, () => {
    const clone = useClone({ helm });
    const shop = useShop(clone);
    const { attempt, shell, follow, names, policyNames, statusOf, operatorRoles } = clone;
    let plane, kubelet;
    before(async () => {
      ({ plane, kubelet } = clone);
      expect(await shell('helm version --short')).to.include(`v${major}.`);
    });

    const configMaps = { targets: [kinds.ConfigMap], namespaces: ['scratch'], names: ['tmp-*'], ttl: '0s' };
    const values = {
      rights: { extra: [{ apiGroups: [''], resources: ['configmaps'], verbs: ['list', 'watch', 'delete'] }] },
      policies: { 'from-values': configMaps, dropped: { targets: [kinds.Job] } },
    };
    const writeValues = (more) => writeFileSync(join(clone.path, 'values.yaml'), dump({ ...values, ...more }));
    const shortNames = () => shell(`kubectl get crd ${CRD} -o jsonpath='{.spec.names.shortNames[*]}'`);
    const editChartCrd = (script) =>
      shell(`sed -i.bak '${script}' config/chart/crds/*.yaml; rm config/chart/crds/*.bak`);

    async function expectCurrentCrds() {
      for (const name of [CRD, FREEZE_CRD, TEAM_CRD]) {
        const current = load(readFileSync(`${root}crds/${name}.yaml`, 'utf8'));
        expect((await plane.api.get(current))?.spec.versions, name).to.eql(current.spec.versions);
      }
    }

    it('upgrades from the released chart, gains the CRDs that it lacked, and loses no policy and no total', async () => {
      const stored = async () =>
        (await plane.api.list(policy('any'))).map(({ metadata, spec, status }) => [metadata.uid, spec, status.deleted]);
      const expectTotals = (fromValues, byHand) =>
        eventually(async () => {
          expect(await statusOf('from-values')).to.include({ deleted: fromValues });
          expect(await statusOf('by-hand')).to.include({ deleted: byHand });
          expect(await statusOf('dropped')).to.include({ deleted: 0 });
        });
      // Today's program stands in for the released one, under a tag of its own. test/upgrade/ runs the real one.
      await shell(
        `cp -r "${RELEASED}/chart" earlier; rm earlier/crds/${FREEZE_CRD}.yaml earlier/crds/${TEAM_CRD}.yaml`,
      );
      await shell("sed -i.bak 's/^appVersion: .*/appVersion: earlier/' earlier/Chart.yaml");
      writeValues();
      await shell(`helm install kubesweep ./earlier -n ${HOME} --create-namespace --values values.yaml`);
      await plane.api.create(policy('by-hand', { ...configMaps, names: ['old-*'] }));
      await plane.api.createAll(['tmp-a', 'tmp-b', 'old-a'].map((name) => configMap('scratch', name)));
      await expectTotals(2, 1);
      const before = await stored();

      await follow('Upgrade with Helm');
      await eventually(() => expect(kubelet.started[0].exitCode).to.equal(0));
      expect(await shell(`kubectl -n ${HOME} get pods -o jsonpath='{..image}'`)).to.equal(`kubesweep:${version}`);
      expect(await stored()).to.eql(before);
      await expectCurrentCrds();
      await plane.api.createAll(['tmp-c', 'old-b'].map((name) => configMap('scratch', name)));
      await expectTotals(3, 2);
    });

    it('lets the operator impersonate nobody, and no team write a policy, by default', shop.expectOff);

    it('keeps a freeze in force through a second upgrade', async () => {
      await shell('kubesweep freeze --name incident --reason "an incident"');
      await eventually(async () => expect((await statusOf('by-hand')).conditions[0]).to.include({ reason: 'Frozen' }));
      const held = await plane.api.create(configMap('scratch', 'old-c'));
      await follow('Upgrade with Helm');
      await eventually(async () => expect(await statusOf('by-hand')).to.include({ due: 1, deleted: 2 }));
      expect(await names(freeze('any'))).to.eql(['incident']);
      await plane.api.delete(held);
    });

    it('keeps the freeze through a rollback to the released chart, and upgrades again', async () => {
      await shell(`helm rollback kubesweep 1 -n ${HOME}`);
      await shell(`kubectl -n ${HOME} rollout status deployment/kubesweep`);
      await follow('Upgrade with Helm');
      await shell(`kubectl -n ${HOME} rollout status deployment/kubesweep`);
      await expectCurrentCrds();
      expect(await names(freeze('any'))).to.eql(['incident']);
    });

    it('upgrades from the released chart with --reset-then-reuse-values', async () => {
      for (const flags of ['', '--set archive.maxSize=1Gi,tenants.enabled=true']) {
        await shell(`helm rollback kubesweep 1 -n ${HOME}`);
        await shell(`kubectl -n ${HOME} rollout status deployment/kubesweep`);
        await shell(`helm upgrade kubesweep config/chart -n ${HOME} --reset-then-reuse-values ${flags}`);
        await shell(`kubectl -n ${HOME} rollout status deployment/kubesweep`);
      }
      expect(kubelet.started.at(-1).spawnargs).to.include('--archive-max-size=1Gi');
      await shop.expectOn();
    });

    it('serves a team that follows its own guide', async () => {
      await plane.api.patch(freeze('incident'), { spec: { namespaces: ['books'] } });
      await shop.expectServed();
    });

    it("lets the operator impersonate no name but the tenant's", shop.expectOneNameImpersonated);

    it('lets admin and edit write a policy but not its status, and view do nothing', shop.expectRightsByRole);

    it("switches tenants off and on, by values or with --reuse-values, and keeps the team's policy", async () => {
      const reusing = (value) => shell(`helm upgrade kubesweep config/chart -n ${HOME} --reuse-values --set ${value}`);
      await follow('Upgrade with Helm');
      await shop.expectOff();
      await follow('Tenants with Helm');
      await shop.expectOn('--tenant-channel-host=hooks.example.com');
      await reusing('tenants.enabled=false');
      await shop.expectOff();
      await reusing('tenants.enabled=true');
      await shop.expectOn('--tenant-channel-host=hooks.example.com');
      expect((await plane.api.get(teamPolicy('shop', 'finished-jobs'))).status).to.include({ deleted: 1 });
    });

    it("leaves freezes, teams' policies, channels and records when it is uninstalled, until the rest is removed", async () => {
      const values = { type: 'webhook', url: 'http://127.0.0.1/unused' };
      const channel = await plane.api.create(channelSecret(values, { namespace: HOME }));
      const saved = await leaveRecord(clone, 'saved');
      await follow('Uninstall with Helm');
      await eventually(() => expect(kubelet.running.size).to.equal(0));
      await expectRestores(clone, saved);
      expect(await names(freeze('any'))).to.eql(['incident']);
      expect(await plane.api.get(channel)).to.eql(channel);
      expect(await names(teamPolicy(), 'shop')).to.eql(['finished-jobs']);
      expect(await operatorRoles()).to.eql(['kubesweep']);
      await shop.expectClosedToTeam();
      await follow('Remove the rest');
      expect(await shell('kubectl get crds -o name')).to.equal('');
      expect(await plane.api.get(channel)).to.equal(undefined);
      expect(await attempt(restoreCommand(saved))).to.include({ code: 1 });
    });

    it('runs policies from values on a first install', async () => {
      await plane.api.createAll([configMap('scratch', 'tmp-1'), configMap('scratch', 'settings')]);
      writeValues();
      await follow('With Helm');
      await eventually(async () => expect(await statusOf('from-values')).to.include({ deleted: 1 }));
      expect(await names(kinds.ConfigMap, 'scratch')).to.have.members(['kube-root-ca.crt', 'settings']);
    });

    it('lets a drain take one of two replicas at a time, and has no budget with one', async () => {
      await follow('Replicas with Helm');
      await expectOneEvictedAtATime(clone);
      await shell(`helm upgrade kubesweep config/chart -n ${HOME} --reuse-values --set replicas=1`);
      await shell(`kubectl -n ${HOME} rollout status deployment/kubesweep`);
      expect(await plane.api.get(BUDGET)).to.equal(undefined);
    });

    it('keeps what is in use, with the rules that rbac prints as its rights', async () => {
      const targets = [kinds.ConfigMap, kinds.Namespace];
      const ignoreUsesBy = [{ apiVersion: 'networking.k8s.io/*', kind: '*' }];
      const unused = { ...UNUSED, targets, namespaces: ['team-*'], ignoreUsesBy };
      writeFileSync(join(clone.path, 'unused.yaml'), dump(policy('unused', unused)));
      const extra = loadAll(await shell('kubesweep rbac -f unused.yaml')).flatMap(({ rules }) => rules);
      await plane.api.createAll(['team-a', 'team-b'].map((name) => namespace(name)));
      await plane.api.createAll([
        podMounting('team-a', 'used'),
        configMap('team-a', 'used'),
        configMap('team-a', 'junk'),
      ]);
      writeValues({ rights: { extra }, policies: { ...values.policies, unused } });
      await follow('Upgrade with Helm');
      await eventually(async () => {
        expect(await names(kinds.ConfigMap, 'team-a')).to.have.members(['kube-root-ca.crt', 'used']);
        expect(await names(kinds.Namespace)).not.to.include('team-b');
        expect(await statusOf('unused')).to.deep.include({ matched: 3, keptBy: { InUse: 2, Protected: 1 } });
      });
      await shell(`kubectl -n ${HOME} rollout status deployment/kubesweep`);
    });

    it('upgrades the CRD, hands over to a new Pod, and deletes a policy that has left the values', async () => {
      await plane.api.create(policy('by-hand', { targets: [kinds.Job] }));
      await editChartCrd('s/- sweep$/- broom/');
      writeValues({ image: { repository: IMAGE, tag: 'next' }, policies: { 'from-values': configMaps } });
      await follow('Upgrade with Helm');
      expect(await shortNames()).to.equal('broom');
      expect(await policyNames()).to.have.members(['by-hand', 'from-values']);

      await shell(`kubectl -n ${HOME} rollout status deployment/kubesweep`);
      await eventually(() => expect(kubelet.started.at(-2).exitCode).to.equal(0));
      await plane.api.create(configMap('scratch', 'tmp-2'));
      await eventually(async () => expect(await statusOf('from-values')).to.include({ deleted: 2 }));
    });

    it('leaves the CRD and every policy when it is uninstalled', async () => {
      await follow('Uninstall with Helm');
      await eventually(() => expect(kubelet.running.size).to.equal(0));
      expect(await operatorRoles()).to.eql(['kubesweep']);
      expect(await shell('kubectl get clusterrolebindings -o name')).to.not.include('kubesweep');
      expect(await policyNames()).to.have.members(['by-hand', 'from-values']);
    });

    it('takes the policies up again, with their totals, when it is installed anew', async () => {
      await plane.api.create(configMap('scratch', 'tmp-3'));
      await shell(`helm install kubesweep config/chart -n ${HOME} --values values.yaml`);
      await eventually(async () => expect(await statusOf('from-values')).to.include({ deleted: 3 }));
      await follow('Uninstall with Helm');
    });

    it('stops a release of another name until the CRD has been upgraded by hand', async () => {
      const release = 'helm upgrade --install other config/chart -n scratch --set replicas=0';
      await shell(`kubectl delete clusterrole kubesweep; ${release}`);
      await editChartCrd('s/name: Next Sweep/name: Next/');
      const { code, stderr } = await attempt(release);
      expect(code).to.equal(1);
      await shell(/helm show crds.*/.exec(stderr)[0].replace('CHART', 'config/chart'));
      await shell(release);
      expect(await shell('kubectl get cleanuppolicies -o wide')).to.match(/ NEXT +AGE/);
    });

    it('gives a release of another name the CRDs that are missing', async () => {
      await shell(`kubectl delete crd ${FREEZE_CRD} ${TEAM_CRD}`);
      const upgrade = 'helm upgrade other config/chart -n scratch --set replicas=0';
      await shell(`${upgrade}; ${upgrade}; helm uninstall other -n scratch`);
      expect([await names(freeze('any')), await names(teamPolicy())]).to.eql([[], []]);
    });
  });
}
