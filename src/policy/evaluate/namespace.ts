import type { Labels } from '../../api/labels.ts';
import type { KubeObject } from '../../api/object.ts';
import { keepMarkOf } from './marks.ts';

/** What the objects in a namespace depend on. */
export interface NamespaceSummary {
  readonly name: string;
  readonly labels: Labels | undefined;
  /** Its key, which may be a near miss. */
  readonly keepMark: string | undefined;
}

export function summarizeNamespace(namespace: KubeObject): NamespaceSummary {
  return { name: namespace.metadata.name, labels: namespace.metadata.labels, keepMark: keepMarkOf(namespace) };
}
