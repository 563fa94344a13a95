import { readFileSync } from 'node:fs';
import { spawnTracked } from '../support/processes.ts';

/** The kernel reports CPU time in hundredths of a second on every architecture that Node runs on. */
const TICKS_PER_SECOND = 100;

function mebibytes(pid, field) {
  const [, kibibytes] = new RegExp(`^${field}:\\s+(\\d+) kB`, 'm').exec(readFileSync(`/proc/${pid}/status`, 'utf8'));
  return kibibytes / 1024;
}

export const rss = ({ pid }) => mebibytes(pid, 'VmRSS');
export const peakRss = ({ pid }) => mebibytes(pid, 'VmHWM');

export function cpuSeconds({ pid }) {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ');
  const [user, system] = fields.slice(11, 13).map(Number);
  return (user + system) / TICKS_PER_SECOND;
}

/** Runs a Node program to one of these exit `codes`. Its /proc entry ends with it, so the peak is read every few milliseconds. */
export async function measureRun(args, { codes = [0], env } = {}) {
  const start = performance.now();
  const child = spawnTracked(process.execPath, args, { env: { HOME: '/nonexistent', ...env } });
  let [output, bytes] = ['', 0];
  child.stdout.on('data', (chunk) => (bytes += Buffer.byteLength(chunk)));
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (chunk) => (output = (output + chunk).slice(-4000)));
  }
  let peak;
  const sampler = setInterval(() => {
    try {
      peak = peakRss(child);
    } catch {
      clearInterval(sampler);
    }
  }, 5);
  const { code } = await child.exited.finally(() => clearInterval(sampler));
  if (!codes.includes(code)) throw new Error(`${args.join(' ')} exited with ${code}:\n${output}`);
  return { code, peak, output, bytes, seconds: (performance.now() - start) / 1000 };
}
