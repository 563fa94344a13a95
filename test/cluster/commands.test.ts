import { expect } from 'chai';
import { loadAll } from 'js-yaml';
import { useCluster } from '../support/cluster.ts';
import { collectorCaughtUp } from '../support/collector.ts';
import { ago, configMap, gadget, kinds, manifest, ownedBy, policy, widget } from '../support/fixtures.ts';
import { eventually } from '../support/wait.ts';

const DEAD = 'example.com/dead';
const keep = { annotations: { 'kubesweep.io/keep': 'true' } };

describe('the commands that read a cluster', () => {
  const cluster = useCluster();
  let reader;

  /** As a user who could do anything, and whose every request is in the audit log. */
  const command = (args, policies) =>
    cluster.kubesweep(policies ? [...args, '-f', '-'] : args, {
      kubeconfig: reader.kubeconfig,
      input: JSON.stringify(policies),
    });

  async function succeed(args, policies) {
    const { code, stdout, stderr } = await command(args, policies);
    expect(code, stderr).to.equal(0);
    return args.includes('json') ? JSON.parse(stdout) : stdout;
  }

  before(async () => {
    reader = await cluster.user('reader');
    const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'cluster-admin' };
    const binding = manifest('rbac.authorization.k8s.io/v1', 'ClusterRoleBinding', undefined, 'reader');
    await cluster.api.create({ ...binding, roleRef, subjects: [{ kind: 'User', name: reader.name }] });
  });

  describe('plan', () => {
    it('shows exactly what the operator then deletes and releases', async () => {
      const { api } = cluster;
      const [ns, doomed, precious] = await Promise.all(
        ['plan', 'pr', 'pr'].map((prefix) => cluster.newNamespace(prefix)),
      );
      const finished = (seconds, more) => ({ status: { completionTime: ago(seconds) }, ...more });
      const [, , , , , , , owner] = await api.createAll([
        widget(ns, 'old', finished(9000)),
        widget(ns, 'older', finished(9500)),
        widget(ns, 'last', finished(8000, { labels: { pipeline: 'other' } })),
        widget(ns, 'kept', finished(9900, keep)),
        widget(ns, 'unreadable', finished(9900, { annotations: { 'kubesweep.io/ttl': '1M' } })),
        widget(ns, 'postponed', finished(9900, { annotations: { 'janitor/ttl': '30d' } })),
        widget(ns, 'running'),
        widget(ns, 'held'),
        configMap(precious, 'data', keep),
      ]);
      const blocker = await api.create(
        gadget(ns, 'blocker', { finalizers: [DEAD], ownerReferences: [ownedBy(owner)] }),
      );
      await collectorCaughtUp(api, kinds.Gadget);
      await api.delete(owner, { propagationPolicy: 'Foreground' });
      await eventually(async () => expect((await api.get(blocker)).metadata).to.have.property('deletionTimestamp'));
      const policies = [
        policy('runs', {
          ...{ targets: [kinds.Widget], namespaces: [ns], since: 'completion', ttl: '1h', keepLast: { count: 1 } },
          ...{
            propagationPolicy: 'Foreground',
            finalizers: { stuckAfter: '0s', remove: [{ name: DEAD, after: '0s' }] },
          },
        }),
        policy('previews', { targets: [kinds.Namespace], namespaces: ['pr-*'], ttl: '0s' }),
      ];

      const [runs, previews] = await eventually(async () => {
        const plans = (await succeed(['plan', '-o', 'json'], policies)).policies;
        expect(plans[0].finalizers).to.have.nested.property('[0].state', 'due');
        return plans;
      });
      expect(Object.fromEntries(runs.objects.map(({ name, state, reason }) => [name, `${state} ${reason}`]))).to.eql({
        ...{
          old: 'due Expired',
          older: 'due Expired',
          held: 'stuck Dependents',
          postponed: 'waiting NotDue',
          running: 'waiting NotStarted',
        },
        ...{ last: 'kept KeepLast', kept: 'kept KeepMark', unreadable: 'kept Unreadable' },
      });
      expect(runs.finalizers).to.have.length(1);
      expect(runs.finalizers[0]).to.deep.nested.include({ name: 'blocker', finalizer: DEAD, 'holdsUp.name': 'held' });
      expect(previews.objects.map(({ name, state }) => [name, state])).to.eql([
        [doomed, 'due'],
        [precious, 'kept'],
      ]);

      for (const { metadata, spec } of policies) await cluster.enforce(metadata.name, spec);
      const operator = cluster.startOperator();
      const { waiting, kept, keptBy } = runs.counts;
      await cluster.expectStatus('runs', { deleted: 3, finalizersRemoved: 1, matched: 5, waiting, kept, keptBy });
      await cluster.expectStatus('previews', { deleted: 1, kept: 1 });
      await operator.stop();
      const planned = [...runs.objects, ...previews.objects].filter(({ state }) => state === 'due');
      const written = cluster
        .targetWrites(({ responseStatus }) => responseStatus.code < 300)
        .map(({ objectRef }) => objectRef.name);
      expect(written).to.have.members([...planned, ...runs.finalizers].map(({ name }) => name));
    });

    it('plans a policy in the cluster by name, and says which others match the same objects and that it would halt', async () => {
      const ns = await cluster.newNamespace();
      await cluster.api.createAll([gadget(ns, 'a'), gadget(ns, 'b')]);
      await cluster.api.create(
        policy('first', { targets: [kinds.Gadget], namespaces: [ns], ttl: '0s', limits: { haltAbove: 1 } }),
      );
      await cluster.api.create(
        policy('second', { targets: [kinds.Gadget], namespaces: [ns], names: ['b'], ttl: '1d' }),
      );
      const table = await eventually(async () => {
        const text = await succeed(['plan', 'first']);
        expect(text).to.include('2 matched: 2 due');
        return text;
      });
      expect(table).to.match(
        new RegExp(`^due +Gadget +${ns} +a +\\S+Z +the ttl has run out; the policy is Halted$`, 'm'),
      );
      const [planned] = (await succeed(['plan', 'first', '-o', 'json'])).policies[0].objects;
      expect(planned).to.include({ state: 'due', deleteAt: null });
      expect(table).to.include('the policy second also matches 1 of these').and.include('would halt');
      expect(await command(['plan', 'secnd'])).to.include({
        code: 1,
        stderr: 'kubesweep: the cluster has no policy "secnd". Did you mean second?\n',
      });
    });

    it("lets no object's text act as markup or reach the terminal", async () => {
      const role = manifest('rbac.authorization.k8s.io/v1', 'ClusterRole', undefined, 'x|@all<b>\u001b[31m\u202e', {
        labels: { odd: 'yes' },
      });
      await cluster.api.create(role);
      const policies = [
        policy('odd', {
          targets: [{ apiVersion: role.apiVersion, kind: role.kind }],
          selector: { matchLabels: { odd: 'yes' } },
          ttl: '1h',
        }),
      ];
      expect(await succeed(['plan'], policies)).to.include('x|@all<b>\\u001b[31m\\u202e');
      expect(await succeed(['plan', '-o', 'markdown'], policies)).to.include(
        '| x\\|@<!---->all\\<b\\>\\u001b\\[31m\\u202e |',
      );
      expect((await succeed(['plan', '-o', 'json'], policies)).policies[0].objects[0].name).to.equal(
        role.metadata.name,
      );
    });

    it('fails, and says that the plan is incomplete, when a kind is missing or may not be listed', async () => {
      const missing = await command(
        ['plan'],
        [policy('p', { targets: [{ apiVersion: 'example.com/v1', kind: 'widgets' }] })],
      );
      expect(missing.code).to.equal(1);
      expect(missing.stderr).to.match(/TargetNotFound.*did you mean {apiVersion: example.com\/v1, kind: Widget}/);
      const input = JSON.stringify(policy('p', { targets: [{ apiVersion: 'v1', kind: 'Secret' }] }));
      const { kubeconfig } = await cluster.user('nobody');
      const forbidden = await cluster.kubesweep(['plan', '-f', '-'], { kubeconfig, input });
      expect(forbidden.code).to.equal(1);
      expect(forbidden.stdout).to.include('this plan is incomplete (Forbidden)');
    });

    it('searches a namespace once for 1,000 stuck objects in it', async () => {
      const { api } = cluster;
      const ns = await cluster.newNamespace();
      const owners = await api.createAll(
        Array.from({ length: 1000 }, (_, i) => configMap(ns, `o-${i}`, { labels: { owner: 'yes' } })),
      );
      await api.createAll(
        owners.map((one, i) => configMap(ns, `pin-${i}`, { finalizers: [DEAD], ownerReferences: [ownedBy(one)] })),
      );
      await collectorCaughtUp(cluster.api, kinds.ConfigMap);
      const body = { propagationPolicy: 'Foreground' };
      await api.request('DELETE', `/api/v1/namespaces/${ns}/configmaps?labelSelector=owner`, { body });

      const report = [
        policy('stuck', {
          targets: [kinds.ConfigMap],
          namespaces: [ns],
          names: ['o-*'],
          finalizers: { stuckAfter: '0s' },
        }),
      ];
      const searches = () =>
        cluster.audit(
          ({ user, objectRef }) =>
            user.username === reader.name && objectRef?.namespace === ns && objectRef.resource === 'gadgets',
        );
      let runs = 0;
      await eventually(async () => {
        runs++;
        const [{ objects }] = (await succeed(['plan', '-o', 'json'], report)).policies;
        expect(
          objects.filter(({ reason, message }) => reason === 'Dependents' && message.includes('/pin')),
        ).to.have.length(1000);
      });
      expect(searches()).to.have.length(runs);
    });
  });

  describe('why, for a live object', () => {
    it('says when each policy will delete it, or which test it failed, with wanted and found', async () => {
      const ns = await cluster.newNamespace('live', { labels: { tier: 'dev' } });
      const { metadata } = await cluster.api.create(configMap(ns, 'settings', { labels: { app: 'web' } }));
      await cluster.api.create(configMap(ns, 'the-newest', {}));
      const base = { targets: [kinds.ConfigMap], namespaces: ['*'], ttl: '1d' };
      const policies = Object.entries({
        daily: base,
        ranked: { ...base, ttl: '0s', names: ['settings', 'the-newest'], keepLast: { count: 2 } },
        label: { ...base, selector: { matchLabels: { app: 'db' } } },
        tier: { ...base, namespaceSelector: { matchLabels: { tier: 'ci' } } },
        cel: { ...base, where: 'has(object.data)' },
      }).map(([name, spec]) => policy(name, spec));

      const dueAt = new Date(Date.parse(metadata.creationTimestamp) + 86_400_000).toISOString().replace('.000', '');
      await eventually(async () => {
        const text = await succeed(['why', 'cm', 'settings', '-n', ns], policies);
        expect(text).to.include(`daily: waiting until ${dueAt} (in `);
        expect(text).to.include('ranked: kept (KeepLast)');
        expect(text).to.include('label: not matched by selector: wanted app=db; found app=web');
        expect(text).to.include('tier: not matched by namespaceSelector: wanted tier=ci; found tier=dev');
        expect(text).to.include('cel: not matched by where: wanted has(object.data); found false');
      });
    });

    it('takes kinds as kubectl does', async () => {
      await cluster.api.create(widget('default', 'x'));
      for (const words of [
        'widget/x',
        'Widgets x',
        'widgets.example.com/x',
        'widgets.v1.example.com/x',
        'ns/default',
      ]) {
        expect(await succeed(['why', ...words.split(' ')])).to.match(
          /^(Widget default\/x|Namespace default) is not being deleted/,
        );
      }
    });

    it('answers an unknown kind, a missing object and expired credentials with one line each', async () => {
      const kubeconfig = cluster.writeKubeconfig({ token: 'expired' });
      for (const [result, line] of [
        [
          await command(['why', 'widgit/x']),
          /^kubesweep: the cluster has no kind "widgit"; did you mean widgets.example.com\?\n$/,
        ],
        [
          await command(['why', 'cm/absent']),
          /^kubesweep: ConfigMap default\/absent does not exist.* -n\. .*--archive\n$/,
        ],
        [
          await cluster.kubesweep(['why', 'cm/x'], { kubeconfig }),
          /^kubesweep: not logged in.*Log in to the cluster again\n$/,
        ],
      ]) {
        expect(result).to.include({ code: 1, stdout: '' });
        expect(result.stderr).to.match(line);
      }
    });
  });

  describe('rbac', () => {
    const roles = async (spec, ...flags) => {
      const printed = loadAll(await succeed(['rbac', ...flags], [policy('p', { namespaces: ['*'], ...spec })]));
      for (const { metadata } of printed) {
        expect(metadata.labels).to.eql({ 'kubesweep.io/aggregate-to-operator': 'true' });
      }
      return Object.fromEntries(printed.map(({ metadata, rules }) => [metadata.name, rules]));
    };
    const onWidgets = (...verbs) => ({
      'kubesweep:policy:p': [{ apiGroups: ['example.com'], resources: ['widgets'], verbs }],
    });
    const remove = { finalizers: { remove: [{ name: DEAD, after: '1h' }] } };

    it('grants delete only to a policy that deletes, and patch only for finalizers.remove', async () => {
      const targets = [{ apiVersion: 'example.com/*', kind: 'WIDGET' }];
      expect(await roles({ targets })).to.eql(onWidgets('list', 'watch'));
      expect(await roles({ targets, ttl: '1h', cascadeKinds: [] })).to.eql(onWidgets('list', 'watch', 'delete'));
      expect(await roles({ targets, ...remove })).to.eql(onWidgets('list', 'watch', 'patch'));
    });

    it('prints the right to look inside namespaces apart, with a warning, and can leave it out', async () => {
      const spec = { targets: [kinds.Namespace], ttl: '1h' };
      expect((await roles(spec))['kubesweep:look-inside:p']).to.eql([
        { apiGroups: ['*'], resources: ['*'], verbs: ['list', 'watch'] },
      ]);
      expect(await succeed(['rbac'], [policy('p', { ...spec, namespaces: ['*'] })])).to.match(/^# .*Secrets included/m);
      expect(await roles(spec, '--no-look-inside')).to.have.all.keys('kubesweep:policy:p');
    });

    it('narrows the right to release blockers to the kinds that it is given', async () => {
      const printed = await roles({ targets: [kinds.Namespace], ...remove }, '--blocker', 'gadget');
      expect(printed['kubesweep:blockers:p']).to.eql([
        { apiGroups: ['example.com'], resources: ['gadgets'], verbs: ['patch'] },
      ]);
    });
  });

  describe('convert kube-janitor', () => {
    it('prints policies under which the first matching rule wins, custom kinds included', async () => {
      const ns = await cluster.newNamespace();
      const labelled = (tier, more) => ({ labels: { tier }, ...more });
      await cluster.api.createAll([
        widget(ns, 'first-rule-spares', labelled('prod')),
        widget(ns, 'second-rule-takes', labelled('dev')),
        widget(ns, 'own-mark-spares', labelled('dev', { annotations: { 'janitor/ttl': '7d' } })),
        widget(ns, 'own-mark-takes', labelled('prod', { annotations: { 'janitor/ttl': '1s' } })),
        configMap(ns, 'first-rule-is-for-widgets', labelled('prod')),
        gadget(ns, 'context-rule-shields', labelled('dev')),
        configMap(ns, 'no-rule', {}),
      ]);
      const rules = [
        { id: 'prod', resources: ['widgets'], jmespath: "metadata.labels.tier == 'prod'", ttl: 'forever' },
        { id: 'unused', resources: ['gadgets'], jmespath: '_context.unused', ttl: '1s' },
        { id: 'rest', resources: ['*'], jmespath: 'metadata.labels.tier', ttl: '1s' },
      ];
      const flags = ['--rules-file', '-', `--include-namespaces=${ns}`];
      const converted = await cluster.kubesweep(['convert', 'kube-janitor', ...flags], {
        kubeconfig: reader.kubeconfig,
        input: JSON.stringify({ rules }),
      });
      expect(converted.code).to.equal(1);
      expect(converted.stderr).to.include('not carried over: rule unused is left out: it reads _context');
      await eventually(async () => {
        const { policies } = await succeed(['plan', '-o', 'json'], loadAll(converted.stdout));
        const due = policies.flatMap(({ objects }) =>
          objects.filter(({ state }) => state === 'due').map(({ name }) => name),
        );
        expect(due).to.have.members(['second-rule-takes', 'own-mark-takes', 'first-rule-is-for-widgets']);
      });
    });
  });

  describe('all of them', () => {
    it('work without the CRD', async () => {
      await cluster.kubectl(['delete', 'crd', 'cleanuppolicies.kubesweep.io']);
      const { policies } = await succeed(
        ['plan', '-o', 'json'],
        [policy('p', { targets: [kinds.Namespace], names: ['default'] })],
      );
      expect(policies[0].counts).to.include({ matched: 1, waiting: 1 });
      await eventually(async () =>
        expect(await succeed(['why', 'ns/default'])).to.include("kubesweep's CRD is not installed"),
      );
    });

    it('have sent nothing but reads', () => {
      const verbs = cluster.audit(({ user }) => user.username === reader.name).map(({ verb }) => verb);
      expect([...new Set(verbs)]).to.have.members(['get', 'list']);
    });
  });
});
