import type { Labels } from '../../api/labels.ts';
import type { KubeObject } from '../../api/object.ts';
import { valueAt } from '../metadata-key.ts';
import type { Policy } from '../policy.ts';

/** A longer value is no name of a team, and may be private. */
const MAX_OWNER_LENGTH = 256;

export function ownerIn({ owner }: Policy, metadata: Pick<KubeObject['metadata'], 'labels' | 'annotations'>) {
  const value = owner && valueAt(owner, metadata)?.trim();
  return value && value.length <= MAX_OWNER_LENGTH ? value.toWellFormed() : undefined;
}

/** Those of a Namespace's annotations that could name an owner. */
export function possibleOwners({ metadata: { annotations } }: KubeObject): Labels | undefined {
  const isShort = ([, value]: [string, string | undefined]) => (value?.trim().length ?? 0) <= MAX_OWNER_LENGTH;
  return annotations && Object.fromEntries(Object.entries(annotations).filter(isShort));
}
