/* The objects that a release is recorded on, and that its successor is tested on. */
import { expect } from 'chai';
import { collectorCaughtUp } from '../collector.ts';
import { ago, clusterWidget, crd, kinds, manifest, namespace, ownedBy, pod, policy, widget } from '../fixtures.ts';
import { eventually } from '../wait.ts';
import { FINALIZER, WIDGET_NAMESPACES } from './policies.ts';

/** The kinds that the recipes name. */
export const crds = [
  crd('argoproj.io/v1alpha1', 'Workflow'),
  crd('argoproj.io/v1alpha1', 'Application'),
  crd('cert-manager.io/v1', 'CertificateRequest'),
  crd('tekton.dev/v1', 'PipelineRun'),
  crd('demo.example.com/v1', 'Report'),
];

const finalizers = [FINALIZER];
const keep = { annotations: { 'kubesweep.io/keep': 'true' } };
const passesFilters = { labels: { app: 'build' }, spec: { size: 1, colour: 'red' } };
const NO_SUCH_SERVICE = { namespace: 'default', name: 'absent' };
const widgetRule = (...operations) => ({
  apiGroups: ['example.com'],
  apiVersions: ['v1'],
  resources: ['widgets'],
  operations,
});
const admission = (kind, name, more) => ({
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind,
  metadata: { name },
  ...more,
});

/** Makes what stays for good: kept, waiting, stuck and refused objects. */
export async function populate({ api }) {
  await admitGuest(api);
  const names = [...WIDGET_NAMESPACES, 'wildcard', 'stuck', 'ending', 'env-kept'];
  await api.createAll(names.map((name) => namespace(name, { labels: { team: 'ci' } })));
  const parent = await api.create(widget('wildcard', 'parent'));
  await api.createAll([
    widget('wildcard', 'child', { labels: { app: 'child' }, ownerReferences: [ownedBy(parent)] }),
    // Each of these is turned away by one filter alone.
    widget('every-filter', 'other-name', passesFilters),
    widget('every-filter', 'tmp-pinned', passesFilters),
    widget('every-filter', 'tmp-unlabelled', { ...passesFilters, labels: {} }),
    widget('every-filter', 'tmp-main', { ...passesFilters, labels: { app: 'build', branch: 'main' } }),
    widget('every-filter', 'tmp-empty', { ...passesFilters, spec: { size: 0, colour: 'red' } }),
    widget('every-filter', 'tmp-blue', { ...passesFilters, spec: { size: 1, colour: 'blue' } }),
    widget('every-filter', 'tmp-marked', { ...passesFilters, ...keep }),
    widget('keeping', 'last'),
    widget('keeping', 'unreadable', { annotations: { 'kubesweep.io/ttl': '1M' } }),
    widget('halted', 'deployed', { labels: { 'kustomize.toolkit.fluxcd.io/name': 'apps' } }),
    widget('waiting', 'not-due', { spec: { finished: ago(0) } }),
    widget('waiting', 'not-started'),
    widget('waiting', 'forever', { spec: { finished: ago(0) }, annotations: { 'janitor/ttl': 'forever' } }),
    widget('env-kept', 'marked', keep),
    widget('ranking', 'last', { labels: { build: '1' } }),
    clusterWidget('refused'),
    ...['scheduled', 'noticing', 'halted', 'dry-run', 'suspended', 'invalid'].map((ns) => widget(ns, 'expired')),
  ]);
  await makeStuck(api);
  await makeRefused(api);
}

/** The user `guest` may read Widgets, and no policy. */
function admitGuest(api) {
  const apiGroup = 'rbac.authorization.k8s.io';
  const rbac = (kind, more) => ({ apiVersion: `${apiGroup}/v1`, kind, metadata: { name: 'guest' }, ...more });
  return api.createAll([
    rbac('ClusterRole', { rules: [{ apiGroups: ['example.com'], resources: ['widgets'], verbs: ['get'] }] }),
    rbac('ClusterRoleBinding', {
      roleRef: { apiGroup, kind: 'ClusterRole', name: 'guest' },
      subjects: [{ kind: 'ServiceAccount', namespace: 'test-users', name: 'guest' }],
    }),
  ]);
}

