import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { manifest } from '../fixtures.ts';
import { BRIDGE, NODE_ADDRESS, NODE_NAME, POD_RANGE, SERVICE_RANGE } from './addresses.ts';
import { KUBECONFIG, KUBELET_CLIENT } from './control-plane.ts';
import { PAUSE } from './images.ts';
import { writeFiles } from './sandbox.ts';

const CRI = 'plugins."io.containerd.grpc.v1.cri"';

/* A user namespace may not create cgroups, load AppArmor profiles or lower an OOM score. */
const containerd = `
version = 2
disabled_plugins = ["io.containerd.monitor.v1.cgroups"]

[${CRI}]
disable_apparmor = true
disable_cgroup = true
disable_hugetlb_controller = true
restrict_oom_score_adj = true
sandbox_image = "${PAUSE}"
cni.bin_dir = "/opt/debian/usr/lib/cni"
`;

const podNetwork = {
  cniVersion: '1.0.0',
  name: BRIDGE,
  plugins: [
    {
      type: 'bridge',
      bridge: BRIDGE,
      isGateway: true,
      ipam: { type: 'host-local', subnet: POD_RANGE, routes: [{ dst: SERVICE_RANGE }] },
    },
  ],
};

const kubelet = {
  apiVersion: 'kubelet.config.k8s.io/v1beta1',
  kind: 'KubeletConfiguration',
  featureGates: { KubeletInUserNamespace: true },
  cgroupsPerQOS: false,
  enforceNodeAllocatable: [],
  failSwapOn: false,
  // The disk and the memory are the machine's. However full they are, no Pod is evicted and no image removed.
  evictionHard: { 'memory.available': '0%' },
  imageGCHighThresholdPercent: 100,
  localStorageCapacityIsolation: false,
  volumePluginDir: '/var/lib/volume-plugins',
  authentication: { x509: { clientCAFile: KUBELET_CLIENT }, webhook: { enabled: false } },
  authorization: { mode: 'AlwaysAllow' },
};

/* Each zero leaves a setting of the kernel as it is. */
const proxy = {
  apiVersion: 'kubeproxy.config.k8s.io/v1alpha1',
  kind: 'KubeProxyConfiguration',
  clientConnection: { kubeconfig: KUBECONFIG },
  clusterCIDR: POD_RANGE,
  conntrack: { maxPerCore: 0, tcpCloseWaitTimeout: '0s', tcpEstablishedTimeout: '0s' },
  iptables: { localhostNodePorts: false },
  oomScoreAdj: 0,
};

export function configureWorker(root) {
  writeFiles(root, {
    '/etc/containerd/config.toml': containerd,
    '/etc/cni/net.d/pods.conflist': podNetwork,
    '/etc/kubelet.json': kubelet,
    '/etc/kube-proxy.json': proxy,
    '/etc/hosts': `127.0.0.1 localhost\n${NODE_ADDRESS} ${NODE_NAME}\n`,
    '/etc/resolv.conf': '',
    '/etc/passwd': 'root:x:0:0::/root:/bin/sh\n',
    '/etc/group': 'root:x:0:\n',
    '/etc/machine-id': `${randomBytes(16).toString('hex')}\n`,
    '/etc/os-release': 'PRETTY_NAME="A test node"\n',
  });
}

export const startRuntime = (sandbox) => sandbox.start('containerd', [], () => sandbox.run(['ctr', 'version']));

/** Resolves once Pods can be scheduled and can reach the API server's Service. */
export async function startWorker(sandbox, api) {
  const flags = ['--config=/etc/kubelet.json', `--kubeconfig=${KUBECONFIG}`, `--node-ip=${NODE_ADDRESS}`];
  await sandbox.start('kubelet', flags, async () => {
    const { spec, status } = await api.get(manifest('v1', 'Node', undefined, NODE_NAME));
    const ready = status.conditions.find(({ type }) => type === 'Ready');
    assert.equal(ready.status, 'True', ready.message);
    assert.deepEqual(spec.taints ?? [], []);
  });
  await sandbox.start('kube-proxy', ['--config=/etc/kube-proxy.json'], async () => {
    assert.match(await sandbox.run(['iptables-save', '-t', 'nat']), /default\/kubernetes:https.*DNAT/);
  });
}
