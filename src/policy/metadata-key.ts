import { valueOf } from '../api/labels.ts';
import type { KubeObject } from '../api/object.ts';

/** One label or annotation. */
export interface MetadataKey {
  readonly in: 'labels' | 'annotations';
  readonly key: string;
}

/** Takes a value that the schema has accepted. */
export function parseMetadataKey(text: string): MetadataKey {
  const [place, key = ''] = text.split(':');
  return { in: place === 'label' ? 'labels' : 'annotations', key };
}

export function valueAt(
  place: MetadataKey,
  metadata: Pick<KubeObject['metadata'], MetadataKey['in']>,
): string | undefined {
  return valueOf(metadata[place.in], place.key);
}
