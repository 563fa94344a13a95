import { isNoticeKey } from './notice.ts';
import type { KubeObject } from './object.ts';
import { isUnusedKey } from './unused-since.ts';

/** A notice, or the time since when the object is unused. Each holds for one policy and one uid. */
export function isPolicyAnnotation(key: string): boolean {
  return isNoticeKey(key) || isUnusedKey(key);
}

/** For expressions, which could otherwise stop matching an object because a policy wrote on it. */
export function withoutPolicyAnnotations(object: KubeObject): KubeObject {
  const { annotations = {}, ...metadata } = object.metadata;
  if (!Object.keys(annotations).some(isPolicyAnnotation)) return object;
  const others = Object.entries(annotations).filter(([key]) => !isPolicyAnnotation(key));
  return {
    ...object,
    metadata: { ...metadata, ...(others.length > 0 && { annotations: Object.fromEntries(others) }) },
  };
}
