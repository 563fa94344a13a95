import assert from 'node:assert/strict';
import { mkdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { auditLog } from '../audit.ts';
import { authority, clientCertificate, serverCertificate } from '../certificate.ts';
import { writeCredentials } from '../components.ts';
import { configMap, manifest } from '../fixtures.ts';
import { identities } from '../identities.ts';
import { API_PORT, API_SERVICE_ADDRESS, NODE_ADDRESS, SERVICE_RANGE } from './addresses.ts';
import { writeFiles } from './sandbox.ts';

const FOLDER = '/etc/kubernetes';
export const KUBECONFIG = `${FOLDER}/kubeconfig`;
export const KUBELET_CLIENT = `${FOLDER}/kubelet-client.crt`;

const storageClass = {
  ...manifest('storage.k8s.io/v1', 'StorageClass', undefined, 'host-path', {
    annotations: { 'storageclass.kubernetes.io/is-default-class': 'true' },
  }),
  provisioner: 'kubernetes.io/host-path',
};

/** Writes the keys and settings under `root`, and returns the admin's `token`, the `ca` and the `audit` log. */
export function configureControlPlane(root) {
  const dir = join(root, FOLDER);
  mkdirSync(dir, { recursive: true });
  const token = writeCredentials(dir);
  const issuer = authority('node');
  const server = serverCertificate('127.0.0.1', issuer, [NODE_ADDRESS, API_SERVICE_ADDRESS]);
  const client = clientCertificate('kube-apiserver', 'system:masters');
  writeFiles(root, {
    [`${FOLDER}/ca.crt`]: issuer.cert,
    [`${FOLDER}/server.crt`]: server.cert,
    [`${FOLDER}/server.key`]: server.key,
    [KUBELET_CLIENT]: client.cert,
    [`${FOLDER}/kubelet-client.key`]: client.key,
  });
  const url = `https://${NODE_ADDRESS}:${API_PORT}`;
  renameSync(identities({ dir, url, ca: issuer.cert, adminToken: token }).writeKubeconfig(), join(root, KUBECONFIG));
  const { flags, events } = auditLog(dir);
  return { token, ca: issuer.cert, audit: { flags: flags.map((flag) => flag.replace(root, '')), events } };
}

export async function startApiServer(sandbox, api, audit) {
  await sandbox.start('etcd', ['--data-dir=/var/lib/etcd', '--unsafe-no-fsync']);
  const flags = [
    '--etcd-servers=http://127.0.0.1:2379',
    `--secure-port=${API_PORT}`,
    `--advertise-address=${NODE_ADDRESS}`,
    `--service-cluster-ip-range=${SERVICE_RANGE}`,
    `--tls-cert-file=${FOLDER}/server.crt`,
    `--tls-private-key-file=${FOLDER}/server.key`,
    '--authorization-mode=RBAC',
    `--token-auth-file=${FOLDER}/tokens.csv`,
    '--service-account-issuer=https://kubernetes.default.svc',
    `--service-account-key-file=${FOLDER}/service-account.key`,
    `--service-account-signing-key-file=${FOLDER}/service-account.key`,
    `--kubelet-client-certificate=${KUBELET_CLIENT}`,
    `--kubelet-client-key=${FOLDER}/kubelet-client.key`,
    '--kubelet-preferred-address-types=InternalIP',
    ...audit.flags,
  ];
  await sandbox.start('kube-apiserver', flags, async () => {
    const { status, body } = await api.request('GET', '/readyz');
    assert.equal(status, 200, body);
  });
}

/** Every controller that is on by default runs, unlike on a plane: ttl-after-finished and the Pod collector too. */
export async function startControllers(sandbox, api) {
  const common = [`--kubeconfig=${KUBECONFIG}`, '--secure-port=0', '--leader-elect=false'];
  const flags = [
    `--root-ca-file=${FOLDER}/ca.crt`,
    '--enable-hostpath-provisioner',
    '--flex-volume-plugin-dir=/var/lib/volume-plugins',
    '--kube-api-qps=500',
    '--kube-api-burst=1000',
  ];
  await api.create(storageClass);
  await sandbox.start('kube-scheduler', common);
  await sandbox.start('kube-controller-manager', [...common, ...flags], async () => {
    assert(await api.get(configMap('default', 'kube-root-ca.crt')), 'no certificate has been published');
  });
}
