import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { spawnTracked, temporaryFolder } from '../support/processes.ts';
import { Figures } from './figures.ts';

const BATCH = 1000;
/** A long run is worth finishing after a rare failure, and not after a common one. */
const MAX_FAILURES = 10;
const WORKER_FLAGS = ['--min-semi-space-size=32', '--max-semi-space-size=32'];

/** Plays histories on every core, a batch to each seed from `seed` up, and reports each failure as it comes. */
export async function exploreInParallel({ seed, count, onProgress, onFailure }) {
  const batches = Array.from({ length: Math.ceil(count / BATCH) }, (_, index) => ({
    seed: seed + index,
    count: Math.min(BATCH, count - index * BATCH),
  }));
  const figures = new Figures();
  let failures = 0;
  const folder = temporaryFolder('kubesweep-soak-');
  const program = await bundleWorker(folder.path);

  async function work() {
    const worker = spawnTracked(process.execPath, [...WORKER_FLAGS, program], {
      stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
    });
    const died = worker.exited.then(({ code, signal }) => [{ failure: `a worker ended with ${signal ?? code}` }]);
    while (batches.length > 0 && failures < MAX_FAILURES && worker.connected) {
      worker.send(batches.shift());
      const [result] = await Promise.race([once(worker, 'message'), died]);
      if (result.failure) {
        failures++;
        onFailure(result.failure);
      } else {
        figures.merge(result.figures);
        onProgress(figures);
      }
    }
    await worker.stop('SIGKILL');
  }
  await Promise.all(Array.from({ length: Math.min(batches.length, availableParallelism()) }, work));
  await folder.remove();
  return { figures, failures };
}

/** tsx names each closure as it is made, which slows histories markedly. */
async function bundleWorker(folder) {
  const outfile = join(folder, 'worker.cjs');
  const entryPoints = [fileURLToPath(new URL('worker.ts', import.meta.url))];
  await build({ entryPoints, outfile, bundle: true, platform: 'node', target: 'node20' });
  return outfile;
}