async function makeStuck(api) {
  const owner = await api.create(widget('stuck', 'owner'));
  const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }];
  const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
  const [held, claim, stranded, inside, dependent] = await api.createAll([
    widget('stuck', 'held', { finalizers, labels: { guarded: 'true' }, ...keep }),
    manifest('v1', 'PersistentVolumeClaim', 'stuck', 'data', { spec }),
    pod('stuck', 'stranded', { spec: { nodeName: 'lost' } }),
    widget('ending', 'inside', { finalizers }),
    widget('stuck', 'dependent', { finalizers, ownerReferences: [ownedBy(owner)] }),
    pod('stuck', 'user', { spec: { nodeName: 'lost', volumes } }),
    manifest('v1', 'Node', undefined, 'lost', { status: { conditions: [{ type: 'Ready', status: 'Unknown' }] } }),
  ]);
  await collectorCaughtUp(api, kinds.Widget);
  // The oldest gives the condition Stuck its reason. As the first, the claim does so even if a new second begins here.
  await api.delete(claim);
  await api.delete(owner, { propagationPolicy: 'Foreground' });
  await api.delete(stranded, { gracePeriodSeconds: 1 });
  for (const object of [held, namespace('ending')]) await api.delete(object);
  for (const object of [inside, dependent]) {
    await eventually(async () => expect((await api.get(object)).metadata).to.have.property('deletionTimestamp'));
  }
  const webhook = {
    ...{ name: 'guard.example.com', admissionReviewVersions: ['v1'], sideEffects: 'None' },
    clientConfig: { service: NO_SUCH_SERVICE },
    objectSelector: { matchLabels: held.metadata.labels },
    rules: [widgetRule('UPDATE')],
  };
  await api.create(admission('ValidatingWebhookConfiguration', 'guard', { webhooks: [webhook] }));
}

async function makeRefused(api) {
  const [evidence, held] = await api.createAll([
    widget('refused', 'evidence'),
    widget('refused', 'held', { finalizers }),
  ]);
  await api.delete(held);
  const matchConstraints = { resourceRules: [widgetRule('DELETE', 'UPDATE')] };
  const validations = [{ expression: "request.namespace != 'refused'", message: 'under legal hold' }];
  await api.createAll([
    admission('ValidatingAdmissionPolicy', 'hold', { spec: { matchConstraints, validations } }),
    admission('ValidatingAdmissionPolicyBinding', 'hold', {
      spec: { policyName: 'hold', validationActions: ['Deny'] },
    }),
  ]);
  await eventually(async () =>
    expect(await api.delete(evidence, { dryRun: ['All'] }).catch(String)).to.match(/legal hold/),
  );
}

/** What one `sweepOnce` adds to the totals. */
export const SWEPT = {
  'every-filter': { deleted: 1, finalizersRemoved: 0 },
  releasing: { deleted: 1, finalizersRemoved: 1 },
  scheduled: { deleted: 1, finalizersRemoved: 0 },
  'deleting-namespaces': { deleted: 1, finalizersRemoved: 0 },
};

/** Has a running operator add to the totals, and leaves every other count as it was. `round` is new each time. */
export async function sweepOnce(cluster, round) {
  const { api } = cluster;
  const wanted = [];
  for (const [name, added] of Object.entries(SWEPT)) {
    const { deleted, finalizersRemoved } = await cluster.expectStatus(name, { 'Ready.reason': 'Active' });
    wanted.push([
      name,
      { deleted: deleted + added.deleted, finalizersRemoved: finalizersRemoved + added.finalizersRemoved },
    ]);
  }
  await cluster.expectStatus('scheduled', { due: 1 });
  await api.patch(policy('scheduled'), { metadata: { annotations: { 'kubesweep.io/sweep-now': round } } });
  await api.createAll([
    widget('every-filter', `tmp-${round}`, passesFilters),
    widget('releasing', round, { finalizers }),
    namespace(`env-${round}`),
  ]);
  for (const [name, totals] of wanted) await cluster.expectStatus(name, totals);

  // Creation times are whole seconds, so an object made too soon could count as due when that sweep began.
  const { lastSweepTime } = await cluster.expectStatus('scheduled', { lastSweepRequest: round });
  await eventually(() => expect(Date.now()).to.be.above(Date.parse(lastSweepTime) + 2000));
  await api.create(widget('scheduled', `after-${round}`));
  await cluster.expectStatus('scheduled', { due: 1 });
}

/** Applies roles, and waits until the operator has the last right of each. */
export async function grant({ api, may }, roles) {
  for (const role of roles) await api.apply(role);
  for (const { apiGroups, resources, verbs } of roles.map(({ rules }) => rules.at(-1))) {
    await eventually(async () => expect(await may(verbs.at(-1), apiGroups[0], resources.at(-1))).to.equal(true));
  }
}

/** Waits until the leader has renewed its Lease for longer than any of its polls takes, and written no status. */
export function atRest({ audit, account }) {
  const RENEWALS = 7;
  const earlier = audit().length;
  return eventually(() => {
    const writes = audit()
      .slice(earlier)
      .filter(({ user, verb }) => user.username === account.name && ['update', 'patch'].includes(verb))
      .map(({ objectRef }) => objectRef);
    const last = writes.findLastIndex(({ subresource }) => subresource === 'status');
    const renewals = writes.slice(last + 1).filter(({ resource }) => resource === 'leases');
    expect(renewals.length, `renewals since the status of ${writes[last]?.name} was written`).to.be.at.least(RENEWALS);
  });
}
