import { expect } from 'chai';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { root } from '../support/kubesweep.ts';
import { FIRST_ID } from '../support/node/requirements.ts';
import { spawnTracked } from '../support/processes.ts';
import { eventually } from '../support/wait.ts';

/** Starts a node with a Pod, prints what the node says of itself, and stays. */
const OWNER = `
  import { pod } from './test/support/fixtures.ts';
  import { startNode } from './test/support/node/node.ts';
  import { podsIn, running } from './test/support/node/pods.ts';
  import { eventually } from './test/support/wait.ts';
  const node = await startNode();
  await eventually(() => node.api.create(pod('default', 'idle', { spec: running('sleep inf') })));
  await podsIn(node, 'default');
  const read = async (...command) => (await node.inside(...command)).trim();
  const [users, routes, mounts] = await Promise.all([
    read('readlink', '/proc/1/ns/user'),
    read('busybox', 'ip', 'route'),
    read('cat', '/proc/1/mounts'),
  ]);
  console.log(JSON.stringify({ dir: node.dir, users, routes, mounts }));
  setInterval(() => {}, 1000);`;

/** The name and the user id of each process in a user namespace. */
function processesIn(users) {
  return readdirSync('/proc').flatMap((pid) => {
    try {
      if (readlinkSync(`/proc/${pid}/ns/user`) !== users) return [];
      const [, name, state, uid] = /Name:\t(.*)[^]*State:\t(.)[^]*Uid:\t(\d+)/.exec(
        readFileSync(`/proc/${pid}/status`, 'utf8'),
      );
      return state === 'Z' ? [] : { name, uid: Number(uid) };
    } catch {
      return [];
    }
  });
}

/* One story, in which a test goes on from where the one before it ended. */
describe('a node of the tests', () => {
  let owner, node;
  before(async () => {
    const args = ['--import', 'tsx', '--input-type=module', '--eval', OWNER];
    owner = spawnTracked(process.execPath, args, { cwd: root, stdio: ['ignore', 'pipe', 'inherit'] });
    const failed = owner.exited.then(() => expect.fail('the node did not start'));
    node = JSON.parse(await Promise.race([once(createInterface({ input: owner.stdout }), 'line'), failed]));
  });
  after(() => owner?.stop('SIGKILL'));

  it('runs its servers and its Pods under ids that mean nothing to the machine', () => {
    // nsenter is the machine's own, and only waits for a server.
    const processes = processesIn(node.users).filter(({ name }) => name !== 'nsenter');
    expect(processes.map(({ name }) => name)).to.include.members(['etcd', 'kubelet', 'containerd', 'sleep']);
    expect(processes.filter(({ uid }) => uid < FIRST_ID)).to.eql([]);
  });

  it("has no route but to its Pods and Services, and the machine's cgroups and programs only to read", () => {
    expect(node.routes.match(/^\S+/gm)).to.have.members(['10.96.0.0/24', '10.244.0.0/24']);
    const options = [...node.mounts.matchAll(/^\S+ \/(?:usr|sys\/fs\/cgroup\S*) \S+ (r.)/gm)].map(([, mode]) => mode);
    expect(options.length).to.be.above(1);
    expect([...new Set(options)]).to.eql(['ro']);
  });

  it('leaves no process and no folder when its test is killed', async () => {
    expect(existsSync(node.dir)).to.equal(true);
    await owner.stop('SIGKILL');
    await eventually(() => expect(processesIn(node.users)).to.eql([]));
    await eventually(() => expect(existsSync(node.dir)).to.equal(false));
  });
});
