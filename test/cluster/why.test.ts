import { expect } from 'chai';
import { loadAll } from 'js-yaml';
import { useCluster } from '../support/cluster.ts';
import { collectorCaughtUp } from '../support/collector.ts';
import {
  configMap,
  crd,
  gadget,
  kinds,
  manifest,
  namespace,
  ownedBy,
  pod,
  policy,
  widget,
} from '../support/fixtures.ts';
import { eventually } from '../support/wait.ts';

const DEAD = 'example.com/dead';
const finalizers = [DEAD];
const FOREGROUND = { propagationPolicy: 'Foreground' };
const APPLICATION = { apiVersion: 'argoproj.io/v1alpha1', kind: 'Application' };
const CASCADE = 'resources-finalizer.argocd.argoproj.io';

const deadWebhook = (name, namespaceName, operation = 'UPDATE') => ({
  name,
  clientConfig: { service: { namespace: 'default', name: 'absent' } },
  rules: [{ operations: [operation], apiGroups: ['example.com'], apiVersions: ['*'], resources: ['*'] }],
  namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespaceName } },
  sideEffects: 'None',
  admissionReviewVersions: ['v1'],
});

describe('root causes, in `why` and in status', () => {
  const cluster = useCluster({ crds: [crd(APPLICATION.apiVersion, APPLICATION.kind)] });
  const ns = {};

  async function why(args, options) {
    const { code, stdout, stderr } = await cluster.kubesweep(['why', ...args], options);
    expect(code, stderr).to.equal(0);
    return args.includes('json') ? JSON.parse(stdout) : stdout;
  }

  const install = (name, webhooks) =>
    cluster.api.create({
      ...manifest('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', undefined, name),
      webhooks,
    });

  /** Refuses the delete of this object, and of any other called `precious` in its namespace. */
  async function protect(object) {
    const name = object.metadata.namespace;
    const admission = (kind, spec) => manifest('admissionregistration.k8s.io/v1', kind, undefined, name, { spec });
    await cluster.api.createAll([
      admission('ValidatingAdmissionPolicy', {
        matchConstraints: {
          namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': name } },
          resourceRules: [{ operations: ['DELETE'], apiGroups: ['*'], apiVersions: ['*'], resources: ['*'] }],
        },
        validations: [{ expression: 'oldObject.metadata.name != "precious"', message: 'it holds hunter2' }],
      }),
      admission('ValidatingAdmissionPolicyBinding', { policyName: name, validationActions: ['Deny'] }),
    ]);
    await eventually(async () =>
      expect(await cluster.api.delete(object, { dryRun: ['All'] }).catch(String)).to.match(/hunter2/),
    );
  }

  /** Both must name the same cause in the same words. */
  async function expectCause(kind, inNamespace, name, reason, blockers) {
    const place = inNamespace ? ['-n', inNamespace] : [];
    return eventually(async () => {
      const answer = await why([`${kind}/${name}`, ...place, '-o', 'json']);
      expect(answer.reason, answer.message).to.equal(reason);
      expect(answer.blockers.map((blocker) => `${blocker.kind}/${blocker.name}`)).to.eql(blockers);
      const { stuckObjects } = await cluster.status('report');
      const listed = stuckObjects.find(
        (one) => one.kind === kind && one.name === name && one.namespace === inNamespace,
      );
      expect(listed).to.include({ reason, message: answer.message });
      expect(listed.blockers ?? []).to.eql(answer.blockers);
      return answer;
    });
  }

  before(async () => {
    const { api } = cluster;
    for (const name of ['finalizer', 'chain', 'cycle', 'contents', 'silent', 'volume', 'node', 'webhook']) {
      ns[name] = await cluster.newNamespace(name);
    }
    await api.delete(await api.apply(widget(ns.finalizer, 'held', { finalizers })));

    const top = await api.create(widget(ns.chain, 'top'));
    const middle = await api.create(gadget(ns.chain, 'middle', { ownerReferences: [ownedBy(top)] }));
    await api.create(configMap(ns.chain, 'bottom', { finalizers, ownerReferences: [ownedBy(middle)] }));
    const loose = ownedBy(top, { blockOwnerDeletion: false });
    await api.create(configMap(ns.chain, 'bystander', { finalizers, ownerReferences: [loose] }));
    for (const kind of [kinds.Widget, kinds.Gadget]) await collectorCaughtUp(api, kind);
    await api.delete(top, FOREGROUND);

    // The garbage collector breaks a cycle as it deletes its members, but not one that closes afterwards.
    const [a, b] = await api.createAll(['a', 'b'].map((name) => widget(ns.cycle, name)));
    const pins = await api.createAll(
      [a, b].map((owner, i) => gadget(ns.cycle, `pin-${i}`, { finalizers, ownerReferences: [ownedBy(owner)] })),
    );
    await eventually(async () => {
      for (const owner of [a, b]) {
        if (!(await api.get(owner)).metadata.deletionTimestamp) await api.delete(owner, FOREGROUND);
      }
      for (const pin of pins) expect((await api.get(pin)).metadata).to.have.property('deletionTimestamp');
    });
    await api.patch(a, { metadata: { ownerReferences: [ownedBy(b)] } });
    await api.patch(b, { metadata: { ownerReferences: [ownedBy(a)] } });
    for (const pin of pins) await api.patch(pin, { metadata: { finalizers: null } });

    await api.create(gadget(ns.contents, 'claim', { finalizers }));
    await api.create(pod(ns.silent, 'held', { finalizers }));
    for (const name of [ns.contents, ns.silent]) await api.delete(namespace(name));

    const storage = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
    const claim = await api.create(manifest('v1', 'PersistentVolumeClaim', ns.volume, 'data', { spec: storage }));
    const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }];
    await api.create(pod(ns.volume, 'user', { spec: { nodeName: 'lost', volumes } }));
    await api.create(pod(ns.volume, 'unscheduled', { spec: { volumes } }));
    await api.delete(claim);

    await api.create(
      manifest('v1', 'Node', undefined, 'lost', { status: { conditions: [{ type: 'Ready', status: 'Unknown' }] } }),
    );
    await api.delete(await api.create(pod(ns.node, 'stranded', { spec: { nodeName: 'lost' } })), {
      gracePeriodSeconds: 1,
    });

    const targets = [kinds.Widget, kinds.Namespace, kinds.Pod, { apiVersion: 'v1', kind: 'PersistentVolumeClaim' }];
    await cluster.enforce('report', { targets: [...targets, APPLICATION], finalizers: { stuckAfter: '0s' } });
    cluster.startOperator();
  });

  it('names a finalizer and who set it, then the safe step, then the last resort with its risk', async () => {
    const { message } = await expectCause('Widget', ns.finalizer, 'held', 'Finalizer', ['Widget/held']);
    expect(message).to.equal(`it is held by the finalizer ${DEAD} (set by test)`);
    const text = await why(['widgets.example.com', 'held', '-n', ns.finalizer]);
    expect(text).to.match(
      /Next step\n {2}Read the log of the controller[^]*Last resort[^]*example.com\/dead", after: 30m[^]*Risk: /,
    );
  });

  it('prints a last-resort policy that is valid, and that releases that object alone', async () => {
    const { release } = await why(['widget/held', '-n', ns.finalizer, '-o', 'json']);
    const { stdout } = await cluster.kubesweep(['plan', '-f', '-', '-o', 'json'], { input: release.lines.join('\n') });
    const [plan] = JSON.parse(stdout).policies;
    expect(plan.finalizers.map(({ name, finalizer }) => [name, finalizer])).to.eql([['held', DEAD]]);
    expect(plan.counts).to.include({ matched: 1, due: 0 });
  });

  it("removes, with the commands that it prints, the one-off policy's roles and no other policy's", async () => {
    const { release } = await expectCause('Namespace', undefined, ns.contents, 'Contents', ['Gadget/claim']);
    const [oneOff] = loadAll(release.lines.join('\n'));
    const roles = async () => cluster.names({ apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole' });
    const before = await roles();
    await cluster.grant(oneOff);
    await cluster.api.create(oneOff);
    expect(await roles()).to.include(`kubesweep:blockers:${oneOff.metadata.name}`);

    for (const command of release.afterwards.filter((line) => /^ *kubectl /.test(line))) {
      const { code, stderr } = await cluster.kubectl(command.trim().split(' ').slice(1));
      expect(code, stderr).to.equal(0);
    }
    expect(await roles()).to.eql(before);
    expect(await cluster.names(policy('any'))).to.eql(['report']);
  });

  it('follows a chain of blocking dependents, and leaves out those that do not block', async () => {
    const { release } = await expectCause('Widget', ns.chain, 'top', 'Dependents', ['ConfigMap/bottom']);
    expect(release.afterwards[0]).to.include('kubesweep rbac -f POLICY_FILE --blocker configmaps');
    const tree = (await why(['widget/top', '-n', ns.chain]))
      .split('\n\n')[0]
      .replace(/, terminating for \w+| \(set by .*/g, '');
    expect(tree.split('\n')).to.eql([
      `Widget ${ns.chain}/top`,
      '└─ waits for its dependents (foregroundDeletion)',
      `   └─ Gadget ${ns.chain}/middle`,
      '      └─ waits for its dependents (foregroundDeletion)',
      `         └─ ConfigMap ${ns.chain}/bottom`,
      `            └─ is held by the finalizer ${DEAD}`,
    ]);
  });

  it('finds a cycle of owners, from either member', async () => {
    for (const name of ['a', 'b']) {
      const { message, nextSteps } = await expectCause('Widget', ns.cycle, name, 'Dependents', [`Widget/${name}`]);
      expect(message).to.include('cycle');
      expect(nextSteps.join()).to.include('blockOwnerDeletion');
    }
  });

  it("names the object inside a namespace, also when the namespace's conditions claim that nothing remains", async () => {
    await expectCause('Namespace', undefined, ns.contents, 'Contents', ['Gadget/claim']);
    await expectCause('Namespace', undefined, ns.silent, 'Contents', ['Pod/held']);
  });

  it("without the right to look, quotes the namespace's conditions and names the right", async () => {
    const { name, kubeconfig } = await cluster.user('shortsighted');
    const rules = [{ apiGroups: [''], resources: ['namespaces'], verbs: ['get'] }];
    const rbac = (kind) => manifest('rbac.authorization.k8s.io/v1', kind, undefined, 'shortsighted');
    await cluster.api.create({ ...rbac('ClusterRole'), rules });
    const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'shortsighted' };
    await cluster.api.create({ ...rbac('ClusterRoleBinding'), roleRef, subjects: [{ kind: 'User', name }] });
    await eventually(async () => {
      const answer = await why([`ns/${ns.contents}`, '-o', 'json'], { kubeconfig });
      expect(answer.reason).to.equal('Contents');
      expect(answer.message).to.match(
        /the right to list .* is missing; its conditions say: .*gadgets.example.com.*example.com\/dead/,
      );
      expect(answer.policyGap).to.include('may not list');
    });
  });

  it('names the Pod that holds a claim, and offers no way to remove the protection', async () => {
    const answer = await expectCause('PersistentVolumeClaim', ns.volume, 'data', 'VolumeInUse', ['Pod/user']);
    expect(answer).not.to.have.property('release');
  });

  it("never advises removing a volume's guard, and says which sidecar to look at and what would leak", async () => {
    const guards = ['external-provisioner.volume.kubernetes.io/finalizer', 'external-attacher/disk-example-com'];
    const spec = {
      accessModes: ['ReadWriteOnce'],
      capacity: { storage: '1Gi' },
      csi: { driver: 'disk.example.com', volumeHandle: 'disk' },
    };
    const volume = manifest('v1', 'PersistentVolume', undefined, 'disk', { finalizers: [...guards, DEAD], spec });
    await cluster.api.delete(await cluster.api.create(volume));
    const { nextSteps, release } = await why(['pv/disk', '-o', 'json']);
    expect(nextSteps[0]).to.match(/csi-provisioner.*the disk would stay behind/);
    expect(nextSteps[1]).to.match(/csi-attacher.*the disk would stay attached/);
    expect(release.lines.filter((line) => line.includes('after:'))).to.eql([`      - {name: "${DEAD}", after: 30m}`]);
  });

  it("names an entry of a namespace's spec.finalizers, beside its contents and then alone", async () => {
    const { api } = cluster;
    const entry = 'example.com/tenant';
    const name = await cluster.newNamespace('tenant', { spec: { finalizers: [entry] } });
    const inside = await api.create(gadget(name, 'inside', { finalizers }));
    await api.delete(namespace(name));
    await expectCause('Namespace', undefined, name, 'Contents', ['Gadget/inside', `Namespace/${name}`]);

    await api.patch(inside, { metadata: { finalizers: null } });
    await eventually(async () => expect((await api.get(namespace(name))).spec.finalizers).to.eql([entry]));
    const answer = await expectCause('Namespace', undefined, name, 'Finalizer', [`Namespace/${name}`]);
    expect(answer.causes.map(({ message }) => message)).to.eql([
      `is held by the entry ${entry} in its spec.finalizers`,
    ]);
    expect(answer.blockers[0].finalizers).to.eql([entry]);
    expect(answer.nextSteps.join()).to.include(`.spec.finalizers -= ["${entry}"]`);
    expect(answer).not.to.have.property('release');
  });

  it('names the object that an admission policy will not let go, among many terminating neighbours', async () => {
    const { api } = cluster;
    const name = await cluster.newNamespace('refused');
    const held = [0, 1, 2, 3, 4, 5].map((i) => `held-${i}`);
    await api.createAll([...held.map((one) => gadget(name, one, { finalizers })), gadget(name, 'queued')]);
    await protect(await api.create(gadget(name, 'precious')));
    await api.delete(namespace(name));
    const blockers = ['precious', ...held.slice(0, 4)].map((one) => `Gadget/${one}`);
    const answer = await expectCause('Namespace', undefined, name, 'Contents', blockers);
    expect(answer.message).to.include(
      `Gadget ${name}/precious, which cannot be deleted, since the ValidatingAdmissionPolicy ${name} refuses; it waits for Gadget ${name}/held-0`,
    );
    expect(answer.nextSteps[0]).to.include(`ValidatingAdmissionPolicy ${name}`);
    expect(JSON.stringify(answer)).not.to.match(/hunter2|queued/);
  });

  it('names a dependent that has not been deleted beside one that is terminating', async () => {
    const { api } = cluster;
    const name = await cluster.newNamespace('siblings');
    const owner = await api.create(widget(name, 'owner'));
    const ownerReferences = [ownedBy(owner)];
    await api.create(gadget(name, 'held', { finalizers, ownerReferences }));
    await protect(await api.create(configMap(name, 'precious', { ownerReferences })));
    for (const kind of [kinds.Widget, kinds.Gadget]) await collectorCaughtUp(api, kind);
    await api.delete(owner, FOREGROUND);
    await expectCause('Widget', name, 'owner', 'Dependents', ['Gadget/held', 'ConfigMap/precious']);
  });

  it('names the sync that an Application hangs on and its hook, then its delete hooks, and quotes nothing', async () => {
    const { api } = cluster;
    const name = await cluster.newNamespace('argocd');
    const job = { group: 'batch', version: 'v1', kind: 'Job', namespace: 'shop' };
    const settings = { group: '', version: 'v1', kind: 'ConfigMap', namespace: 'shop', name: 'settings' };
    const resources = [
      { ...settings, hookPhase: 'Succeeded', hookType: 'PreSync', status: 'Synced', syncPhase: 'PreSync' },
      { ...job, name: 'migrate', hookPhase: 'Running', hookType: 'PreSync', syncPhase: 'PreSync', message: 'hunter2' },
    ];
    const operation = { initiatedBy: { automated: true }, sync: {} };
    const operationState = { operation, phase: 'Running', message: 'hunter2', syncResult: { resources } };
    const metadata = { finalizers: [CASCADE, 'pre-delete-finalizer.argocd.argoproj.io'], status: { operationState } };
    const shop = await api.create({
      ...manifest(APPLICATION.apiVersion, 'Application', name, 'shop', metadata),
      operation,
    });
    await api.delete(shop);
    const syncing = await expectCause('Application', name, 'shop', 'Finalizer', ['Application/shop', 'Job/migrate']);
    expect(syncing.message).to.include(
      `it waits for its sync, which waits for the hook Job shop/migrate; it is held by the finalizer ${CASCADE}`,
    );
    expect(syncing.nextSteps[0]).to.include(`argocd app terminate-op ${name}/shop`);
    expect(JSON.stringify(syncing)).not.to.include('hunter2');

    const status = {
      operationState: { phase: 'Failed' },
      resources: [settings, ...['migrate', 'drain'].map((hook) => ({ ...job, name: hook, hook: true }))],
    };
    await api.patch(shop, { operation: null, status });
    const draining = await expectCause('Application', name, 'shop', 'Finalizer', ['Application/shop', 'Job/drain']);
    expect(draining.message).to.include('it waits for its PreDelete hooks (Job shop/drain)');
  });

  it('names the lost node of a Pod', async () => {
    const { message } = await expectCause('Pod', ns.node, 'stranded', 'Node', ['Node/lost']);
    expect(message).to.equal('it waits for the node lost, which is not Ready');
  });

  it('names a webhook that refuses the release', async () => {
    const { api } = cluster;
    const held = await api.create(widget(ns.webhook, 'held', { finalizers }));
    await api.delete(held);
    await install('guards', [
      deadWebhook('dead.example.com', ns.webhook),
      deadWebhook('other.example.com', 'elsewhere'),
    ]);
    await eventually(async () =>
      expect(await api.patch(held, { metadata: { labels: { at: `${Date.now()}` } } }).catch(String)).to.match(
        /webhook/,
      ),
    );

    const { webhooks, nextSteps } = await why(['widget/held', '-n', ns.webhook, '-o', 'json']);
    expect(webhooks.map(({ name, trouble }) => [name, trouble])).to.eql([
      ['dead.example.com', 'its Service default/absent does not exist'],
    ]);
    expect(nextSteps[0]).to.include('dead.example.com');

    await cluster.enforce('release', {
      targets: [kinds.Widget],
      namespaces: [ns.webhook],
      finalizers: { stuckAfter: '0s', remove: [{ name: DEAD, after: '0s' }] },
    });
    await eventually(async () =>
      expect((await cluster.status('release')).stuckObjects[0].message).to.match(
        /release was refused.*dead.example.com/,
      ),
    );
    expect(await why(['widget/held', '-n', ns.webhook])).to.match(
      /The policy release was refused a write to Widget .*dead.example.com/,
    );
    await api.delete(policy('release'));
  });

  it("points to a webhook that refuses to let a namespace's contents be deleted, beside a terminating neighbour", async () => {
    const name = await cluster.newNamespace('guarded');
    const inside = await cluster.api.create(gadget(name, 'inside'));
    await cluster.api.create(configMap(name, 'neighbour', { finalizers }));
    await install('keeper', [deadWebhook('keeper.example.com', name, 'DELETE')]);
    await eventually(async () =>
      expect(await cluster.api.delete(inside, { dryRun: ['All'] }).catch(String)).to.match(/webhook/),
    );
    await cluster.api.delete(namespace(name));
    const blockers = ['Gadget/inside', 'ConfigMap/neighbour'];
    const { message, nextSteps } = await expectCause('Namespace', undefined, name, 'Contents', blockers);
    expect(message).to.include('/inside, which cannot be deleted, since the webhook keeper.example.com refuses');
    expect(nextSteps[0]).to.include('Repair the webhook keeper.example.com');
  });

  it('names an APIService that is down', async () => {
    const spec = {
      group: 'down.example.com',
      version: 'v1',
      groupPriorityMinimum: 1,
      versionPriority: 1,
      service: { namespace: 'default', name: 'absent' },
    };
    await cluster.api.create(
      manifest('apiregistration.k8s.io/v1', 'APIService', undefined, 'v1.down.example.com', { spec }),
    );
    const headers = { accept: 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList' };
    const discovery = async () => JSON.stringify((await cluster.api.request('GET', '/apis', { headers })).body);
    await eventually(async () => expect(await discovery()).to.include('"Stale"'));
    const name = await cluster.newNamespace('empty');
    await cluster.api.delete(namespace(name));
    const { nextSteps } = await expectCause('Namespace', undefined, name, 'ApiUnavailable', [
      'APIService/v1.down.example.com',
    ]);
    expect(nextSteps[0]).to.include('kubectl describe apiservice v1.down.example.com');
  });
});
