import type { Spec } from '../api/schema.ts';
import { parseMetadataKey, type MetadataKey } from './metadata-key.ts';

export interface KeepLast {
  readonly count: number;
  readonly by: 'namespace' | 'owner' | MetadataKey;
  /** Without it, objects are ranked by the start of their clocks. */
  readonly rankBy: MetadataKey | undefined;
}

/** Takes a value that the schema has accepted. */
export function parseKeepLast({ count, by = 'namespace', rankBy }: NonNullable<Spec['keepLast']>): KeepLast {
  return {
    count,
    by: by === 'namespace' || by === 'owner' ? by : parseMetadataKey(by),
    rankBy: rankBy === undefined ? undefined : parseMetadataKey(rankBy),
  };
}
