import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onFreePort, startDaemon } from './daemon.ts';
import { temporaryFolder } from './processes.ts';
import { programs } from './programs.ts';

const PROGRAM = 'prometheus-alertmanager';
const TELL_NOBODY = { route: { receiver: 'nobody' }, receivers: [{ name: 'nobody' }] };

/** Runs Alertmanager alone, on loopback. `alerts()` lists those that have not ended. */
export async function startAlertmanager(config = TELL_NOBODY) {
  const { [PROGRAM]: program } = await programs([PROGRAM]);
  const { path: dir, remove } = temporaryFolder('kubesweep-alertmanager-');
  const configFile = join(dir, 'config.yaml');
  writeFileSync(configFile, JSON.stringify(config));

  return onFreePort(async (port) => {
    const url = `http://127.0.0.1:${port}`;
    async function alerts() {
      const reply = await fetch(`${url}/api/v2/alerts`);
      assert.equal(reply.status, 200);
      return reply.json();
    }
    const flags = [
      `--config.file=${configFile}`,
      `--storage.path=${dir}`,
      `--web.listen-address=127.0.0.1:${port}`,
      // Otherwise it listens for peers on every interface.
      '--cluster.listen-address=',
    ];
    const daemon = await startDaemon(program, flags, { dir, ready: () => alerts().then(() => {}) });
    return { url, alerts, stop: () => daemon.stop().then(remove) };
  });
}
