import { mkdirSync, readFileSync } from 'node:fs';
import { expect } from 'chai';
import { expectGuarded, startCluster } from '../support/cluster.ts';
import { provideDisks, WITH_DISKS } from '../support/disks.ts';
import { root } from '../support/kubesweep.ts';
import { interrupted } from '../support/processes.ts';
import { programs } from '../support/programs.ts';
import * as jobs from './jobs.ts';
import * as namespace from './namespace.ts';
import * as reports from './reports.ts';
import * as restore from './restore.ts';
import { confirmed, failed, heading, openShell, prompt, say } from './terminal.ts';

const acts = [reports, namespace, jobs, restore];
const REPORT = '.cache/demo-report.html';
const keep = !['', '0', 'false'].includes(process.env.KEEP ?? '');

async function perform(cluster, show) {
  await Promise.all(acts.map((act) => act.prepare(cluster)));
  const expectStatus = (name, values) => cluster.expectStatus(name, values);
  for (const act of acts) await act.play({ ...cluster, show, expectStatus });

  heading('In all');
  await show('kubectl get cleanuppolicies');
  mkdirSync(`${root}.cache`, { recursive: true });
  await show(`kubesweep report -o html > ${REPORT}`);
  expect(readFileSync(root + REPORT, 'utf8')).to.match(/\d+ days? with a deletion/);
  confirmed(`The report shows what was deleted and what goes next. Open it in a browser: ${root}${REPORT}`);
  const writes = cluster.targetWrites();
  writes.forEach(expectGuarded);
  confirmed(
    `The API server's audit log shows ${writes.length} writes to targets, each guarded by uid and resourceVersion.`,
  );
}

async function leaveRunning({ kubeconfig }, bin) {
  const stopped = interrupted();
  say('The cluster and the operator run until Ctrl-C. Explore them from another terminal:');
  console.log();
  prompt(`export KUBECONFIG=${kubeconfig} PATH=${bin}:$PATH`);
  prompt('kubectl describe sweep expired-reports');
  prompt('kubesweep why report/quarterly -n analytics');
  await stopped;
}

heading('kubesweep: three ways in which cleanup fails, and a way back');
say(`Starting etcd, kube-apiserver and kube-controller-manager on loopback, installing config/, and running the
  operator as its ServiceAccount. Your own kubeconfig is not read, and every command below really runs.`);

const cluster = await startCluster({ crds: acts.flatMap((act) => act.crds), ...WITH_DISKS });
const disks = await provideDisks(cluster.api);
const operator = cluster.startOperator();
try {
  const { bin, show } = openShell(cluster, (await programs()).kubectl);
  await perform({ ...cluster, disks }, show);
  if (keep) await leaveRunning(cluster, bin);
  else say('To explore this cluster yourself, run: make demo KEEP=1');
} catch (error) {
  failed(`The demo went wrong: ${error.message}`);
  console.error(`\nThe operator's last lines:\n${operator.output.split('\n').slice(-11).join('\n')}`);
  process.exitCode = 1;
} finally {
  await cluster.stop();
  disks.remove();
}
