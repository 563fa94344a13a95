import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { delimiter, join } from 'node:path';
import { onFreePort, startDaemon } from './daemon.ts';
import { configMap, crd, manifest, namespace } from './fixtures.ts';
import { outputOf } from './install/manifests.ts';
import { run } from './processes.ts';
import { programs } from './programs.ts';

const HOME = 'argocd';
const API_VERSION = 'argoproj.io/v1alpha1';

/** Of Argo CD's own CRDs, only that of ApplicationSets has a status subresource. */
export const argoCdCrds = [
  crd(API_VERSION, 'Application'),
  crd(API_VERSION, 'AppProject'),
  crd(API_VERSION, 'ApplicationSet', { subresources: { status: {} } }),
];

export const application = (name, more) => manifest(API_VERSION, 'Application', HOME, name, more);
export const applicationSet = (name, more) => manifest(API_VERSION, 'ApplicationSet', HOME, name, more);

/**
 * Runs Argo CD's application controller, as the administrator of a plane that has `argoCdCrds`, with its repository
 * server and Redis. They talk only to each other and to the plane, on loopback. `settings` go in `argocd-cm`.
 */
export async function startArgoCd({ api, dir: planeDir, kubeconfig }, { settings, withApplicationSets } = {}) {
  const bin = await programs(['argocd', 'redis-server', 'helm']);
  const dir = mkdtempSync(join(planeDir, 'argocd-'));
  await configure(api, settings);

  const env = {
    PATH: [bin.dir, process.env.PATH].join(delimiter),
    HOME: dir,
    TMPDIR: dir,
    KUBECONFIG: kubeconfig,
    // This makes https://kubernetes.default.svc stand for the cluster in KUBECONFIG.
    ARGOCD_FAKE_IN_CLUSTER: 'true',
    ARGOCD_GPG_ENABLED: 'false',
    ARGOCD_PLUGINSOCKFILEPATH: dir,
    ARGOCD_ASK_PASS_SOCK: join(dir, 'ask-pass.sock'),
  };
  const daemons = [];
  const stop = () => Promise.all(daemons.map((daemon) => daemon.stop()));

  async function startComponent(name, flags, ready) {
    const own = { ...env, ARGOCD_BINARY_NAME: name };
    daemons.push(await startDaemon(bin.argocd, flags, { dir, name, ready, env: own }));
  }

  const redis = await onFreePort(async (port) => {
    const flags = ['--bind', '127.0.0.1', '--port', `${port}`, '--save', ''];
    daemons.push(await startDaemon(bin['redis-server'], flags, { dir, ready: () => accepts(port) }));
    return `--redis=127.0.0.1:${port}`;
  });
  const repoServer = await onFreePort(async (port) => {
    const flags = [redis, '--address=127.0.0.1', `--port=${port}`, '--metrics-address=127.0.0.1', '--disable-tls'];
    await startComponent('argocd-repo-server', [...flags, '--metrics-port=0'], () => accepts(port));
    return `--repo-server=127.0.0.1:${port}`;
  });

  // The controller serves its metrics on every interface: it has no flag for their address, nor one to turn them off.
  const controller = 'argocd-application-controller';
  const flags = [redis, repoServer, '--repo-server-plaintext', `--namespace=${HOME}`, '--persist-resource-health'];
  await startComponent(controller, [...flags, '--app-resync=10', '--app-resync-jitter=0', '--metrics-port=0'], () =>
    assert.match(readFileSync(join(dir, `${controller}.log`), 'utf8'), /appResyncPeriod/),
  );
  if (withApplicationSets) {
    const addresses = ['metrics', 'probe', 'webhook'].map((server) => `--${server}-addr=127.0.0.1:0`);
    const own = [repoServer.replace('--', '--argocd-'), '--repo-server-plaintext', `--namespace=${HOME}`, ...addresses];
    const name = 'argocd-applicationset-controller';
    await startComponent(name, own, () =>
      assert.match(readFileSync(join(dir, `${name}.log`), 'utf8'), /Starting workers/),
    );
  }
  return { stop };
}

async function configure(api, data) {
  const labels = { 'app.kubernetes.io/part-of': 'argocd' };
  const spec = {
    sourceRepos: ['file://**'],
    destinations: [{ server: 'https://kubernetes.default.svc', namespace: '*' }],
    clusterResourceWhitelist: [{ group: '*', kind: '*' }],
  };
  await api.create(namespace(HOME));
  await api.createAll([
    configMap(HOME, 'argocd-cm', { labels, data }),
    manifest('v1', 'Secret', HOME, 'argocd-secret', { labels, data: { 'server.secretkey': btoa(randomUUID()) } }),
    manifest(API_VERSION, 'AppProject', HOME, 'default', { spec }),
  ]);
}

async function accepts(port) {
  const socket = connect(port, '127.0.0.1');
  await once(socket, 'connect');
  socket.destroy();
}

/** Makes a folder a Git repository with one commit on `main`, and returns its URL. */
export async function publish(folder) {
  const env = { PATH: process.env.PATH, HOME: folder, GIT_CONFIG_NOSYSTEM: '1' };
  const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.com'];
  const git = async (...args) => outputOf(await run('git', [...author, ...args], { cwd: folder, env }));
  await git('init', '--initial-branch=main');
  await git('add', '.');
  await git('commit', '--message=Publish');
  return `file://${folder}`;
}
