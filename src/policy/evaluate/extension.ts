import { builtInKind, is, type Kind } from '../../api/kind.ts';
import type { KubeObject } from '../../api/object.ts';
import type { Instant } from '../../runtime/duration.ts';
import { NOT_BEFORE, readMarks } from './marks.ts';
import type { Scope } from './scope.ts';

/** A team often may not write its own Namespace, so `not-before` on a ConfigMap of this name postpones that instead. */
export const EXTENSION = 'kubesweep-extension';
export const CONFIG_MAP = builtInKind('ConfigMap');

export function isExtension(kind: Kind, { metadata }: KubeObject): boolean {
  return metadata.name === EXTENSION && is(kind, 'ConfigMap');
}

/** Infinite if the mark cannot be read, which leaves it to the cap. */
export function extendsUntil(configMap: KubeObject): Instant | undefined {
  const { notBefore, unreadable } = readMarks(configMap);
  return unreadable.has(NOT_BEFORE) ? Infinity : notBefore;
}

/** Only with a cap, or whoever may write a ConfigMap could keep a Namespace for ever. */
export function takesExtensions({ kind, policy }: Pick<Scope, 'kind' | 'policy'>): boolean {
  return policy.maxTtl !== undefined && is(kind, 'Namespace');
}
