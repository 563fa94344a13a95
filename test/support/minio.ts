import assert from 'node:assert/strict';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { onFreePort, startDaemon } from './daemon.ts';
import { temporaryFolder } from './processes.ts';
import { programs } from './programs.ts';

const [USER, PASSWORD] = ['kubesweep', 'only-for-tests'];

/**
 * Runs MinIO on loopback, with the bucket `records`. `env` is all that the AWS SDK needs to reach it, and keeps the SDK
 * from asking anywhere else. It keeps its address and its data from `down` to `up`.
 */
export async function startMinio() {
  const { minio: program } = await programs(['minio']);
  const { path: dir, remove } = temporaryFolder('kubesweep-minio-');
  const data = join(dir, 'data');
  mkdirSync(join(data, 'records'), { recursive: true });
  const own = {
    HOME: dir,
    MINIO_ROOT_USER: USER,
    MINIO_ROOT_PASSWORD: PASSWORD,
    MINIO_BROWSER: 'off',
    MINIO_UPDATE: 'off',
  };

  return onFreePort(async (port) => {
    const url = `http://127.0.0.1:${port}`;
    const ready = async () => assert.equal((await fetch(`${url}/minio/health/cluster`)).status, 200);
    const start = () =>
      startDaemon(program, ['server', '--quiet', `--address=127.0.0.1:${port}`, data], { dir, ready, env: own });
    let daemon = await start();
    return {
      url,
      bucket: 's3://records',
      env: {
        AWS_ENDPOINT_URL_S3: url,
        AWS_REGION: 'us-east-1',
        AWS_ACCESS_KEY_ID: USER,
        AWS_SECRET_ACCESS_KEY: PASSWORD,
        AWS_EC2_METADATA_DISABLED: 'true',
        AWS_CONFIG_FILE: '/nonexistent',
        AWS_SHARED_CREDENTIALS_FILE: '/nonexistent',
      },
      down: () => daemon.stop(),
      up: async () => (daemon = await start()),
      stop: () => daemon.stop().then(remove),
    };
  });
}
