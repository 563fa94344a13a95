import { readdirSync, readFileSync } from 'node:fs';
import { expect } from 'chai';
import { CLOSE_ACCOUNT, credentials, startAccountController } from '../support/account-controller.ts';
import { application } from '../support/argocd.ts';
import { COOKBOOK, expectOutcome, recipeNamed } from '../support/recipes.ts';
import { installRelease } from '../support/releases.ts';
import { useCluster } from '../support/cluster.ts';
import {
  ago,
  configMap,
  crd,
  gadget,
  job,
  kinds,
  manifest,
  namespace,
  ownedBy,
  pod,
  widget,
} from '../support/fixtures.ts';
import { eventually } from '../support/wait.ts';
import { workloads } from '../support/workloads.ts';

const HOUR = 3600;
const DAY = 24 * HOUR;

describe('the cookbook', () => {
  const cluster = useCluster({
    operator: [],
    crds: [
      crd('argoproj.io/v1alpha1', 'Application'),
      crd('argoproj.io/v1alpha1', 'Workflow'),
      crd('argoproj.io/v1alpha1', 'CronWorkflow'),
      crd('tekton.dev/v1', 'PipelineRun'),
      crd('cert-manager.io/v1', 'Certificate'),
      crd('cert-manager.io/v1', 'CertificateRequest'),
    ],
  });
  const { endedJob, endPod, podOf, rollOut } = workloads(cluster);
  const createAll = (objects) => cluster.api.createAll(objects);
  const tested = [];
  let accounts;
  afterEach(() => accounts?.stop());

  /** Applies a recipe beside what `stage` makes. */
  function recipe(name, behaviour, stage, shortened = {}) {
    tested.push(`${name}.yaml`);
    const change = Object.entries(shortened).map(([field, value]) => ` (with ${field} shortened to ${value})`);
    it(`${name} ${behaviour}${change}`, async () => {
      const policy = recipeNamed(name, shortened);
      const [outcome, roles] = await Promise.all([cluster.newNamespace().then(stage), cluster.grant(policy)]);
      await cluster.api.apply(policy);
      try {
        await expectOutcome(cluster, name, outcome);
      } finally {
        await cluster.api.delete(policy);
        // Or a recipe with wide rights would hide those that the next one lacks.
        await Promise.all(roles.map((role) => cluster.api.delete(role)));
      }
    });
  }

  it('has a test and a line in the README for every recipe', () => {
    const files = readdirSync(COOKBOOK).filter((file) => /\.ya?ml$/.test(file));
    const isTestedApart = (file) => recipeNamed(file.replace('.yaml', '')).spec.keepInUse;
    expect([...tested, ...files.filter(isTestedApart)]).to.have.members(files);
    for (const file of files) expect(readFileSync(`${COOKBOOK}/README.md`, 'utf8')).to.include(`](${file})`);
  });

  recipe(
    'preview-namespaces',
    'ends an expired preview in order, and gives a new one two days',
    async () => {
      const expired = { annotations: { 'kubesweep.io/expires': ago(60) } };
      const [closed, open, ...others] = await createAll([
        namespace('pr-closed', expired),
        namespace('pr-open'),
        namespace('pr-demo', expired),
        namespace('production', expired),
      ]);
      const account = (ns) => gadget(ns, 'account', { finalizers: [CLOSE_ACCOUNT] });
      const [inUse] = await createAll(['pr-open', 'pr-closed'].flatMap((ns) => [account(ns), credentials(ns)]));
      accounts = startAccountController(cluster.api, kinds.Gadget);
      const accepted = () => cluster.targetWrites(({ responseStatus }) => responseStatus.code < 300);
      const earlier = accepted().length;
      function check() {
        expect(accounts.closed).to.eql(['pr-closed/account']);
        expect(
          accepted()
            .slice(earlier)
            .filter(({ verb }) => verb === 'delete')
            .map(({ objectRef }) => objectRef.name),
        ).to.eql(['account', 'pr-closed']);
      }
      const inTwoDays = new Date(Date.parse(open.metadata.creationTimestamp) + 2 * DAY * 1000);
      const status = { nextSweepTime: inTwoDays.toISOString().replace('.000', '') };
      return { goes: [closed], stays: [open, inUse, ...others], status, check };
    },
    { notice: '1s' },
  );

  recipe(
    'stale-releases',
    'uninstalls a release in dev, and none elsewhere',
    async (ns) => {
      await cluster.api.create(namespace('dev'));
      const install = (home) => installRelease(cluster.api, home, 'web', [configMap(home, 'settings')]);
      return { goes: await install('dev'), stays: await install(ns), status: { deleted: 1 } };
    },
    { ttl: '1s', notice: '1s' },
  );

  recipe(
    'stale-applications',
    "deletes a preview's Application, and none that would leave its workloads",
    async () => {
      await cluster.api.create(namespace('argocd'));
      const finalizers = ['resources-finalizer.argocd.argoproj.io'];
      const [stale, ...stays] = await createAll([
        application('pr-1', { finalizers }),
        application('pr-2'),
        application('shop', { finalizers }),
      ]);
      async function check() {
        // No Argo CD runs here to finish it.
        await cluster.api.patch(stale, { metadata: { finalizers: null } });
        await cluster.expectStatus('stale-applications', { deleted: 1 });
      }
      return { goes: [], stays, check, status: { pending: 1, keptBy: { WouldOrphan: 1 } } };
    },
    { ttl: '1s', notice: '1s' },
  );

  /** Expired Jobs of a CronJob, which does not run them again, and of an operator and of Helm, which do. */
  async function managedJobs(ns, outcome, seconds) {
    const spec = { schedule: '@yearly', suspend: true, jobTemplate: { spec: job(ns, 'template').spec } };
    const owners = await createAll([manifest('batch/v1', 'CronJob', ns, 'nightly', { spec }), widget(ns, 'operator')]);
    const ended = (name, metadata) => endedJob(ns, name, outcome, seconds, metadata);
    return Promise.all([
      ...owners.map((owner) => ended(`of-${owner.metadata.name}`, { ownerReferences: [ownedBy(owner)] })),
      ended('of-helm', { annotations: { 'meta.helm.sh/release-name': 'web' } }),
    ]);
  }

  recipe(
    'succeeded-jobs',
    'deletes a success after an hour, and no failure or Job that would run again',
    async (ns) => {
      const [scheduled, ...wouldRunAgain] = await managedJobs(ns, 'Complete', DAY);
      return {
        goes: [scheduled, await endedJob(ns, 'succeeded', 'Complete', HOUR + 60)],
        stays: [
          ...wouldRunAgain,
          await endedJob(ns, 'just-succeeded', 'Complete', HOUR - 600),
          await endedJob(ns, 'failed', 'Failed', DAY),
          await cluster.api.create(job(ns, 'running')),
        ],
      };
    },
  );

  recipe('failed-jobs', 'deletes a failure after a week, and no success or Job that would run again', async (ns) => {
    const [scheduled, ...wouldRunAgain] = await managedJobs(ns, 'Failed', 8 * DAY);
    return {
      goes: [scheduled, await endedJob(ns, 'failed', 'Failed', 7 * DAY + 60)],
      stays: [
        ...wouldRunAgain,
        await endedJob(ns, 'recent', 'Failed', 6 * DAY),
        await endedJob(ns, 'succeeded', 'Complete', 8 * DAY),
      ],
    };
  });

  recipe(
    'evicted-pods',
    'deletes an evicted Pod, with a reason or only a condition, and not one that crashed or still runs',
    async (ns) => {
      const inState = async (name, status) => endPod(await cluster.api.create(pod(ns, name)), status);
      const disruption = (status) => [{ type: 'DisruptionTarget', status, reason: 'TerminationByKubelet' }];
      return {
        goes: [
          await inState('evicted', { phase: 'Failed', reason: 'Evicted' }),
          await inState('exited-cleanly', { phase: 'Succeeded', conditions: disruption('True') }),
        ],
        stays: [
          await inState('crashed', { phase: 'Failed' }),
          await inState('reprieved', { phase: 'Failed', conditions: disruption('False') }),
          await inState('being-evicted', { phase: 'Running', conditions: disruption('True') }),
          await cluster.api.create(pod(ns, 'running')),
        ],
      };
    },
    { ttl: '1s' },
  );

  recipe(
    'orphaned-job-pods',
    'deletes the finished Pod of a deleted Job, and no bare, owned or running Pod',
    async (ns) => {
      const jobs = await createAll(['finished', 'running', 'present'].map((name) => job(ns, name)));
      const [orphan, running, owned] = await Promise.all(jobs.map(podOf));
      const [bare, legacy] = await createAll([
        pod(ns, 'bare', { labels: { 'job-name': 'by-hand' } }),
        pod(ns, 'legacy', { labels: { 'job-name': 'old', 'controller-uid': 'gone' } }),
      ]);
      for (const finished of [orphan, owned, bare, legacy]) await endPod(finished, { phase: 'Succeeded' });
      for (const owner of jobs.slice(0, 2)) {
        await cluster.api.delete(owner);
        await eventually(async () => expect(await cluster.api.get(owner)).to.equal(undefined));
      }
      return { goes: [orphan, legacy], stays: [running, owned, bare], status: { waiting: 1 } };
    },
    { ttl: '1s' },
  );

  recipe(
    'argo-workflows',
    'deletes a finished Workflow, unless the archive or an operator still needs it',
    async (ns) => {
      const [cron, operator] = await createAll([
        manifest('argoproj.io/v1alpha1', 'CronWorkflow', ns, 'nightly'),
        widget(ns, 'operator'),
      ]);
      const workflow = (name, finishedAt, archiving, owner) =>
        manifest('argoproj.io/v1alpha1', 'Workflow', ns, name, {
          ownerReferences: owner && [ownedBy(owner)],
          labels: {
            'workflows.argoproj.io/completed': String(finishedAt !== null),
            'workflows.argoproj.io/workflow-archiving-status': archiving,
          },
          status: { startedAt: ago(9 * DAY), finishedAt },
        });
      return {
        goes: await createAll([workflow('old', ago(4 * DAY)), workflow('archived', ago(4 * DAY), 'Archived', cron)]),
        stays: await createAll([
          workflow('unarchived', ago(4 * DAY), 'Pending'),
          workflow('of-operator', ago(4 * DAY), 'Archived', operator),
          workflow('recent', ago(2 * DAY)),
          workflow('running', null),
        ]),
      };
    },
  );

  recipe(
    'tekton-pipelineruns',
    'keeps the last five finished runs of each pipeline, and any with an owner',
    async (ns) => {
      const operator = await cluster.api.create(widget(ns, 'operator'));
      const run = (pipeline, days, owner) =>
        manifest('tekton.dev/v1', 'PipelineRun', ns, `${pipeline}-${days ?? 'running'}`, {
          labels: { 'tekton.dev/pipeline': pipeline },
          ownerReferences: owner && [ownedBy(owner)],
          status: { completionTime: days && ago(days * DAY) },
        });
      return {
        stays: await createAll([
          ...[1, 2, 3, 4, 5].map((days) => run('build', days)),
          run('build'),
          run('build', 7, operator),
          run('release', 90),
        ]),
        goes: await createAll([run('build', 6)]),
        status: { keptBy: { KeepLast: 6 }, waiting: 1 },
      };
    },
  );

  recipe('certificate-requests', 'keeps the two highest issued revisions of each Certificate', async (ns) => {
    const [web, mail] = await createAll(
      ['web', 'mail'].map((name) => manifest('cert-manager.io/v1', 'Certificate', ns, name)),
    );
    const request = (name, owner, days, ready = 'True') =>
      manifest('cert-manager.io/v1', 'CertificateRequest', ns, name, {
        annotations: { 'cert-manager.io/certificate-revision': name.split('-')[1] },
        ownerReferences: owner && [ownedBy(owner)],
        status: { conditions: [{ type: 'Ready', status: ready, lastTransitionTime: ago(days * DAY) }] },
      });
    return {
      // A restore had this one issued again last.
      goes: await createAll([request('web-9', web, 50)]),
      stays: await createAll([
        request('web-10', web, 120),
        request('web-11', web, 60),
        request('web-12', web, 40, 'False'),
        request('mail-1', mail, 300),
        request('ownerless-1', undefined, 300),
      ]),
    };
  });

  recipe(
    'helm-history',
    'deletes the lowest superseded revisions, after a restore too, and never the deployed one',
    async (ns) => {
      /** By revision. They are made in the order of their names, as a restore makes them. */
      const restored = async (name, statuses) => {
        const secrets = [];
        for (const version of statuses.map((_, index) => String(index + 1)).sort()) {
          const labels = { owner: 'helm', name, status: statuses[version - 1], version };
          const secret = manifest('v1', 'Secret', ns, `sh.helm.release.v1.${name}.v${version}`, { labels });
          secrets[version - 1] = await cluster.api.create({ ...secret, type: 'helm.sh/release.v1' });
        }
        return secrets;
      };
      const failing = await restored('failing', ['superseded', 'deployed', ...Array(4).fill('failed')]);
      const web = await restored('web', [...Array(12).fill('superseded'), 'deployed']);
      return { goes: web.slice(0, 9), stays: [...web.slice(9), ...failing], status: { keptBy: { KeepLast: 4 } } };
    },
    { ttl: '0s' },
  );

  recipe(
    'old-replicasets',
    'keeps the three highest revisions, after a rollback and at zero replicas too',
    async (ns) => {
      /** The ReplicaSet of each version. The last that is rolled out is current. */
      const history = async (app, versions, replicas) => {
        const sets = {};
        for (const version of versions) sets[version] = await rollOut(ns, app, version, replicas);
        return sets;
      };
      const [web, parked] = await Promise.all([
        history('web', [1, 2, 3, 4, 1, 5], 1),
        history('parked', [1, 2, 3, 4, 1], 0),
      ]);
      return {
        goes: [web[2], parked[2]],
        stays: [web[1], web[3], web[4], web[5], parked[1], parked[3], parked[4]],
        status: { matched: 6, keptBy: { KeepLast: 6 } },
      };
    },
    { ttl: '0s' },
  );

  recipe('kube-janitor-marks', 'deletes what is marked, of any kind, and not what inherited a mark', async (ns) => {
    const expired = { annotations: { 'janitor/expires': '2020-01-01' } };
    const owner = await cluster.api.create(configMap(ns, 'unmarked'));
    return {
      goes: await createAll([
        configMap(ns, 'expired', expired),
        widget(ns, 'short-lived', { annotations: { 'janitor/ttl': '1s' } }),
        namespace('expired', expired),
      ]),
      stays: [
        owner,
        ...(await createAll([
          configMap(ns, 'forever', { annotations: { 'janitor/ttl': 'forever' } }),
          configMap(ns, 'child', { ...expired, ownerReferences: [ownedBy(owner)] }),
          configMap('kube-system', 'protected', expired),
        ])),
      ],
      status: { keptBy: { Owned: 1 }, waiting: 1 },
    };
  });

  recipe('stuck-report', 'counts what is terminating, in protected namespaces too, and changes nothing', async (ns) => {
    const finalizers = ['example.com/dead'];
    const [held, live] = await createAll([widget('kube-system', 'held', { finalizers }), widget(ns, 'live')]);
    const terminating = await cluster.api.delete(held);
    // A deletionTimestamp cannot be backdated either, so within the recipe's 15 minutes the object is pending.
    return { goes: [], stays: [terminating, live], status: { matched: 1, pending: 1 } };
  });
});
