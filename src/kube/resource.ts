import { isRelease, storedKind } from '../api/release.ts';

/** What is needed to address a collection. */
export interface Resource {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
}

export interface Address {
  readonly namespace?: string | undefined;
  readonly name: string;
  /** Of a release: the Secret that a write goes to. */
  readonly record?: string | undefined;
}

export interface ApiObject {
  apiVersion?: string;
  kind?: string;
  readonly metadata: {
    readonly name: string;
    readonly namespace?: string;
    readonly uid?: string;
    readonly resourceVersion?: string;
  };
}

export function collectionPath(resource: Resource, namespace?: string): string {
  const { apiVersion, plural } = storedKind(resource);
  const scope = namespace === undefined ? '' : `/namespaces/${segment(namespace)}`;
  return `/${apiVersion.includes('/') ? 'apis' : 'api'}/${apiVersion}${scope}/${segment(plural)}`;
}

export function objectPath(resource: Resource, { namespace, name, record = '' }: Address): string {
  return `${collectionPath(resource, namespace)}/${segment(isRelease(resource) ? record : name)}`;
}

/** The query that names the manager of a write. Without one the server goes by the User-Agent. */
export function managedBy(fieldManager: string | undefined): string {
  return fieldManager ? `?fieldManager=${encodeURIComponent(fieldManager)}` : '';
}

/** An empty name would address the whole collection, and `..` its parent. */
function segment(name: string): string {
  if (/^\.{0,2}$/.test(name)) throw new Error(`"${name}" is not the name of an object`);
  return encodeURIComponent(name);
}

/** Asks for metadata alone. A server that cannot do that sends whole objects. */
export function acceptMetadata(as: 'PartialObjectMetadata' | 'PartialObjectMetadataList') {
  return { Accept: `application/json;as=${as};g=meta.k8s.io;v=v1,application/json` };
}

/** Items of a list lack their kind, and metadata-only objects give a wrong one. */
export function withTypeMeta(object: ApiObject, { apiVersion, kind }: Resource): ApiObject {
  object.apiVersion = apiVersion;
  object.kind = kind;
  return object;
}

/** Anything else could not be addressed. */
export function isApiObject(item: Partial<ApiObject> | null | undefined): item is ApiObject {
  return typeof item?.metadata?.name === 'string';
}
