import { valueOf } from './labels.ts';
import { managersOf, metadataField } from './managed-fields.ts';
import type { KubeObject } from './object.ts';

/** The name under which the API server records the operator's writes. */
export const FIELD_MANAGER = 'kubesweep';

const MAX_NAME = 63;

/** Who put an annotation on its object. A rollback or a backup can write back one that the operator had removed. */
export type WrittenBy = 'operator' | 'other' | 'unknown';

export function writerOf(object: KubeObject, key: string): WrittenBy {
  if (managersOf(object, ...metadataField('annotations', key)).includes(FIELD_MANAGER)) return 'operator';
  return managersOf(object).length > 0 ? 'other' : 'unknown';
}

/** Nothing if the annotation is absent or damaged. */
export function jsonOn({ metadata }: KubeObject, key: string): unknown {
  const text = valueOf(metadata.annotations, key);
  try {
    return text && JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The key of an annotation that one policy keeps. A name that is too long for a key is shortened. */
export function keyUnder(prefix: string, policy: string): string {
  if (policy.length <= MAX_NAME) return prefix + policy;
  const suffix = `-${fnv1a(policy)}`;
  return prefix + policy.slice(0, MAX_NAME - suffix.length) + suffix;
}

function fnv1a(text: string): string {
  let hash = 0xcbf29ce484222325n;
  for (const byte of new TextEncoder().encode(text)) hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return hash.toString(16).padStart(16, '0');
}
