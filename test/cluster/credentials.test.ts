import { chmodSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect } from 'chai';
import { MAX_IN_FLIGHT } from '../../src/queue/work-queue.ts';
import { clientCertificate } from '../support/certificate.ts';
import { useCluster } from '../support/cluster.ts';
import { kinds } from '../support/fixtures.ts';
import { startPrefixed, startSocks, startTunnel } from '../support/gateways.ts';
import { kubesweep, root } from '../support/kubesweep.ts';
import { temporaryFolder } from '../support/processes.ts';
import { logged } from '../support/logged.ts';
import { newShard } from '../support/shard.ts';
import { newToken } from '../support/tokens.ts';

const OBJECTS = 40;
const preload = (name) => `--import=${root}test/support/preload/${name}.js`;

/** Notes each run with what it was told, and answers with the file `reply` beside it. */
const PLUGIN = `#!/bin/sh
folder=$(dirname "$0")
echo "\${KUBERNETES_EXEC_INFO:-null}" >> "$folder/runs"
cat "$folder/reply"
`;
const EXEC_API = 'client.authentication.k8s.io/v1';

describe('credentials', () => {
  const scratch = temporaryFolder('kubesweep-credentials-').path;
  // With the ServiceAccount's name and group, a certificate has the shipped rights too.
  const { cert, key } = clientCertificate('system:serviceaccount:kubesweep-system:kubesweep', 'system:serviceaccounts');
  const cluster = useCluster({ apiServerFlags: [`--client-ca-file=${write('client-ca.crt', cert)}`] });
  before(() => cluster.grantAll([kinds.ConfigMap], { release: false }));

  /** Replaces the file in one step, as the kubelet does. */
  function write(file, content) {
    const path = join(scratch, file);
    mkdirSync(join(path, '..'), { recursive: true });
    writeFileSync(`${path}.new`, typeof content === 'string' ? content : JSON.stringify(content));
    renameSync(`${path}.new`, path);
    return path;
  }

  function config({ user = { token: cluster.account.token }, ...server } = {}) {
    return {
      apiVersion: 'v1',
      kind: 'Config',
      clusters: [
        { name: 'c', cluster: { server: cluster.url, 'certificate-authority-data': btoa(cluster.ca), ...server } },
      ],
      users: [{ name: 'u', user }],
      contexts: [{ name: 'main', context: { cluster: 'c', user: 'u' } }],
      'current-context': 'main',
    };
  }

  /** Starts an operator on a shard of its own. Each call of `sweeps` proves that it lists, deletes and reports. */
  async function start(name, { flags = [], kubeconfig = null, ...options }) {
    const shard = await newShard(cluster, name);
    const operator = cluster.startOperator([...shard.flags, ...flags], { kubeconfig, ...options });
    let deleted = 0;
    async function sweeps() {
      await shard.litter(OBJECTS);
      deleted += OBJECTS;
      await cluster.expectStatus(name, { deleted, matched: 0 }).catch((error) => {
        throw new Error(`${error.message}\n${operator.output.slice(-2000)}`);
      });
    }
    return Object.assign(operator, { ...shard, sweeps });
  }

  async function expectToWork(name, options) {
    const operator = await start(name, options);
    await operator.sweeps().finally(() => operator.stop('SIGKILL'));
  }

  const withConfig = (name, settings) => ({ kubeconfig: write(`${name}/config`, config(settings)) });

  function plugin(name, status) {
    const reply = (next) => write(`${name}/reply`, { apiVersion: EXEC_API, kind: 'ExecCredential', status: next });
    const command = write(`${name}/plugin`, PLUGIN);
    chmodSync(command, 0o755);
    reply(status);
    return {
      reply,
      exec: { apiVersion: EXEC_API, command, interactiveMode: 'Never' },
      runs: () =>
        readFileSync(join(scratch, name, 'runs'), 'utf8')
          .trim()
          .split('\n'),
    };
  }

  /** Each takes a first token, and gives an operator's options and the way to hand it the next token. */
  const rotations = {
    pod(token) {
      const rotate = (next) => write('pod/token', next);
      rotate(token);
      write('pod/ca.crt', cluster.ca);
      write('pod/namespace', 'kubesweep-system');
      return { rotate, options: inPod('pod') };
    },
    file(token) {
      const rotate = (next) => write('file/token', `${next}\n`);
      rotate(token);
      return { rotate, options: withConfig('file', { user: { tokenFile: 'token' } }) };
    },
    plugin(token) {
      const expirationTimestamp = new Date(Date.now() + 3_600_000).toISOString();
      const { exec, reply } = plugin('plugin', { token, expirationTimestamp });
      return {
        rotate: (next) => reply({ token: next, expirationTimestamp }),
        options: withConfig('plugin', { user: { exec } }),
      };
    },
  };

  function inPod(folder) {
    const { hostname, port } = new URL(cluster.url);
    const env = { KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port, POD_FILES: join(scratch, folder) };
    return { env, nodeArgs: [preload('pod-files')] };
  }

  // A revoked token works for ten more seconds, so these start first and are looked at last.
  const rotated = {};
  before(() => {
    for (const [name, arrange] of Object.entries(rotations)) {
      (rotated[name] = rotateToken(name, arrange)).catch(() => {});
    }
  });

  async function rotateToken(name, arrange) {
    const [first, second] = await Promise.all([newToken(cluster), newToken(cluster)]);
    const { rotate, options } = arrange(first.token);
    const operator = await start(name, options);
    await operator.sweeps();
    rotate(second.token);
    await first.revoke();
    await operator.sweeps();
    await operator.stop('SIGKILL');
    return [first, second].map(({ requests }) => requests(({ verb }) => verb === 'delete').length);
  }

  describe('in a kubeconfig', () => {
    it('a client certificate works, from files named relative to it', async () => {
      write('certificate/tls.crt', cert);
      write('certificate/tls.key', key);
      const user = { 'client-certificate': 'tls.crt', 'client-key': 'tls.key' };
      await expectToWork('certificate', withConfig('certificate', { user }));
    });

    it('an exec plugin is not run again for every request, even if it gives no expiry', async () => {
      const { exec, runs } = plugin('exec', { token: cluster.account.token });
      await expectToWork('exec', withConfig('exec', { user: { exec } }));
      expect(runs()).to.have.length(1);
    });

    it('an exec plugin is found beside it, is told what kubectl tells it, and may give a certificate', async () => {
      const { exec, runs } = plugin('beside', { clientCertificateData: cert, clientKeyData: key });
      await expectToWork('beside', withConfig('beside', { user: { exec: { ...exec, command: './plugin' } } }));
      expect(JSON.parse(runs()[0])).to.deep.include({ apiVersion: EXEC_API, kind: 'ExecCredential' });
    });

    for (const [scheme, startProxy] of Object.entries({ http: startTunnel, socks5: startSocks })) {
      it(`a proxy-url for ${scheme} carries the requests, over connections that are kept`, async () => {
        const { url, tunnels } = await startProxy(cluster);
        const settings = { server: 'https://plane.test', 'tls-server-name': 'kubernetes', 'proxy-url': url };
        const operator = await start(scheme, { ...withConfig(scheme, settings), nodeArgs: [preload('loopback-only')] });
        for (let round = 0; round < 4; round++) await operator.sweeps();
        await operator.stop('SIGKILL');
        expect([...new Set(tunnels)]).to.eql(['plane.test:443']);
        // One for each write that may be in flight, and some for watches and reads, however many objects go.
        expect(tunnels.length).to.be.below(MAX_IN_FLIGHT + 20);
      });
    }

    it("a path in the server's URL is put before every request", async () => {
      const { url, strays } = await startPrefixed(cluster, '/k8s/clusters/c-1');
      await expectToWork('prefix', withConfig('prefix', { server: `${url}/` }));
      expect(strays).to.eql([]);
    });

    it('a server that the given authority did not sign is not trusted', async () => {
      const { token, requests } = await newToken(cluster);
      const settings = { user: { token }, 'certificate-authority-data': btoa(cert) };
      const operator = await start('untrusted', withConfig('untrusted', settings));
      expect((await logged(operator, 'cannot read policies; trying again')).reason).to.match(/certificate/);
      await operator.stop('SIGKILL');
      expect(requests()).to.eql([]);
      expect(operator.output).not.to.include(token);
    });
  });

  describe('choosing a cluster', () => {
    it('merges the files in KUBECONFIG: the first to set a name wins, and a missing one is passed over', async () => {
      const { users, ...places } = config();
      const files = [
        join(scratch, 'absent'),
        write('merge/user', { apiVersion: 'v1', kind: 'Config', users }),
        write('merge/places', { ...places, users: [{ name: 'u', user: { token: 'shadowed' } }] }),
      ];
      await expectToWork('merge', { env: { KUBECONFIG: files.join(delimiter) } });
    });

    it('takes --context over the current one, in the file in the home folder', async () => {
      const both = config();
      both.users.push({ name: 'nobody', user: { token: 'wrong' } });
      both.contexts.push({ name: 'other', context: { cluster: 'c', user: 'nobody' } });
      write('home/.kube/config', { ...both, 'current-context': 'other' });
      await expectToWork('context', { flags: ['--context', 'main'], env: { HOME: join(scratch, 'home') } });
    });

    it("in a Pod, protects the Pod's own namespace", async () => {
      const ns = await cluster.newNamespace('own');
      write('own/token', cluster.account.token);
      write('own/ca.crt', cluster.ca);
      write('own/namespace', ns);
      const shard = await newShard(cluster, 'own', { namespaces: ['own-*'] });
      await shard.litter(1);
      const spared = await cluster.api.create({
        apiVersion: 'v1',
        kind: 'ConfigMap',
        metadata: { namespace: ns, name: 'old-0' },
      });
      const operator = cluster.startOperator(shard.flags, { kubeconfig: null, ...inPod('own') });
      await cluster.expectStatus('own', { deleted: 1, due: 0 });
      await operator.stop();
      expect(await cluster.api.get(spared)).to.eql(spared);
    });

    it('in a Pod, takes the ServiceAccount if the kubeconfig is empty', async () => {
      write('blank/token', cluster.account.token);
      write('blank/ca.crt', cluster.ca);
      const { env, nodeArgs } = inPod('blank');
      await expectToWork('blank', { env: { ...env, KUBECONFIG: write('blank/config', '') }, nodeArgs });
    });

    const deadEnds = {
      'there is no kubeconfig': () => [[], /no cluster to talk to/],
      'the kubeconfig is missing': () => [['--kubeconfig', join(scratch, 'absent')], /cannot read the kubeconfig/],
      'the kubeconfig is empty': () => [['--kubeconfig', write('empty', '')], /kubeconfig/],
      'the context is unknown': () => [
        ['--kubeconfig', cluster.account.kubeconfig, '--context', 'prod'],
        /"prod".*plane/,
      ],
    };
    for (const [situation, arrange] of Object.entries(deadEnds)) {
      it(`says so and connects nowhere when ${situation}`, async () => {
        const [flags, message] = arrange();
        const { code, stderr } = await kubesweep(['run', ...flags], { env: { NODE_OPTIONS: preload('no-network') } });
        expect(stderr).to.match(message);
        expect(code).to.be.oneOf([1, 2]);
      });
    }
  });

  describe('a revoked token is replaced, with no restart, by the new one', () => {
    const sources = { pod: "in a Pod's volume", file: 'in a tokenFile', plugin: 'from an exec plugin' };
    for (const [name, source] of Object.entries(sources)) {
      it(source, async () => expect(await rotated[name]).to.eql([OBJECTS, OBJECTS]));
    }
  });
});
