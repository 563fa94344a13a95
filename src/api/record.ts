import { valueOf } from './labels.ts';
import type { KubeObject } from './object.ts';

/** On each Secret of the default archive. Its value is the namespace of what was saved. */
export const RECORD_LABEL = 'kubesweep.io/record';

export function isRecordSecret({ metadata }: KubeObject): boolean {
  return valueOf(metadata.labels, RECORD_LABEL) !== undefined;
}
