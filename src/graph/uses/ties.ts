import { at, listAt, textAt } from '../../api/json.ts';
import { type Kind, type Named, objectName } from '../../api/kind.ts';
import { valueOf } from '../../api/labels.ts';
import type { KubeObject } from '../../api/object.ts';
import { gitOpsTool } from '../../policy/evaluate/gitops.ts';
import { accountIn } from './readers.ts';
import type { Term } from './terms.ts';
import { isLeftover } from './users.ts';

/** Another object whose existence keeps this one in use. A Release with no name is any in that namespace. */
export interface Tie {
  readonly kind: 'Release' | 'Service' | 'ServiceAccount';
  readonly namespace: string;
  readonly name: string;
}

/** What an object shows of its own use. It is in use if there is a reason, or while one of its ties exists. */
export interface Ties {
  readonly reason?: string | undefined;
  readonly ties: readonly Tie[];
}

const NONE: Ties = { ties: [] };

export function termFor({ kind, name }: Omit<Tie, 'namespace'>): Term {
  return `exists:${kind}:${name}`;
}

/** Of a Secret or a ConfigMap in which Helm keeps a revision. */
export function releaseTerms({ metadata }: KubeObject): Term[] {
  const name = valueOf(metadata.labels, 'owner') === 'helm' ? valueOf(metadata.labels, 'name') : undefined;
  return name ? [name, ''].map((one) => termFor({ kind: 'Release', name: one })) : [];
}

export function describeTie({ kind, namespace, name }: Tie): string {
  if (kind !== 'Release') return `its ${objectName({ kind }, { namespace, name })} exists`;
  return name === '' ? 'it is a hook of a Helm release' : `it belongs to the Helm release ${namespace}/${name}`;
}

/** Of an unused object, what it was tied to. */
export function describeMissing([first, ...others]: readonly Tie[]): string | undefined {
  if (!first) return undefined;
  const { kind, namespace, name } = first;
  if (kind === 'Release') return name ? `its Helm release ${namespace}/${name} is uninstalled` : undefined;
  const more = others.some((other) => other.kind === kind) ? ', nor does any other that it names' : '';
  return `its ${objectName({ kind }, first)} does not exist${more}`;
}

export function tiesOf(kind: Kind, object: KubeObject): Ties {
  const [toRelease, own] = [releaseTies(kind, object), isLeftover(kind) ? leftoverTies(kind, object) : NONE];
  return own === NONE ? toRelease : { reason: own.reason ?? toRelease.reason, ties: [...own.ties, ...toRelease.ties] };
}

/** A hook does not say whose it is. Flux may keep a release's records in any namespace, and Argo CD keeps none. */
function releaseTies(kind: Kind, object: KubeObject): Ties {
  const { namespace: home, labels, annotations } = object.metadata;
  const name = valueOf(annotations, 'meta.helm.sh/release-name');
  if (!name && !valueOf(annotations, 'helm.sh/hook')) return NONE;
  const namespace = valueOf(annotations, 'meta.helm.sh/release-namespace') ?? home;
  const isOfFlux = valueOf(labels, 'helm.toolkit.fluxcd.io/name') !== undefined;
  if (!namespace || isOfFlux || gitOpsTool(kind, object) === 'Argo CD') {
    return { reason: 'it belongs to a Helm release', ties: [] };
  }
  return { ties: [{ kind: 'Release', namespace, name: name ?? '' }] };
}

function leftoverTies(kind: Kind, object: KubeObject): Ties {
  if (kind.kind.endsWith('Binding')) {
    if (isOfKubernetes(object)) return { reason: "it is one of Kubernetes' own", ties: [] };
    const accounts = listAt(object, 'subjects').map((subject) => accountIn(subject, object));
    if (accounts.some(isControllerAccount)) return { reason: "it names a controller of Kubernetes' own", ties: [] };
    return toAll('ServiceAccount', accounts, 'it has no subject yet', 'it names a user or a group');
  }
  const isApi = kind.kind === 'APIService';
  const clients = isApi ? [at(object, 'spec')] : listAt(object, 'webhooks').map((one) => at(one, 'clientConfig'));
  const services = clients.map((client) => {
    const [namespace, name] = ['namespace', 'name'].map((key) => textAt(client, 'service', key));
    return name ? { namespace, name } : undefined;
  });
  return toAll(
    'Service',
    services,
    'it has no webhook yet',
    isApi ? 'the API server serves it itself' : 'it calls a URL',
  );
}

/** Of anything but an object in the cluster, nobody can tell whether it has gone. */
function toAll(kind: Tie['kind'], all: readonly (Named | undefined)[], ifNone: string, ifOther: string): Ties {
  const ties = all.flatMap((one) => (one?.namespace ? { kind, namespace: one.namespace, name: one.name } : []));
  return { reason: all.length === 0 ? ifNone : ties.length < all.length ? ifOther : undefined, ties };
}

/** Those to which add-ons grant rights. */
const CONTROLLER_ACCOUNTS = [
  ...['horizontal-pod-autoscaler', 'generic-garbage-collector', 'namespace-controller', 'resourcequota-controller'],
  ...['persistent-volume-binder', 'attachdetach-controller', 'expand-controller', 'service-controller'],
];

/** The accounts of Kubernetes' controllers are made only once those first run. */
function isControllerAccount(account: Named | undefined): boolean {
  return account?.namespace === 'kube-system' && CONTROLLER_ACCOUNTS.includes(account.name);
}

function isOfKubernetes({ metadata: { name, labels } }: KubeObject): boolean {
  const hasLabel = ['kubernetes.io/bootstrapping', 'addonmanager.kubernetes.io/mode'].some((key) =>
    valueOf(labels, key),
  );
  return hasLabel || /^(system|kubeadm|eks):/.test(name);
}
