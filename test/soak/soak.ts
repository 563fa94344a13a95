import { randomInt } from 'node:crypto';
import { exploreInParallel } from '../simulation/pool.ts';
import { churn } from './churn.ts';

const REPORT_EVERY = 10_000;

function setting(name, fallback) {
  const value = Number(process.env[name] || fallback);
  if (value >= 0 && (name === 'MINUTES' || Number.isInteger(value))) return value;
  console.error(`${name} is "${process.env[name]}"; give a number such as ${fallback}`);
  return process.exit(2);
}

async function simulate(seed, count) {
  console.log(`simulation: ${count} histories, seed ${seed}`);
  const start = performance.now();
  const seconds = () => Math.round((performance.now() - start) / 1000);
  const onProgress = ({ counts: { histories } }) =>
    histories % REPORT_EVERY === 0 && console.log(`  ${histories} after ${seconds()} s`);
  const { figures, failures } = await exploreInParallel({ seed, count, onProgress, onFailure: console.error });
  const rows = [
    ...Object.entries(figures.counts).sort(),
    ['slowest recovery', `${figures.slowestRecovery / 1000} s`],
    ['seeds that failed', failures],
    ['took', `${seconds()} s`],
  ];
  for (const [name, value] of rows) console.log(`  ${name.padEnd(26)} ${value}`);
  return failures === 0;
}

const seed = setting('SEED', randomInt(2 ** 30));
const histories = setting('HISTORIES', 1_000_000);
const minutes = setting('MINUTES', 10);

if (histories > 0 && !(await simulate(seed, histories))) process.exitCode = 1;
else if (minutes > 0) await churn({ minutes, seed });
