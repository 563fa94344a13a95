import { at, listAt, textAt } from '../../api/json.ts';
import { is, isCrd, type Kind, type Named } from '../../api/kind.ts';
import { valueOf } from '../../api/labels.ts';
import type { KubeObject } from '../../api/object.ts';
import { asRelease, isRelease, type ManifestObject, type ReleaseTag } from '../../api/release.ts';
import { isHeld, isReleased, isVolume, ownReclaimPolicy, volumeOf } from '../../api/volume.ts';
import { isApplication } from '../../policy/evaluate/gitops.ts';
import { impactOf } from '../../policy/evaluate/impact.ts';

/** The ties of an object to others, beside its owner references. */
export interface Links {
  /** Of a volume: the claim whose deletion would reclaim it. */
  readonly claim?: BoundClaim;
  /** Of an Application: what Argo CD deletes with it. */
  readonly resources?: readonly Resources[];
  readonly release?: ReleaseLinks;
  /** Of an Application: the namespace that it deploys to. */
  readonly destination?: string | undefined;
  /** Of a webhook configuration, an APIService or a CRD: the Services that the API server calls for it. */
  readonly backends?: readonly Named[];
  /** It takes along what kubesweep cannot find. This says what, as the rest of a sentence. */
  readonly unread?: string;
}

export interface ReleaseLinks {
  readonly revision: number;
  /** What its manifest names, less what stays. */
  readonly manifest: readonly Resources[];
  readonly stays: readonly ManifestObject[];
  readonly hasDeleteHooks: boolean;
}

export interface BoundClaim {
  readonly uid: string;
  readonly namespace: string;
  readonly name: string;
  /** The capacity of the volume. */
  readonly bytes: number;
  /** A hold keeps the data for now. It is undone if no deletion follows. */
  readonly isHeld: boolean;
}

/** The objects of one kind in one namespace. */
export interface Resources extends Pick<Kind, 'group' | 'kind'> {
  readonly namespace: string | undefined;
  readonly names: ReadonlySet<string>;
}

type Reader = (object: KubeObject, kind: Kind) => Links | undefined;

const READERS: readonly [fits: (kind: Kind) => boolean, read: Reader][] = [
  [isVolume, ofVolume],
  [isApplication, ofApplication],
  [isRelease, ofRelease],
  [(kind) => is(kind, 'Kustomization', 'kustomize.toolkit.fluxcd.io'), ofKustomization],
  [(kind) => is(kind, 'HelmRelease', 'helm.toolkit.fluxcd.io'), () => ({ unread: 'has Flux uninstall its release' })],
  [({ group, kind }) => group === 'admissionregistration.k8s.io' && kind.endsWith('WebhookConfiguration'), ofWebhooks],
  [(kind) => is(kind, 'APIService', 'apiregistration.k8s.io'), (object) => calling([at(object, 'spec')])],
  [isCrd, (object) => calling([at(object, 'spec', 'conversion', 'webhook', 'clientConfig')])],
];

/** Asked for every object, so each kind is looked up once. */
const readers = new WeakMap<Kind, Reader | undefined>();

function readerOf(kind: Kind): Reader | undefined {
  if (!readers.has(kind)) readers.set(kind, READERS.find(([fits]) => fits(kind))?.[1]);
  return readers.get(kind);
}

/** Its objects must then be read whole. */
export function hasLinks(kind: Kind): boolean {
  return readerOf(kind) !== undefined;
}

export function linksOf(kind: Kind, object: KubeObject): Links | undefined {
  return readerOf(kind)?.(object, kind);
}

function ofVolume(object: KubeObject): Links | undefined {
  const volume = volumeOf(object);
  const { claim, bytes } = volume;
  if (!claim?.uid || isReleased(volume) || ownReclaimPolicy(volume) === 'Retain') return undefined;
  return { claim: { ...claim, bytes, isHeld: isHeld(volume) } };
}

const THIS_CLUSTER = { server: /^https:\/\/kubernetes\.default\.svc\/?$/, name: /^in-cluster$/ };

