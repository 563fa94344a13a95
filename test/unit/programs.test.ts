import { expect } from 'chai';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { basename, dirname, join } from 'node:path';
import { catalog, kubernetesVersion } from '../support/catalog.ts';
import { run, spawnTracked, temporaryFolder } from '../support/processes.ts';
import { cacheName, programs } from '../support/programs.ts';
import { eventually } from '../support/wait.ts';

const sha256 = (content) => createHash('sha256').update(content).digest('hex');
const script = (body) => `#!/bin/sh\n${body}\n`;

function writeProgram(path, body) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, script(body), { mode: 0o755 });
}

describe('programs', () => {
  let scratch, cached, server, replies, sources, options;

  const fetchAll = (overrides) => programs(undefined, { ...options, ...overrides });
  const withEnv = (env) => ({ env: { ...options.env, ...env } });
  const failureOf = (promise) =>
    promise.then(
      () => expect.fail('expected a failure'),
      (error) => error.message,
    );
  const serve = (url, content) => replies.set(url, (response) => response.end(content));

  async function publish(name, { url, checksums, member }) {
    let content = script(`echo ${name}`);
    if (member) {
      writeProgram(join(scratch.path, member), `echo ${name}`);
      await run('tar', ['-czf', 'release.tar.gz', member], { cwd: scratch.path });
      content = readFileSync(join(scratch.path, 'release.tar.gz'));
    }
    serve(url, content);
    serve(checksums, member ? `${sha256('')}  other.zip\n${sha256(content)}  ${basename(url)}\n` : sha256(content));
  }

  beforeEach(async () => {
    scratch = temporaryFolder('kubesweep-programs-');
    replies = new Map();
    server = createServer((request, response) => {
      const reply = replies.get(`http://${request.headers.host}${request.url}`);
      return reply ? reply(response) : response.writeHead(404).end();
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');

    const origin = `http://127.0.0.1:${server.address().port}`;
    const host = { os: 'linux', arch: 'amd64', origins: { kubernetes: origin, github: origin, helm: origin } };
    options = { ...host, env: { XDG_CACHE_HOME: scratch.path, PATH: join(scratch.path, 'path') }, log() {} };
    sources = catalog({ ...host, version: '1.34.3' });
    cached = join(scratch.path, 'kubesweep', cacheName('1.34.3', sources));
    for (const [name, { release }] of Object.entries(sources)) if (release) await publish(name, release);
  });

  afterEach(async () => {
    server.close().closeAllConnections();
    await scratch.remove();
  });

  it('reads KUBERNETES_VERSION as a known minor version or a full one', () => {
    const versionOf = (KUBERNETES_VERSION) => kubernetesVersion({ KUBERNETES_VERSION });
    expect([undefined, '1.30', 'v1.33.1'].map(versionOf)).to.eql(['1.34.3', '1.30.3', '1.33.1']);
    expect(() => versionOf('1.3')).to.throw('Use one of 1.30, 1.31');
  });

  it('takes programs from KUBESWEEP_BIN_DIR alone, and names those it lacks', async () => {
    const dir = join(scratch.path, 'own');
    const own = withEnv({ KUBESWEEP_BIN_DIR: dir });
    for (const name of ['etcd', 'kube-apiserver', 'kube-controller-manager']) writeProgram(join(dir, name), '');
    expect(await failureOf(fetchAll(own))).to.include(`${dir}, which lacks kubectl.`);
    writeProgram(join(dir, 'kubectl'), '');
    expect(await fetchAll(own)).to.include({ dir, kubectl: join(dir, 'kubectl') });
  });

  it('prefers a conda client on PATH, asks only conda-forge, and passes on its complaint', async () => {
    writeProgram(join(options.env.PATH, 'mamba'), 'echo "refused: $*" >&2; exit 1');
    expect(await failureOf(fetchAll())).to.match(
      /refused: create .* --override-channels --channel conda-forge kubernetes-server=1.34.3 kubernetes-client/,
    );
    expect(readdirSync(cached)).to.eql([]);
  });

  it('downloads programs that run, and then needs no server', async () => {
    const { dir, ...paths } = await fetchAll();
    expect(dir).to.equal(cached);
    for (const [name, path] of Object.entries(paths)) expect((await run(path, [])).stdout).to.equal(`${name}\n`);
    replies.clear();
    expect(await fetchAll()).to.eql({ dir, ...paths });
  });

  it('downloads the tools too, and keeps the two versions of Helm apart', async () => {
    const tools = ['helm', 'helm3', 'argocd', 'promtool', 'prometheus-alertmanager'];
    const found = await programs(tools, options);
    for (const name of tools) expect((await run(found[name], [])).stdout).to.equal(`${name}\n`);
  });

  it('gives each version of Helm a conda environment of its own', async () => {
    const create = `/bin/mkdir -p "$5/bin"; printf '#!/bin/sh\\necho %s\\n' "$9" > "$5/bin/helm"; /bin/chmod +x "$5/bin/helm"`;
    writeProgram(join(options.env.PATH, 'micromamba'), create);
    const { helm, helm3 } = await programs(['helm', 'helm3'], options);
    expect((await run(helm, [])).stdout).to.match(/^kubernetes-helm=4\./);
    expect((await run(helm3, [])).stdout).to.match(/^kubernetes-helm=3\./);
  });

  it('takes no program from the cache of another catalog', async () => {
    const earlier = cacheName('1.34.3', { ...sources, helm: sources.helm3 });
    for (const folder of ['kubernetes-1.34.3', earlier]) {
      writeProgram(join(scratch.path, 'kubesweep', folder, 'helm'), 'echo stale');
    }
    expect((await run((await programs(['helm'], options)).helm, [])).stdout).to.equal('helm\n');
  });

  it('says how to get Redis, whose maker publishes no builds', async () => {
    expect(await failureOf(programs(['redis-server'], options))).to.match(/redis-server .* or apt\. Put micromamba/);
  });

  it("turns to the maker's release when apt cannot provide a program", async () => {
    writeProgram(join(options.env.PATH, 'apt-get'), `echo "$3 $4" >> "${scratch.path}/asked"; exit 100`);
    expect((await run((await programs(['promtool'], options)).promtool, [])).stdout).to.equal('promtool\n');
    expect(readFileSync(join(scratch.path, 'asked'), 'utf8')).to.include('download promtool\ndownload prometheus');
  });

  it("asks the system's own mirror for the release of Debian that has etcd 3.5", async () => {
    const list = 'case "$3" in *SourceList=*) /bin/cat "${3#*=}";; *) exit 100;; esac';
    const uris = `case "$*" in *--print-uris) echo "'http://mirror.test/debian/dists/old/InRelease' x 0"; exit;; esac`;
    writeProgram(join(options.env.PATH, 'apt-get'), `${uris}\n${list} > "${scratch.path}/asked"`);
    await programs(['etcd'], options);
    expect(readFileSync(join(scratch.path, 'asked'), 'utf8')).to.include('] http://mirror.test/debian trixie main');
  });

  it('caches nothing when a package lacks its program', async () => {
    writeProgram(join(options.env.PATH, 'conda'), 'exit 0');
    expect(await failureOf(programs(['helm'], options))).to.include('the package for helm does not hold it');
    expect(readdirSync(cached)).to.eql([]);
  });

  it('takes Lua from npm when there is no conda client, and runs no install script', async () => {
    const installed = join(scratch.path, 'installed');
    writeProgram(join(installed, '.bin', 'fengari'), 'echo lua');
    const npm = `echo "$*" > "${scratch.path}/asked"; /bin/ln -s "${installed}" "$3/node_modules"`;
    writeProgram(join(options.env.PATH, 'npm'), npm);
    expect((await run((await programs(['lua'], options)).lua, [])).stdout).to.equal('lua\n');
    expect(readFileSync(join(scratch.path, 'asked'), 'utf8')).to.match(/--ignore-scripts .*fengari-node-cli@\d/);
  });

  it('lets several installs run at once', async () => {
    for (const { etcd } of await Promise.all([fetchAll(), fetchAll(), fetchAll()])) {
      expect((await run(etcd, [])).stdout).to.equal('etcd\n');
    }
  });

  it('says what to do on a system that has no server downloads', async () => {
    expect(await failureOf(fetchAll({ os: 'darwin' }))).to.match(/kube-apiserver.* on darwin.*KUBESWEEP_BIN_DIR/);
  });

  const cutShort = (response) =>
    response.writeHead(200, { 'content-length': 99 }).write('#!', () => response.destroy());
  const faults = {
    'does not match its checksum': [({ url }) => serve(url, 'altered'), /kubectl has the SHA-256 \w+, but \w+ is/],
    'has no published checksum': [({ checksums }) => serve(checksums, '<html>'), /has no checksum for kubectl/],
    'is not found': [({ url }) => replies.delete(url), /cannot download .*kubectl: HTTP 404/],
    'is cut short': [({ url }) => replies.set(url, cutShort), /cannot download .*kubectl: /],
  };
  for (const [fault, [inject, message]] of Object.entries(faults)) {
    it(`caches nothing when a download ${fault}`, async () => {
      inject(sources.kubectl.release);
      expect(await failureOf(fetchAll())).to.match(message);
      expect(readdirSync(cached)).to.eql([]);
    });
  }

  it('starts over after being killed in the middle of a download', async () => {
    const { release } = sources.kubectl;
    const stalled = new Promise((resolve) => replies.set(release.url, (response) => response.write('#!', resolve)));
    const source = `
      import { programs } from '${new URL('../support/programs.ts', import.meta.url)}';
      await programs(undefined, ${JSON.stringify(options)});`;
    const installer = spawnTracked(process.execPath, ['--import=tsx', '--input-type=module', '--eval', source]);
    await stalled;
    await installer.stop('SIGKILL');
    expect(existsSync(join(cached, 'kubectl'))).to.equal(false);
    await eventually(() => expect(readdirSync(cached)).to.eql([]));

    await publish('kubectl', release);
    expect((await run((await fetchAll()).kubectl, [])).stdout).to.equal('kubectl\n');
  });
});
