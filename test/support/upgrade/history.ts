import assert from 'node:assert/strict';
import { npmEnvironment } from '../install/checkout.ts';
import { root } from '../kubesweep.ts';
import { run, temporaryFolder } from '../processes.ts';

/** The release before this version. */
export const RELEASE = { name: '0.2.0', commit: '91b140cb20a0d335123271ede9c241d7281e56e2' };

let built;

/** The folder of a built checkout of that release, from this repository's history. A shallow clone lacks it. */
export function releasedCheckout() {
  built ??= (async () => {
    const { path } = temporaryFolder('kubesweep-release-');
    const script = `git -C "$0" archive ${RELEASE.commit} | tar -x && npm ci --ignore-scripts && npm run build`;
    const { code, stderr } = await run('sh', ['-c', script, root], { cwd: path, env: npmEnvironment });
    assert.equal(code, 0, stderr);
    return path;
  })();
  return built;
}

export const releasedProgram = async () => `${await releasedCheckout()}/dist/kubesweep.js`;
