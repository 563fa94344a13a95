import type { V1ObjectMeta, V1OwnerReference } from '@kubernetes/client-node';
import { isRecord } from './json.ts';

/** A type of the Kubernetes client as it is in JSON, where a time is text. */
export type Wire<T> = T extends Date ? string : T extends object ? { readonly [Key in keyof T]: Wire<T[Key]> } : T;

export type OwnerReference = Wire<Pick<V1OwnerReference, 'uid'> & Partial<V1OwnerReference>>;

/** What is read of any object. The body is left out: it has no fixed shape, and is often not fetched. */
export interface KubeObject {
  readonly metadata: Wire<Omit<V1ObjectMeta, 'ownerReferences'>> & {
    readonly name: string;
    readonly ownerReferences?: readonly OwnerReference[];
  };
}

export function controllerOf({ metadata }: KubeObject): OwnerReference | undefined {
  return metadata.ownerReferences?.find((owner) => owner.controller);
}

/** An aggregated API can serve metadata of any shape. Such an object loses its resourceVersion, so it is only reported. */
export function wellFormed(object: KubeObject): KubeObject {
  const { name, namespace, uid, labels, annotations, finalizers, ownerReferences } = object.metadata;
  const isWellFormed =
    isMapOfText(labels) &&
    isMapOfText(annotations) &&
    isListOf(finalizers, isText) &&
    isListOf(ownerReferences, isRecord);
  return isWellFormed ? object : { metadata: { name, namespace, uid } };
}

function isText(value: unknown): boolean {
  return typeof value === 'string';
}

function isMapOfText(map: unknown): boolean {
  return map === undefined || (isRecord(map) && Object.values(map).every(isText));
}

function isListOf(list: unknown, isItem: (item: unknown) => boolean): boolean {
  return list === undefined || (Array.isArray(list) && list.every(isItem));
}
