import { is, type Kind } from './kind.ts';
import { valueOf } from './labels.ts';
import type { KubeObject } from './object.ts';

/** On each Secret of the default archive. Its value is the namespace of what was saved. */
export const RECORD_LABEL = 'kubesweep.io/record';

export function isRecordSecret({ metadata }: KubeObject): boolean {
  return valueOf(metadata.labels, RECORD_LABEL) !== undefined;
}

/** The archive saves the object, and not the data behind it. */
export function standsForVolume(kind: Pick<Kind, 'kind' | 'group'>): boolean {
  return is(kind, 'PersistentVolumeClaim') || is(kind, 'PersistentVolume');
}

export const VOLUME_NOT_SAVED = 'the data in a volume is not saved';
