import { builtInKind, is, isCrd, type Kind, type Named } from './kind.ts';
import { valueOf } from './labels.ts';
import { controllerOf, type KubeObject } from './object.ts';

/** No API serves it. A release is read from the newest of its records, and has that Secret's uid and resourceVersion. */
export const RELEASE: Kind = {
  group: 'helm.sh',
  apiVersion: 'helm.sh/v1',
  kind: 'Release',
  plural: 'releases',
  namespaced: true,
};

export const RECORD = builtInKind('Secret');

export interface Release extends KubeObject {
  readonly chart: { readonly name: string; readonly version: string };
  readonly status: { readonly status: string; readonly revision: number; readonly lastDeployed: string };
  readonly record: {
    /** Of the Secret. */
    readonly name: string;
    /** What the manifest names. A namespace there means nothing for a cluster-scoped kind. */
    readonly objects: readonly ManifestObject[];
    readonly hasDeleteHooks: boolean;
    /** It installs kubesweep. */
    readonly isOwn: boolean;
    /** Why it cannot be read. This never quotes it. */
    readonly defect?: string;
  };
}

export interface ManifestObject extends Pick<Kind, 'group' | 'kind'>, Named {
  /** Helm's uninstall would leave it, or it is a CRD. */
  readonly stays: boolean;
}

export function isRelease(kind: Pick<Kind, 'apiVersion' | 'kind'>): boolean {
  return kind.kind === RELEASE.kind && kind.apiVersion === RELEASE.apiVersion;
}

/** Nothing for an object of any other kind. */
export function asRelease(kind: Kind, object: KubeObject): Release | undefined {
  return isRelease(kind) && 'record' in object ? (object as Release) : undefined;
}

/** The kind that requests and rights are about. */
export function storedKind<Some extends Pick<Kind, 'apiVersion' | 'kind'>>(kind: Some): Some | Kind {
  return isRelease(kind) ? RECORD : kind;
}

/** Selects Helm's records, of one release or of all. */
export function recordSelector(release?: string): string {
  return release === undefined ? 'owner=helm' : `owner=helm,name=${release}`;
}

/** Helm takes no other, and any other would break out of a label selector. */
export function isReleaseName(name: string): boolean {
  return /^[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/.test(name);
}

export function revisionOf({ metadata }: KubeObject): number {
  return Number(valueOf(metadata.labels, 'version')) || 0;
}

const EXTENSION_PREFIX = 'kubesweep-extension-';

/** Helm rewrites its records, so `extend` and `restore` put their marks on a ConfigMap of this name. */
export function extensionOf({ namespace, name }: Named): Named {
  return { namespace, name: EXTENSION_PREFIX + name };
}

export const RESOURCE_POLICY = 'helm.sh/resource-policy';

/** The release that an object says it belongs to. It is a member only if the manifest names it too. */
export interface ReleaseTag extends Named {
  readonly role: 'member' | 'spared' | 'record' | 'extension';
}

export function releaseTagOf(kind: Kind, object: KubeObject): ReleaseTag | undefined {
  const { name, namespace, labels, annotations } = object.metadata;
  const release = valueOf(annotations, 'meta.helm.sh/release-name');
  if (release !== undefined) {
    // A ReplicaSet has the annotations of its Deployment.
    if (kind.kind === 'ReplicaSet' && controllerOf(object)) return undefined;
    const role = isCrd(kind) || valueOf(annotations, RESOURCE_POLICY) !== undefined ? 'spared' : 'member';
    return { namespace: valueOf(annotations, 'meta.helm.sh/release-namespace'), name: release, role };
  }
  if (is(kind, 'Secret') && valueOf(labels, 'owner') === 'helm') {
    const owner = valueOf(labels, 'name');
    const isRecord = owner !== undefined && name === `sh.helm.release.v1.${owner}.v${revisionOf(object)}`;
    return isRecord ? { namespace, name: owner, role: 'record' } : undefined;
  }
  const isExtension = is(kind, 'ConfigMap') && name.startsWith(EXTENSION_PREFIX);
  return isExtension ? { namespace, name: name.slice(EXTENSION_PREFIX.length), role: 'extension' } : undefined;
}

export function releaseKey({ namespace = '', name }: Named): string {
  return `${namespace}/${name}`;
}
