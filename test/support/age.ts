import assert from 'node:assert/strict';
import { join } from 'node:path';
import { run, temporaryFolder } from './processes.ts';
import { programs } from './programs.ts';

/** A key from the real age-keygen: the `file` with the secret one, and the `recipient`. */
export async function newAgeKey() {
  const { 'age-keygen': keygen } = await programs(['age-keygen']);
  const file = join(temporaryFolder('kubesweep-age-').path, 'key.txt');
  assert.equal((await run(keygen, ['-o', file])).code, 0);
  return { file, recipient: (await run(keygen, ['-y', file])).stdout.trim() };
}