function ofApplication(application: KubeObject, kind: Kind): Links | undefined {
  const destination = (key: string) => textAt(application, 'spec', 'destination', key) ?? '';
  const isHere = Object.entries(THIS_CLUSTER).every(([key, form]) => !destination(key) || form.test(destination(key)));
  const cascades = impactOf(kind, application) === 'argoCdCascade';
  if (!isHere) return cascades ? { unread: 'has Argo CD delete what it deployed to another cluster' } : undefined;
  return {
    destination: destination('namespace') || undefined,
    resources: cascades ? grouped(listAt(application, 'status', 'resources')) : [],
  };
}

function ofRelease(object: KubeObject, kind: Kind): Links | undefined {
  const { record, status } = asRelease(kind, object) ?? {};
  if (!record || !status) return undefined;
  // `helm uninstall --keep-history` has left only the records.
  const { objects, hasDeleteHooks, defect } =
    status.status === 'uninstalled' ? { ...record, objects: [], hasDeleteHooks: false } : record;
  const [manifest, stays] = [grouped(objects.filter((one) => !one.stays)), objects.filter((one) => one.stays)];
  return {
    release: { revision: status.revision, manifest, stays, hasDeleteHooks },
    ...(defect && { unread: 'has a record that cannot be read, and may have members outside its namespace' }),
  };
}

function grouped(resources: readonly unknown[]): Resources[] {
  const groups = new Map<string, Resources & { names: Set<string> }>();
  for (const resource of resources) {
    const [group = '', kind = '', namespace = '', name] = ['group', 'kind', 'namespace', 'name'].map((key) =>
      textAt(resource, key),
    );
    // Argo CD leaves CRDs behind.
    if (!name || isCrd({ group, kind })) continue;
    const key = [group, kind, namespace].join('/');
    const known = groups.get(key) ?? { group, kind, namespace: namespace || undefined, names: new Set<string>() };
    groups.set(key, known);
    known.names.add(name);
  }
  return [...groups.values()];
}

export function isAmong(resources: readonly Resources[] | undefined, kind: Kind, { namespace, name }: Named): boolean {
  const fits = (some: Resources) =>
    is(kind, some.kind, some.group) && (!kind.namespaced || some.namespace === namespace);
  return resources?.some((some) => fits(some) && some.names.has(name)) ?? false;
}

/** Whether an object whose tag names the release with these links goes with it. Anybody can copy an annotation. */
export function isPartOf(links: Links | undefined, kind: Kind, object: Named, { role }: ReleaseTag): boolean {
  return role === 'member' ? isAmong(links?.release?.manifest, kind, object) : role !== 'spared';
}

/** Argo CD leaves it behind when its Application goes. */
export function isSparedByArgoCd({ metadata: { annotations } }: KubeObject): boolean {
  const options = valueOf(annotations, 'argocd.argoproj.io/sync-options')?.split(',') ?? [];
  const isKeptByHelm = valueOf(annotations, 'helm.sh/resource-policy') === 'keep';
  return isKeptByHelm || options.some((option) => option.trim() === 'Delete=false');
}

function ofKustomization(kustomization: KubeObject): Links | undefined {
  const policy = textAt(kustomization, 'spec', 'deletionPolicy') ?? 'MirrorPrune';
  const prunes = policy === 'MirrorPrune' ? at(kustomization, 'spec', 'prune') === true : policy !== 'Orphan';
  return prunes ? { unread: 'has Flux delete what it applied' } : undefined;
}

function ofWebhooks(configuration: KubeObject): Links | undefined {
  return calling(listAt(configuration, 'webhooks').map((webhook) => at(webhook, 'clientConfig')));
}

function calling(clients: readonly unknown[]): Links | undefined {
  const backends = clients.flatMap((client) => {
    const [namespace, name] = ['namespace', 'name'].map((key) => textAt(client, 'service', key));
    return namespace && name ? { namespace, name } : [];
  });
  return backends.length > 0 ? { backends } : undefined;
}
