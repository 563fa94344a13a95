import assert from 'node:assert/strict';
import { root } from '../support/kubesweep.ts';
import { run, temporaryFolder } from '../support/processes.ts';

export const RELEASE = { name: '0.2.0', commit: '91b140cb20a0d335123271ede9c241d7281e56e2' };

let built;

/** The program of the last release, built from this repository's history. */
export function releasedProgram() {
  built ??= (async () => {
    const { path } = temporaryFolder('kubesweep-release-');
    const script = `git -C "$0" archive ${RELEASE.commit} | tar -x && npm ci --ignore-scripts && npm run build`;
    const { code, stderr } = await run('sh', ['-c', script, root], { cwd: path, env: process.env });
    assert.equal(code, 0, stderr);
    return `${path}/dist/kubesweep.js`;
  })();
  return built;
}
