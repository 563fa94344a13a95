import { textAt } from '../../api/json.ts';
import { is, isEvent, type Kind, type Named } from '../../api/kind.ts';
import { valueOf } from '../../api/labels.ts';
import type { KubeObject } from '../../api/object.ts';
import { EXTENSION } from '../../policy/evaluate/extension.ts';
import { Globs } from '../../policy/glob.ts';
import { isLeftover } from './users.ts';

/**
 * How a program finds an object from another namespace or from outside the cluster, or one that must outlast the program.
 * The general rules cover the rest. Each is a list of globs over keys or names.
 */
interface Convention {
  readonly reader: string;
  readonly labels?: string;
  readonly annotations?: string;
  readonly names?: string;
  /** Its labels are on claims too. */
  readonly keepsClaims?: true;
}

const CONVENTIONS: readonly Convention[] = [
  {
    reader: 'Kubernetes',
    annotations: 'kubernetes.io/service-account.name',
    names: 'bootstrap-token-* cluster-info extension-apiserver-authentication kubeadm-* kubelet-config* aws-auth',
  },
  { reader: 'a leader election', annotations: 'control-plane.alpha.kubernetes.io/leader' },
  { reader: 'the cluster autoscaler', names: 'cluster-autoscaler-*' },
  { reader: 'Argo CD', labels: 'argocd.argoproj.io/secret-type', names: 'argocd-*' },
  { reader: 'Argo Workflows', labels: 'workflows.argoproj.io/configmap-type', names: 'artifact-repositories' },
  { reader: 'Grafana or Loki', labels: 'grafana_* loki_rule' },
  { reader: 'the Prometheus operator', names: 'alertmanager-*' },
  { reader: 'Sealed Secrets', labels: 'sealedsecrets.bitnami.com/sealed-secrets-key', names: 'sealed-secrets-key*' },
  { reader: 'cert-manager', annotations: 'cert-manager.io/allow-direct-injection' },
  { reader: 'Istio', labels: 'istio/multiCluster istio.io/config', names: 'istio-ca-* cacerts' },
  { reader: 'Velero', names: 'velero-repo-credentials' },
  { reader: 'Linkerd', labels: 'linkerd.io/control-plane-ns' },
  { reader: 'Open Policy Agent', labels: 'openpolicyagent.org/policy openpolicyagent.org/data' },
  { reader: 'Cluster API', labels: 'cluster.x-k8s.io/cluster-name' },
  { reader: 'Terraform', labels: 'tfstate' },
  { reader: 'Flink', labels: 'configmap-type' },
  { reader: 'Strimzi', labels: 'strimzi.io/cluster', keepsClaims: true },
  { reader: 'CloudNativePG', labels: 'cnpg.io/cluster', keepsClaims: true },
  { reader: 'JupyterHub', annotations: 'hub.jupyter.org/username', keepsClaims: true },
  { reader: "Zalando's Postgres operator", names: '*.credentials.postgresql.acid.zalan.do' },
  { reader: 'OpenShift', labels: 'config.openshift.io/inject-*', names: 'openshift-service-ca.crt' },
  { reader: 'k3s or RKE2', names: '*.node-password.k3s *.node-password.rke2' },
  {
    reader: 'a replicator',
    annotations: 'replicator.v1.mittwald.de/* reflector.v1.k8s.emberstack.com/* kubed.appscode.com/sync',
  },
];

const conventions = CONVENTIONS.map(({ labels, annotations, names, ...rest }) => {
  const globs = (text = '') => new Globs(text.match(/\S+/g) ?? []);
  return {
    ...rest,
    labels: globs(labels),
    annotations: globs(annotations),
    names: globs(names),
  };
});

/** A Secret of one of these types is found by reference. Any other type is some program's own. */
const PLAIN_TYPE = /^(Opaque|kubernetes\.io\/(tls|dockercfg|dockerconfigjson|basic-auth|ssh-auth))$/;

type Test = (kind: Kind, object: KubeObject) => string | undefined;

const tests: readonly Test[] = [
  hasOwner,
  isReleaseRecord,
  belongsToOperator,
  isUnreleasedVolume,
  hasOwnType,
  followsConvention,
];

/** Why an object is in use, if it says so itself. */
export function evidentUse(kind: Kind, object: KubeObject): string | undefined {
  for (const test of tests) {
    const use = test(kind, object);
    if (use) return use;
  }
  return undefined;
}

/** Whether it takes more than metadata to see what an object says of its own use. */
export function showsUseInBody(kind: Kind): boolean {
  return is(kind, 'Secret') || is(kind, 'PersistentVolume') || isLeftover(kind);
}

/** Once its owners have gone, the garbage collector takes it. */
function hasOwner(_: Kind, { metadata }: KubeObject) {
  const [owner] = metadata.ownerReferences ?? [];
  return owner && `${owner.kind ?? ''} ${owner.name ?? ''} owns it`;
}

function isReleaseRecord(_: Kind, { metadata }: KubeObject) {
  return valueOf(metadata.labels, 'owner') === 'helm' ? 'it is the record of a Helm release' : undefined;
}

/** Many operators set no owner on data and credentials, so that those outlive a mistake. */
function belongsToOperator(kind: Kind, { metadata: { labels } }: KubeObject) {
  if (isLeftover(kind)) return undefined;
  const isManaged = /(operator|controller)$/i.test(valueOf(labels, 'app.kubernetes.io/managed-by') ?? '');
  return isManaged ? 'its label app.kubernetes.io/managed-by names an operator' : undefined;
}

/** A Failed one was released, and then could not be reclaimed. */
function isUnreleasedVolume(kind: Kind, object: KubeObject) {
  const phase = textAt(object, 'status', 'phase') ?? 'Pending';
  if (!is(kind, 'PersistentVolume') || phase === 'Released' || phase === 'Failed') return undefined;
  return phase === 'Bound' ? 'it is Bound to a claim' : `it is ${phase}, so a claim may yet take it`;
}

function hasOwnType(kind: Kind, object: KubeObject) {
  const isPlain = !is(kind, 'Secret') || PLAIN_TYPE.test(textAt(object, 'type') ?? '');
  return isPlain ? undefined : 'a Secret of its type is found by that, and not by reference';
}

function followsConvention(kind: Kind, { metadata }: KubeObject) {
  const isClaim = is(kind, 'PersistentVolumeClaim');
  if (!is(kind, 'ConfigMap') && !is(kind, 'Secret') && !isClaim) return undefined;
  const [labels, annotations] = [Object.keys(metadata.labels ?? {}), Object.keys(metadata.annotations ?? {})];
  for (const convention of conventions) {
    if (isClaim && !convention.keepsClaims) continue;
    const label = labels.find((key) => convention.labels.matches(key));
    if (label) return `${convention.reader} finds it by the label ${label}`;
    const annotation = annotations.find((key) => convention.annotations.matches(key));
    if (annotation) return `${convention.reader} finds it by the annotation ${annotation}`;
    if (convention.names.matches(metadata.name)) return `${convention.reader} finds it by its name`;
  }
  return undefined;
}

/** A Namespace that holds only such objects is empty. */
export function isInEveryNamespace(kind: Kind, { name }: Named): boolean {
  if (is(kind, 'ConfigMap')) return name === 'kube-root-ca.crt' || name === EXTENSION;
  return isEvent(kind) || (is(kind, 'ServiceAccount') && name === 'default');
}
