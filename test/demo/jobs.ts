import { expect } from 'chai';
import { job, kinds, manifest, namespace, ownedBy } from '../support/fixtures.ts';
import { eventually } from '../support/wait.ts';
import { confirmed, heading, say } from './terminal.ts';

const FILE = 'examples/demo/jobs.yaml';
const PODS =
  'kubectl get pods -n ci -o custom-columns=POD:.metadata.name,PHASE:.status.phase,OWNER:..ownerReferences[0].name';
const ORPHANED = ['backup-1', 'backup-2'];
const FINISHED = ['backup-3', 'backup-4', 'backup-5'];
const RUNNING = 'backup-6';

export const crds = [];

export async function prepare({ api }) {
  await api.create(namespace('ci'));
  // It is suspended so that the clock on the wall adds no run, and its own history limit is out of the way.
  const spec = {
    schedule: '@daily',
    suspend: true,
    successfulJobsHistoryLimit: 100,
    jobTemplate: { spec: job().spec },
  };
  const cronJob = await api.create(manifest('batch/v1', 'CronJob', 'ci', 'backup', { spec }));

  for (const name of [...ORPHANED, ...FINISHED, RUNNING]) {
    await api.create(job('ci', name, { ownerReferences: [ownedBy(cronJob)] }));
    // There is no kubelet to do this.
    await eventually(async () => {
      const [pod] = await api.list({ ...kinds.Pod, namespace: 'ci' }, { labelSelector: `job-name=${name}` });
      await api.patch(
        pod,
        { status: { phase: name === RUNNING ? 'Running' : 'Succeeded' } },
        { subresource: 'status' },
      );
    });
  }
  for (const name of ORPHANED) {
    await eventually(async () => expect((await api.get(job('ci', name))).status).to.have.property('completionTime'));
    await api.delete(job('ci', name));
  }
}

export async function play({ show, expectStatus, names }) {
  heading('3. Pods left behind');
  say(`A CronJob has run six times, and the last run is still going. A script deleted the first two Jobs with no
    propagation policy, which orphaned their Pods.`);
  expect((await show(PODS)).match(/<none>/g)).to.have.length(ORPHANED.length);

  say('One policy takes finished Jobs with their Pods, and another the orphans. The install already has the rights.');
  await show(`kubectl apply -f ${FILE}`);
  await expectStatus('backup-jobs', { deleted: FINISHED.length, waiting: 1, matched: 1 });
  await expectStatus('orphaned-pods', { deleted: ORPHANED.length, matched: 0 });
  await eventually(async () => expect((await names(kinds.Pod, 'ci')).join()).to.match(new RegExp(`^${RUNNING}-\\w+$`)));
  await show('kubectl get jobs,pods -n ci');
  expect(await names(kinds.Job, 'ci')).to.eql([RUNNING]);
  confirmed(
    `${FINISHED.length} Jobs went with their Pods, ${ORPHANED.length} orphans were swept, and the running Job stays.`,
  );
}
