import { builtInKind, is, type Kind } from '../../api/kind.ts';
import type { KubeObject } from '../../api/object.ts';
import type { Instant } from '../../runtime/duration.ts';
import type { Policy } from '../policy.ts';
import { NOT_BEFORE, readMarks } from './marks.ts';

/** A team often may not write its own Namespace, so `extend` puts `not-before` on a ConfigMap of this name inside it. */
export const EXTENSION = 'kubesweep-extension';
export const CONFIG_MAP = builtInKind('ConfigMap');

export function isExtension(kind: Kind, { metadata }: KubeObject): boolean {
  return metadata.name === EXTENSION && is(kind, 'ConfigMap');
}

/** Infinite if the mark cannot be read. */
export function extendsUntil(configMap: KubeObject): Instant | undefined {
  const { notBefore, unreadable } = readMarks(configMap);
  return unreadable.has(NOT_BEFORE) ? Infinity : notBefore;
}

/** A cap invites extensions. So such a policy reads them whatever else it searches, and no waiver passes them over. */
export function readsExtensions({ deletes, targetsNamespaces, maxTtl }: Policy): boolean {
  return deletes && targetsNamespaces && maxTtl !== undefined;
}
