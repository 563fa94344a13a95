import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { expect } from 'chai';
import { findCluster } from '../../src/kube/config.ts';
import { Withdrawn } from '../../src/kube/errors.ts';
import { HttpTransport } from '../../src/kube/http.ts';
import { authority, clientCertificate, serverCertificate } from '../support/certificate.ts';
import { useCluster } from '../support/cluster.ts';
import { kinds, policy } from '../support/fixtures.ts';
import { startPlain, startSocks, startTunnel } from '../support/gateways.ts';
import { kubesweep, program, root } from '../support/kubesweep.ts';
import { spawnTracked, temporaryFolder } from '../support/processes.ts';
import { programs } from '../support/programs.ts';
import { eventually } from '../support/wait.ts';

const LOOPBACK_ONLY = `--import=${root}test/support/preload/loopback-only.js`;
const LEFT_LOOPBACK = 99;
const V1 = 'client.authentication.k8s.io/v1';

describe('connecting, beside kubectl', () => {
  const scratch = temporaryFolder('kubesweep-connection-').path;
  const rootCa = authority('root');
  const intermediate = authority('intermediate', rootCa);
  const leaf = serverCertificate('chain.test', intermediate);
  const [alice, bob] = ['alice', 'bob'].map((name) => clientCertificate(name, 'people'));
  const cluster = useCluster({
    apiServerFlags: [
      `--client-ca-file=${write('clients.crt', alice.cert + bob.cert)}`,
      `--tls-sni-cert-key=${write('chain.crt', leaf.cert + intermediate.cert)},${write('chain.key', leaf.key)}`,
    ],
  });

  // Any user may do what these ask, and nobody without credentials.
  const KUBECTL = ['get', '--raw', '/api'];
  const anyPolicy = policy('any', { targets: [kinds.ConfigMap], namespaces: ['any'], ttl: '1h' });
  const KUBESWEEP = ['rbac', '-f', write('policy.json', anyPolicy)];

  /** Only the proxies of these tests lead from this name to the plane. */
  const behindProxy = { server: 'https://plane.test:6443', 'tls-server-name': 'kubernetes.default' };

  function write(file, content, mode) {
    const path = join(scratch, file);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content), { mode });
    return path;
  }

  function config({ user = { token: cluster.account.token }, ...server } = {}, file = randomUUID()) {
    const settings = { server: cluster.url, 'certificate-authority-data': btoa(cluster.ca), ...server };
    return write(file, {
      clusters: [{ name: 'c', cluster: settings }],
      users: [{ name: 'u', user }],
      contexts: [{ name: 'main', context: { cluster: 'c', user: 'u' } }],
      'current-context': 'main',
    });
  }

  const viaKubectl = (kubeconfig, env) => cluster.kubectl(KUBECTL, { kubeconfig, env });
  const viaKubesweep = (KUBECONFIG, env) =>
    kubesweep(KUBESWEEP, { env: { ...env, KUBECONFIG, NODE_OPTIONS: LOOPBACK_ONLY } });

  async function expectOnlyKubesweepToConnect(kubeconfig, env) {
    const { code, stderr } = await viaKubesweep(kubeconfig, env);
    expect(code, stderr).to.equal(0);
  }

  /** Both must connect, and `observe` must find the same after each. Returns what it found. */
  async function expectBothToConnect(kubeconfig, { env, observe = () => undefined } = {}) {
    const found = [];
    for (const via of [viaKubectl, viaKubesweep]) {
      const result = await via(kubeconfig, env);
      expect(result.code, `${via.name}: ${result.stderr}`).to.equal(0);
      found.push(observe(result));
    }
    expect(found[1]).to.eql(found[0]);
    return found[1];
  }

  /** Returns what kubesweep said. */
  async function expectBothToRefuse(kubeconfig, message, env) {
    expect((await viaKubectl(kubeconfig, env)).code, 'kubectl').to.equal(1);
    const { code, stderr } = await viaKubesweep(kubeconfig, env);
    expect(stderr).to.match(message);
    expect(code).to.equal(1);
    return stderr;
  }

  const drain = (list) => [...new Set(list.splice(0))];
  const transportFor = (kubeconfig) => new HttpTransport(findCluster({ kubeconfig }), 'test');

  async function whoAmI(transport, more) {
    const body = { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' };
    const path = '/apis/authentication.k8s.io/v1/selfsubjectreviews';
    return JSON.parse((await transport.exchange({ verb: 'create', path, body, ...more })).body).status.userInfo;
  }

  describe('TLS', () => {
    const trusting = ({ cert }) =>
      config({ 'certificate-authority-data': btoa(cert), 'tls-server-name': 'chain.test' });

    for (const [name, trusted] of Object.entries({ root: rootCa, intermediate, "server's own certificate": leaf })) {
      it(`takes the ${name} as the certificate-authority`, () => expectBothToConnect(trusting(trusted)));
    }

    it('refuses another intermediate of the same root, even of the same name', () =>
      expectBothToRefuse(trusting(authority('intermediate', rootCa)), /certificate/));

    it('refuses a certificate that is not for tls-server-name', () =>
      expectBothToRefuse(config({ 'tls-server-name': 'other.test' }), /other\.test/));

    it('takes an address as tls-server-name, without a warning', async () => {
      const kubeconfig = config({ 'tls-server-name': '127.0.0.1' });
      expect(await expectBothToConnect(kubeconfig, { observe: ({ stderr }) => stderr })).to.equal('');
    });

    it('checks nothing under insecure-skip-tls-verify', () =>
      expectBothToConnect(config({ 'certificate-authority-data': null, 'insecure-skip-tls-verify': true })));
  });

  describe('proxies', () => {
    const login = 'me@corp:p/ss w%rd';
    const withLogin = (url) => url.replace('//', `//${login.split(':').map(encodeURIComponent).join(':')}@`);
    const kindsOfProxy = {
      HTTP: (options) => startTunnel(cluster, options),
      HTTPS: (options) => startTunnel(cluster, { ...options, tls: cluster.tls }),
      SOCKS5: (options) => startSocks(cluster, options),
    };

    async function expectTunnel({ tunnels }, settings, env) {
      const asked = await expectBothToConnect(config(settings), { env, observe: () => drain(tunnels) });
      expect(asked).to.eql([new URL(settings.server).host]);
    }

    for (const [kind, start] of Object.entries(kindsOfProxy)) {
      it(`goes through the ${kind} proxy in HTTPS_PROXY, which resolves the name`, async () => {
        const proxy = await start();
        await expectTunnel(proxy, behindProxy, { HTTPS_PROXY: proxy.url });
      });

      it(`logs in to the ${kind} proxy in proxy-url`, async () => {
        const proxy = await start({ login });
        await expectTunnel(proxy, { ...behindProxy, 'proxy-url': withLogin(proxy.url) });
      });

      it(`names the ${kind} proxy that refuses a password, and not the password`, async () => {
        const { url } = await start({ login: 'me:other' });
        const message = new RegExp(`proxy ${new URL(url).host}, which HTTPS_PROXY names: .*Authentication`);
        const said = await expectBothToRefuse(config(behindProxy), message, { HTTPS_PROXY: withLogin(url) });
        expect(said).not.to.match(/corp|w%/);
      });

      it(`asks whether a write is still permitted once the ${kind} proxy has connected it`, async () => {
        const { url, tunnels } = await start();
        const transport = transportFor(config({ ...behindProxy, 'proxy-url': url }));
        const outcome = await whoAmI(transport, { permitted: () => tunnels.length === 0 }).catch((error) => error);
        expect(outcome).to.be.instanceOf(Withdrawn);
      });
    }

    it('takes https_proxy in lower case, and without a scheme', async () => {
      const proxy = await startTunnel(cluster);
      await expectTunnel(proxy, behindProxy, { https_proxy: new URL(proxy.url).host });
    });

    it("checks the server's certificate against the server's name, not the proxy's", async () => {
      const proxy = await startTunnel(cluster);
      const env = { HTTPS_PROXY: proxy.url };
      const chain = { server: 'https://chain.test:6443', 'certificate-authority-data': btoa(intermediate.cert) };
      await expectTunnel(proxy, chain, env);
      await expectBothToRefuse(config({ server: behindProxy.server }), /plane\.test/, env);
    });

    it('trusts an HTTPS proxy of another authority only if Node does', async () => {
      const { url } = await startTunnel(cluster, { tls: serverCertificate('127.0.0.1', rootCa) });
      const kubeconfig = config({ 'proxy-url': url });
      await expectBothToRefuse(kubeconfig, /certificate/);
      await expectOnlyKubesweepToConnect(kubeconfig, { NODE_EXTRA_CA_CERTS: write('root.crt', rootCa.cert) });
    });

    it('goes round the proxy for a name in NO_PROXY, and not for a near miss', async () => {
      const proxy = await startTunnel(cluster);
      const env = (NO_PROXY) => ({ HTTPS_PROXY: proxy.url, NO_PROXY });
      await expectTunnel(proxy, behindProxy, env('lane.test, .plane.test,plane.test:443,192.0.2.0/24'));
      // Nothing could stop kubectl from looking the name up.
      expect((await viaKubesweep(config(behindProxy), env('other.test,plane.test'))).code).to.equal(LEFT_LOOPBACK);
      expect(proxy.tunnels).to.eql([]);
    });

    it('never takes a proxy for loopback from the environment', async () => {
      const { url, tunnels } = await startTunnel(cluster);
      await expectBothToConnect(config(), { env: { HTTPS_PROXY: url } });
      expect(tunnels).to.eql([]);
    });

    it('takes proxy-url over the environment, even for loopback', async () => {
      const [named, other] = await Promise.all([startTunnel(cluster), startTunnel(cluster)]);
      const env = { HTTPS_PROXY: other.url, NO_PROXY: '*' };
      await expectTunnel(named, { server: cluster.url, 'proxy-url': named.url }, env);
      expect(other.tunnels).to.eql([]);
    });

    it("does not take a proxy's 404 for the API server's", async () => {
      const { url } = await startTunnel(cluster, { refusal: 404 });
      await expectBothToRefuse(config({ 'proxy-url': url }), /cannot reach the cluster: through the proxy .* 404/);
    });

    it('hands plain HTTP to the proxy in HTTP_PROXY, with no tunnel', async () => {
      const { url, requests } = await startPlain(cluster, cluster.account.token);
      const seen = ({ url, headers }) => `${new URL(url).origin} ${headers['proxy-authorization']}`;
      const found = await expectBothToConnect(config({ server: 'http://plane.test:8001' }), {
        env: { HTTP_PROXY: withLogin(url) },
        observe: () => drain(requests.splice(0).map(seen)),
      });
      expect(found).to.eql([`http://plane.test:8001 Basic ${btoa(login)}`]);
    });
  });

  describe('impersonation', () => {
    const identity = {
      as: 'Zoë 山田',
      'as-uid': '1234',
      'as-groups': ['cn=ops,dc=corp', 'équipe'],
      'as-user-extra': { 'example.com/(Scopes) 100%': ['view', 'edit'], reason: ['clean-up'] },
    };
    let admin;
    before(async () => {
      admin = await cluster.user('impersonator');
      await cluster.kubectl(['create', 'clusterrolebinding', 'a', '--clusterrole=cluster-admin', '--user', admin.name]);
      await eventually(async () => expect((await viaKubectl(config({ user: asAdmin(identity) }))).code).to.equal(0));
    });
    const asAdmin = (more) => ({ token: admin.token, ...more });

    it('acts as the user, uid, groups and extras that it is given', async () => {
      await expectBothToConnect(config({ user: asAdmin(identity) }));
      const actedAs = (client) =>
        eventually(() => {
          const events = cluster.audit(({ user, userAgent }) => user.username === admin.name && client.test(userAgent));
          return events.findLast(({ responseStatus }) => responseStatus.code === 200).impersonatedUser;
        });
      expect(await actedAs(/^kubesweep/)).to.eql(await actedAs(/^kubectl/));
      expect(await actedAs(/^kubesweep/)).to.include({ username: identity.as, uid: '1234' });
    });

    it('is the same user in a request that has a body', async () => {
      const kubeconfig = config({ user: asAdmin(identity) });
      const { stdout } = await cluster.kubectl(['auth', 'whoami', '-o', 'json'], { kubeconfig });
      expect(await whoAmI(transportFor(kubeconfig))).to.eql(JSON.parse(stdout).status.userInfo);
    });

    for (const key of ['as-uid', 'as-groups', 'as-user-extra']) {
      it(`does not act as itself when ${key} comes without as`, () =>
        expectBothToRefuse(config({ user: asAdmin({ [key]: identity[key] }) }), /need "as"/));
    }

    it('refuses as-groups that is not a list', () =>
      expectBothToRefuse(config({ user: asAdmin({ as: 'me', 'as-groups': 'ops' }) }), /as-groups is not a list/));
  });

  describe('files', () => {
    const blanks = {
      'is empty': '',
      'has only comments': '# nothing yet\r\n\r\n',
      'has only a document marker': '---\n',
      'kubectl has emptied': 'apiVersion: v1\nkind: Config\nclusters: null\nusers: null\ncurrent-context: ""\n',
    };
    for (const [state, text] of Object.entries(blanks)) {
      it(`passes over a file in KUBECONFIG that ${state}`, () =>
        expectBothToConnect([write(randomUUID(), text), '', config(), '/dev/null'].join(delimiter)));
    }

    it('reads a byte order mark, CRLF, merge keys, yes, and a closing document marker', () => {
      const lines = [
        '\uFEFFpreferences: &lax {insecure-skip-tls-verify: yes}',
        `clusters: [{name: c, cluster: {<<: *lax, server: "${cluster.url}/"}}]`,
        `users: [{name: u, user: {token: ${cluster.account.token}}}, {name: unused, user: {exec: {}}}]`,
        'contexts: [{name: main, context: {cluster: c, user: u}}]',
        'current-context: main',
        '---',
      ];
      return expectBothToConnect(write('typed', lines.join('\r\n')));
    });

    it('finds a relative path from the file that names it', () => {
      write('places/ca.crt', cluster.ca);
      write('people/keys/token', `${cluster.account.token}\n`);
      const people = write('people/config', { users: [{ name: 'u', user: { tokenFile: 'keys/token' } }] });
      const settings = { user: {}, 'certificate-authority-data': null, 'certificate-authority': '../places/ca.crt' };
      return expectBothToConnect([people, config(settings, 'places/config')].join(delimiter));
    });

    it('takes tokenFile over token, unless it cannot be read', async () => {
      const { token } = cluster.account;
      await expectBothToConnect(config({ user: { token: 'stale', tokenFile: write('token', token) } }));
      await expectBothToConnect(config({ user: { token, tokenFile: 'absent' } }));
    });

    it('takes a server without a scheme for plain HTTP, and sends it no token', async () => {
      const { url, requests } = await startPlain(cluster, cluster.account.token);
      await expectBothToConnect(config({ server: new URL(url).host }));
      expect(drain(requests.map(({ headers }) => headers.authorization))).to.eql([undefined]);
    });

    it('says that a file in UTF-16 must be saved as UTF-8', async () => {
      const path = join(scratch, 'utf-16');
      writeFileSync(path, '\uFEFFcurrent-context: main\n', 'utf16le');
      expect((await viaKubesweep(path)).stderr).to.include('utf-16: not UTF-8 text');
    });

    it('names the line that is not YAML, and quotes nothing', async () => {
      const broken = write('broken', 'users:\n- name: u\n  user: {token: *hunter2}\n');
      expect(await expectBothToRefuse(broken, /broken: line 3/)).not.to.include('hunter2');
    });
  });

  describe('exec plugins', () => {
    const credential = (status, apiVersion = V1) => JSON.stringify({ apiVersion, kind: 'ExecCredential', status });

    /** `script` runs in the plugin's own folder, where the file `reply` has a good token. */
    function plugin(script, settings) {
      const folder = randomUUID();
      const command = write(`${folder}/plugin`, `#!/bin/sh\ncd "$(dirname "$0")"\n${script}\n`, 0o755);
      const exec = { apiVersion: V1, command, interactiveMode: 'Never', ...settings };
      const reply = (status) => write(`${folder}/reply`, credential(status, exec.apiVersion));
      reply({ token: cluster.account.token });
      function take(file) {
        const path = join(scratch, folder, file);
        const text = existsSync(path) ? readFileSync(path, 'utf8') : undefined;
        rmSync(path, { force: true });
        return text;
      }
      return { exec, user: { exec }, reply, take };
    }
    const NOTE_INFO = 'printf %s "$KUBERNETES_EXEC_INFO" > info';

    for (const apiVersion of [V1, `${V1}beta1`]) {
      it(`tells a plugin of ${apiVersion} about the cluster under provideClusterInfo`, async () => {
        const { user, take } = plugin(`${NOTE_INFO}; cat reply`, { apiVersion, provideClusterInfo: true });
        const { url } = await startTunnel(cluster);
        const extensions = [
          { name: 'other', extension: { no: 1 } },
          { name: 'client.authentication.k8s.io/exec', extension: { audience: 'plane', tries: [1, true] } },
        ];
        const kubeconfig = config({
          ...behindProxy,
          user,
          extensions,
          'proxy-url': url,
          'disable-compression': true,
          'certificate-authority-data': null,
          'certificate-authority': write('plane.crt', cluster.ca),
        });
        const info = await expectBothToConnect(kubeconfig, { observe: () => JSON.parse(take('info')) });
        expect(info.spec.cluster).to.deep.include({ server: behindProxy.server, config: extensions[1].extension });
      });
    }

    it('tells it no more of the cluster than is set, and nothing unless it asks', async () => {
      for (const provideClusterInfo of [true, false]) {
        const { user, take } = plugin(`${NOTE_INFO}; cat reply`, { provideClusterInfo });
        const kubeconfig = config({ user, 'certificate-authority-data': null, 'insecure-skip-tls-verify': true });
        const { spec } = await expectBothToConnect(kubeconfig, { observe: () => JSON.parse(take('info')) });
        expect('cluster' in spec).to.equal(provideClusterInfo);
      }
    });

    it('passes args untouched, and env over its own environment', async () => {
      const env = [
        { name: 'PROFILE', value: 'prod' },
        { name: 'REGION', value: '' },
      ];
      const script = 'printf "%s|" "$@" "$PROFILE" "$REGION" "$OTHER" > seen; cat reply';
      const { user, take } = plugin(script, { args: ['a b', '', '$HOME;*'], env });
      const options = { env: { PROFILE: 'dev', REGION: 'eu', OTHER: 'kept' }, observe: () => take('seen') };
      expect(await expectBothToConnect(config({ user }), options)).to.equal('a b||$HOME;*|prod||kept|');
    });

    it('looks for a bare command on the PATH', () => {
      const { exec } = plugin('cat reply');
      const env = { PATH: [dirname(exec.command), process.env.PATH].join(delimiter) };
      return expectBothToConnect(config({ user: { exec: { ...exec, command: 'plugin' } } }), { env });
    });

    it('shows what it says on standard error while it is still waiting', async () => {
      const { exec, user } = plugin('echo "Enter the code ABCD" >&2; until [ -e done ]; do sleep 0.1; done; cat reply');
      const kubeconfig = config({ user });
      const child = spawnTracked(process.execPath, [program, '--kubeconfig', kubeconfig, ...KUBESWEEP]);
      let shown = '';
      child.stdout.resume();
      child.stderr.on('data', (chunk) => (shown += chunk));
      await eventually(() => expect(shown).to.equal('Enter the code ABCD\n'));
      writeFileSync(join(dirname(exec.command), 'done'), '');
      expect(await child.exited).to.include({ code: 0 });
      expect((await viaKubectl(kubeconfig)).stderr).to.equal(shown);
    });

    it('gives it no input without a terminal', async () => {
      const { user, take } = plugin(`${NOTE_INFO}; cat; cat reply`, { interactiveMode: 'IfAvailable' });
      const { spec } = await expectBothToConnect(config({ user }), { observe: () => JSON.parse(take('info')) });
      expect(spec).to.eql({ interactive: false });
    });

    it('does not run one that always needs a terminal, without one', async () => {
      const { user, take } = plugin('touch ran; cat reply', { interactiveMode: 'Always' });
      await expectBothToRefuse(config({ user }), /standard input is not a terminal/);
      expect(take('ran')).to.equal(undefined);
    });

    const modes = [
      [{ interactiveMode: 'Always' }, true],
      [{ interactiveMode: 'IfAvailable' }, true],
      [{ interactiveMode: undefined, apiVersion: `${V1}beta1` }, true],
      [{ interactiveMode: 'Never' }, false],
    ];
    for (const [settings, interactive] of modes) {
      const mode = settings.interactiveMode ?? 'left out';
      it(`${interactive ? 'lends' : 'denies'} it the terminal when interactiveMode is ${mode}`, async () => {
        const { user, take } = plugin(`${NOTE_INFO}; read -r code; echo "$code" > typed; cat reply`, settings);
        const env = { PATH: process.env.PATH, HOME: scratch, KUBECONFIG: config({ user }) };
        const { kubectl } = await programs();
        for (const command of [
          [kubectl, ...KUBECTL],
          [process.execPath, program, ...KUBESWEEP],
        ]) {
          expect(await onTerminal(command, '123456\n', env), command[0]).to.include({ code: 0 });
          expect(JSON.parse(take('info')).spec, command[0]).to.eql({ interactive });
          expect(take('typed'), command[0]).to.equal(interactive ? '123456\n' : '\n');
        }
      });
    }

    it('gives installHint when it is missing', () => {
      const { user } = plugin('', { command: 'no-such-plugin', installHint: 'Ask the platform team for it' });
      return expectBothToRefuse(config({ user }), /no-such-plugin is not installed\. Ask the platform team for it/);
    });

    const faults = {
      fails: ['echo "session over" >&2; exit 3', /session over\n.*plugin failed with exit code 3/s],
      'prints a bare token': ['echo hunter2', /printed no ExecCredential/],
      'prints broken JSON': [`echo '{"status": {"token": hunter2'`, /printed no ExecCredential/],
      'gives no credential': [`echo '${credential({})}'`, /neither a token nor a certificate/],
      'gives half a certificate': [`echo '${credential({ clientKeyData: 'hunter2' })}'`, /only one of/],
    };
    for (const [fault, [script, message]] of Object.entries(faults)) {
      it(`says so, and quotes no output, when it ${fault}`, async () => {
        const { user } = plugin(script);
        expect(await expectBothToRefuse(config({ user }), message)).not.to.include('hunter2');
      });
    }

    it('stops one that prints without end', async () => {
      const { stderr } = await viaKubesweep(config({ user: plugin('exec yes').user }));
      expect(stderr).to.include('printed more than 1 MiB');
    });

    it('does not run it for a user who has a token or a certificate', async () => {
      const { exec, take } = plugin('touch ran; exit 1');
      const certificate = { 'client-certificate-data': btoa(alice.cert), 'client-key-data': btoa(alice.key) };
      for (const own of [{ token: cluster.account.token }, certificate]) {
        await expectBothToConnect(config({ user: { ...own, exec } }));
      }
      expect(take('ran')).to.equal(undefined);
    });

    it('takes its next certificate when the first expires, though the server would still accept that', async () => {
      const { user, reply, take } = plugin('echo >> runs; cat reply');
      const give = ({ cert, key }, expiry) =>
        reply({ clientCertificateData: cert, clientKeyData: key, expirationTimestamp: new Date(expiry).toISOString() });
      give(alice, Date.now() + 1000);
      const transport = transportFor(config({ user }));
      expect(await whoAmI(transport)).to.include({ username: 'alice' });
      give(bob, Date.now() + 3_600_000);
      await eventually(async () => expect(await whoAmI(transport)).to.include({ username: 'bob' }));
      expect(take('runs')).to.equal('\n\n');
      await expectBothToConnect(config({ user }));
    });
  });

  describe('older ways to log in', () => {
    const provider = (name, settings) => config({ user: { 'auth-provider': { name, config: settings } } });
    const oidc = (token) => provider('oidc', { 'id-token': token, 'client-id': 'c', 'idp-issuer-url': cluster.url });

    it('sends the id-token of the oidc provider', () => expectBothToConnect(oidc(cluster.account.token)));

    it('says how to renew an id-token that has expired', () =>
      expectBothToRefuse(oidc(`e30.${Buffer.from('{"exp":1}').toString('base64url')}.x`), /kubectl command renews/));

    it('sends a username and password', async () => {
      const { url, requests } = await startPlain(cluster, cluster.account.token);
      await expectOnlyKubesweepToConnect(config({ server: url, user: { username: 'me', password: 'a:b' } }));
      expect(requests[0].headers.authorization).to.equal(`Basic ${btoa('me:a:b')}`);
    });

    // kubectl has dropped these, or never had them.
    it('sends the access-token of the azure provider', () =>
      expectOnlyKubesweepToConnect(provider('azure', { 'access-token': cluster.account.token })));

    it("runs the gcp provider's command when its token has expired", () => {
      const reply = { credential: { access_token: cluster.account.token, token_expiry: '2999-01-01T00:00:00Z' } };
      const kubeconfig = provider('gcp', {
        'access-token': 'stale',
        expiry: '2001-01-01T00:00:00Z',
        'cmd-path': 'cat',
        'cmd-args': write('gcloud.json', reply),
        'token-key': '{.credential.access_token}',
        'expiry-key': '{.credential.token_expiry}',
      });
      return expectOnlyKubesweepToConnect(kubeconfig);
    });
  });
});

/** Runs a command on a pseudo-terminal, and types `input` there. */
function onTerminal(command, input, env) {
  const line = command.map((word) => `'${word}'`).join(' ');
  const args = process.platform === 'linux' ? ['-qec', line, '/dev/null'] : ['-q', '/dev/null', ...command];
  const child = spawnTracked('script', args, { env, stdio: ['pipe', 'ignore', 'ignore'] });
  child.stdin.on('error', () => {}).write(input);
  return child.exited;
}
