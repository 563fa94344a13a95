import { formatBytes } from './quantity.ts';

/** What goes along with an object. */
export interface Taken {
  /** How many objects of each kind. */
  readonly kinds: Readonly<Record<string, number>>;
  /** The capacity of the volumes whose data goes, at once or when their hold ends. */
  readonly storageBytes: number;
  /** The part of that which an archive holds. `until` is absent while the time of the deletion is not known. */
  readonly held?: { readonly bytes: number; readonly keepFor: string; readonly until?: string };
}

export const NOTHING_TAKEN: Taken = { kinds: {}, storageBytes: 0 };

const KINDS_NAMED = 5;

/** What people would miss, and so what is named if not every kind can be. */
const NOTABLE = new Set(['Namespace', 'Release', 'PersistentVolumeClaim', 'StatefulSet', 'Deployment']);

/** `10Gi of stored data, and 3 Pod, 1 Secret`, the most numerous first. Nothing if it takes nothing. */
export function describeTaken(taken: Taken): string | undefined {
  const counts = Object.entries(taken.kinds).sort(([, a], [, b]) => b - a);
  if (counts.length === 0) return undefined;
  const others = counts.toSorted(([a], [b]) => Number(NOTABLE.has(b)) - Number(NOTABLE.has(a))).slice(KINDS_NAMED);
  const rest = others.reduce((sum, [, count]) => sum + count, 0);
  const named = counts.filter((one) => !others.includes(one)).map(([kind, count]) => `${count} ${kind}`);
  const objects = [...named, ...(rest > 0 ? [`${rest} more`] : [])].join(', ');
  return taken.storageBytes > 0 ? `${describeStorage(taken)}, and ${objects}` : objects;
}

/** `10Gi of stored data (held until 2027-01-12T10:00:00Z)`. */
export function describeStorage({ storageBytes, held }: Taken): string {
  const all = `${formatBytes(storageBytes)} of stored data`;
  if (!held) return all;
  const part = held.bytes < storageBytes ? `${formatBytes(held.bytes)} of it ` : '';
  return `${all} (${part}held ${held.until ? `until ${held.until}` : `for ${held.keepFor}`})`;
}
