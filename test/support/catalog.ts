const ETCD = 'v3.5.21';
const ARGO_CD = '3.4.3';
const PROMETHEUS = '2.42.0';
const ALERTMANAGER = '0.25.0';

/** The patch release that stands for each minor version. */
const releases = ['1.30.3', '1.31.4', '1.32.3', '1.33.4', '1.34.3', '1.35.9', '1.36.4', '1.37.4', '1.38.0'];

/** Later minor versions come from their makers, even where there is conda. */
const LAST_ON_CONDA_FORGE = 34;

/** What containerd, the kubelet and kube-proxy call, and those of its libraries that a bare Debian lacks. */
const NODE_TOOLS = [
  ...['runc', 'libseccomp2', 'containernetworking-plugins', 'busybox-static'],
  ...['iptables', 'libxtables12', 'libip4tc2', 'libip6tc2', 'libnftnl11', 'libmnl0'],
  ...['libnetfilter-conntrack3', 'libnfnetlink0'],
];

const minorOf = (version) => version.replace(/\.\d+$/, '');

export function kubernetesVersion(env = process.env) {
  const wanted = (env.KUBERNETES_VERSION || '1.34').replace(/^v/, '');
  const version = releases.find((release) => minorOf(release) === wanted) ?? wanted;
  if (/^1\.\d+\.\d+$/.test(version)) return version;
  const known = releases.map(minorOf).join(', ');
  throw new Error(`KUBERNETES_VERSION is "${wanted}". Use one of ${known}, or a full version such as 1.34.3.`);
}

export const kubernetesMinor = () => Number(kubernetesVersion().split('.')[1]);

/**
 * Where each program comes from: a `conda` or `debian` package, or else its maker's `release`. A release has the
 * `systems` it is built for, a `url`, the URL of its `checksums`, and, if it is a tarball, the `member` that is the
 * program. A program whose maker publishes no builds may have an `npm` package instead, with the `command` in it.
 * `packagedAs` is its name in a conda package, if that name is another program's here.
 */
export function catalog({ version, os, arch, origins = {} }) {
  const { kubernetes = 'https://dl.k8s.io', github = 'https://github.com', helm = 'https://get.helm.sh' } = origins;
  const argoCdRelease = `${github}/argoproj/argo-cd/releases/download/v${ARGO_CD}`;
  const prometheusRelease = `${github}/prometheus/prometheus/releases/download/v${PROMETHEUS}`;
  const prometheusFolder = `prometheus-${PROMETHEUS}.${os}-${arch}`;
  const alertmanagerRelease = `${github}/prometheus/alertmanager/releases/download/v${ALERTMANAGER}`;
  const alertmanagerFolder = `alertmanager-${ALERTMANAGER}.${os}-${arch}`;

  function kubernetesRelease(name, systems) {
    const url = `${kubernetes}/release/v${version}/bin/${os}/${arch}/${name}`;
    return { systems, url, checksums: `${url}.sha256` };
  }

  const isPackaged = Number(version.split('.')[1]) <= LAST_ON_CONDA_FORGE;
  const kubernetesPackage = (part) => (isPackaged ? `kubernetes-${part}=${version}` : undefined);

  /** A node needs conda anyway. */
  const nodeProgram = (name, part) =>
    isPackaged ? { conda: kubernetesPackage(part) } : { release: kubernetesRelease(name, ['linux']) };

  function helmAt(helmVersion) {
    const url = `${helm}/helm-v${helmVersion}-${os}-${arch}.tar.gz`;
    return {
      conda: `kubernetes-helm=${helmVersion}`,
      release: { systems: ['linux', 'darwin'], url, checksums: `${url}.sha256sum`, member: `${os}-${arch}/helm` },
    };
  }

  return {
    // conda-forge and Debian 12 have only 3.4, on which the API server serves no consistent list from its cache.
    etcd: {
      debian: { packages: ['etcd-server'], suite: 'trixie' },
      release: {
        systems: ['linux'],
        url: `${github}/etcd-io/etcd/releases/download/${ETCD}/etcd-${ETCD}-${os}-${arch}.tar.gz`,
        checksums: `${github}/etcd-io/etcd/releases/download/${ETCD}/SHA256SUMS`,
        member: `etcd-${ETCD}-${os}-${arch}/etcd`,
      },
    },
    'kube-apiserver': {
      conda: kubernetesPackage('server'),
      release: kubernetesRelease('kube-apiserver', ['linux']),
    },
    'kube-controller-manager': {
      conda: kubernetesPackage('server'),
      release: kubernetesRelease('kube-controller-manager', ['linux']),
    },
    kubectl: {
      conda: kubernetesPackage('client'),
      release: kubernetesRelease('kubectl', ['linux', 'darwin']),
    },
    'kube-scheduler': nodeProgram('kube-scheduler', 'server'),
    kubelet: nodeProgram('kubelet', 'node'),
    'kube-proxy': nodeProgram('kube-proxy', 'node'),
    containerd: { debian: { packages: ['containerd'], needs: NODE_TOOLS } },
    // For an image, so it is the Dockerfile's version and not the one that runs the tests.
    'image-node': { conda: 'nodejs=24', packagedAs: 'node' },
    helm: helmAt('4.2.0'),
    helm3: { ...helmAt('3.19.0'), packagedAs: 'helm' },
    // The command-line client holds the servers too.
    argocd: {
      conda: `argocd-cli=${ARGO_CD}`,
      release: {
        systems: ['linux', 'darwin'],
        url: `${argoCdRelease}/argocd-${os}-${arch}`,
        checksums: `${argoCdRelease}/cli_checksums.txt`,
      },
    },
    // Redis is published as source alone. Debian's server is a link to a program in redis-tools.
    'redis-server': {
      conda: 'redis-server',
      debian: { packages: ['redis-server'], needs: ['redis-tools', 'libatomic1', 'libjemalloc2', 'liblzf1'] },
    },
    // conda-forge's prometheus lacks promtool. Debian had it in prometheus before it got a package of its own.
    promtool: {
      debian: { packages: ['promtool', 'prometheus'] },
      release: {
        systems: ['linux', 'darwin'],
        url: `${prometheusRelease}/${prometheusFolder}.tar.gz`,
        checksums: `${prometheusRelease}/sha256sums.txt`,
        member: `${prometheusFolder}/promtool`,
      },
    },
    // conda-forge has no Alertmanager. Debian gives it this name, and no flag for the folder of its templates.
    'prometheus-alertmanager': {
      debian: { packages: ['prometheus-alertmanager'], reads: '/usr/share/prometheus/alertmanager' },
      release: {
        systems: ['linux', 'darwin'],
        url: `${alertmanagerRelease}/${alertmanagerFolder}.tar.gz`,
        checksums: `${alertmanagerRelease}/sha256sums.txt`,
        member: `${alertmanagerFolder}/alertmanager`,
      },
    },
    chromium: {
      debian: {
        packages: ['chromium-headless-shell'],
        needs: ['chromium-common'],
        withLibraries: true,
        path: 'usr/lib/chromium/chromium-headless-shell',
      },
    },
    // Debian has no MinIO.
    minio: { conda: 'minio-server' },
    age: { conda: 'age', debian: { packages: ['age'] } },
    'age-keygen': { conda: 'age', debian: { packages: ['age'] } },
    // Argo CD runs Lua 5.1. Lua is published as source alone, so without conda, Fengari stands in: it needs only Node.
    lua: {
      conda: 'lua=5.1',
      npm: { package: 'fengari-node-cli@0.1.0', command: 'fengari' },
    },
  };
}
