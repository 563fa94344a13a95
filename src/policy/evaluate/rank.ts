import { controllerOf, type KubeObject } from '../../api/object.ts';
import type { KeepLast } from '../keep-last.ts';
import { valueAt } from '../metadata-key.ts';
import type { Instant } from '../../runtime/duration.ts';

/** An object's place under `keepLast`. Of each group, the highest orders are kept. */
export interface Rank {
  readonly group: string;
  readonly order: Instant | bigint;
}

export function rankOf({ by, rankBy }: KeepLast, object: KubeObject, startedAt: Instant): Rank | undefined {
  const group = groupOf(by, object);
  const order = rankBy ? wholeNumber(valueAt(rankBy, object.metadata)) : startedAt;
  if (group === undefined || order === undefined) return undefined;
  return { group: `${object.metadata.namespace ?? ''}/${group}`, order };
}

function groupOf(by: KeepLast['by'], object: KubeObject): string | undefined {
  if (by === 'namespace') return '';
  return by === 'owner' ? controllerOf(object)?.uid : valueAt(by, object.metadata);
}

/** A bigint, since build numbers are often times in nanoseconds, which a double would round. */
function wholeNumber(text = ''): bigint | undefined {
  return /^\s*\d{1,63}\s*$/.test(text) ? BigInt(text) : undefined;
}
