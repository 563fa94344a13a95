/* Churn and faults on a real control plane, against one operator. Alone: MINUTES=10 npx tsx test/soak/churn.ts */
import { expect } from 'chai';
import { randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { startCluster } from '../support/cluster.ts';
import { startProxy } from '../support/proxy.ts';
import { startListening } from '../support/telemetry.ts';
import { eventually } from '../support/wait.ts';
import { dice } from './dice.ts';
import { mishaps } from './mishaps.ts';
import { POLICY, populate } from './population.ts';

const CHANGES_PER_SECOND = 40;
const SECONDS_BETWEEN_MISHAPS = 4;
const SECONDS_BETWEEN_RESTARTS = 120;
const ALLOWED_GROWTH_MIB = 16;

/**
 * Throws if an object goes that must stay, if `deleted` is above the truth, if anything due is left once the faults
 * stop, or if the operator ends or its memory grows. The seed fixes the dice; timing still differs from run to run.
 */
export async function churn({ minutes, seed }) {
  console.log(`churn: ${minutes} min, seed ${seed}`);
  const cluster = await startCluster({ audit: false });
  const proxy = await startProxy(cluster, { record: false });
  try {
    const figures = { minutes, seed, ...(await run(cluster, proxy, minutes * 60, seed)) };
    for (const [name, value] of Object.entries(figures)) console.log(`  ${name.padEnd(18)} ${JSON.stringify(value)}`);
    const { early, late } = figures.rssMiB;
    expect(late - early, 'growth of RSS in MiB').to.be.at.most(ALLOWED_GROWTH_MIB);
    return figures;
  } finally {
    proxy.stop();
    await cluster.stop();
  }
}

async function run(cluster, proxy, seconds, seed) {
  const population = await populate(cluster, dice(seed));
  const trouble = mishaps(proxy, population, dice(seed + 1));
  const operator = await startListening(cluster, [], { kubeconfig: proxy.kubeconfig });
  await cluster.expectStatus(POLICY, { 'Ready.reason': 'Active' });

  const start = performance.now();
  const elapsed = () => (performance.now() - start) / 1000;
  const betweenRestarts = Math.min(SECONDS_BETWEEN_RESTARTS, seconds * 0.6);
  const memory = [];
  let restarts = 0;
  for (let round = 0; elapsed() < seconds; round++) {
    const pace = sleep(1000);
    if (round % SECONDS_BETWEEN_MISHAPS === 0) await trouble.next();
    await population.change(CHANGES_PER_SECOND);
    if (elapsed() > (restarts + 1) * betweenRestarts) {
      await cluster.stopApiServer();
      await cluster.startApiServer();
      restarts++;
    }
    await population.check();
    memory.push(Math.round((await operator.scrape()).sum('kubesweep_resident_memory_bytes') / 2 ** 20));
    await pace;
  }

  trouble.end();
  const calmSince = elapsed();
  await population.editPolicy({});
  const { deleted, finalizersRemoved } = await eventually(async () => {
    expect(await population.check(), 'objects that have yet to go').to.eql([]);
    const status = await cluster.status(POLICY);
    const atRest = { matched: population.matched(), due: 0, pending: 0, stuck: 0, failed: 0, 'Ready.reason': 'Active' };
    expect(status, JSON.stringify(status)).to.nested.include(atRest);
    return status;
  });
  await population.check();
  const secondsToSettle = Math.round(elapsed() - calmSince);
  expect(await operator.stop()).to.eql({ code: 0, signal: null });
  expect(operator.logs.filter(({ message }) => /^internal error/.test(message))).to.eql([]);

  // The first half is left to the heap, to find its size.
  const quarter = Math.ceil(memory.length / 4);
  const rssMiB = {
    early: median(memory.slice(-2 * quarter, -quarter)),
    late: median(memory.slice(-quarter)),
    peak: Math.max(...memory),
  };
  return { ...population.tally, deleted, finalizersRemoved, mishaps: trouble.tally, restarts, secondsToSettle, rssMiB };
}

function median(values) {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  await churn({ minutes: Number(process.env.MINUTES ?? 10), seed: Number(process.env.SEED ?? randomInt(2 ** 31)) });
}
