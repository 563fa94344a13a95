import { NOTHING_TAKEN } from '../../api/taken.ts';
import type { Taken } from '../../api/taken.ts';
import { packUid } from '../../api/uid.ts';
import { isClaim } from '../../api/volume.ts';
import type { Policy } from '../../policy/policy.ts';
import { parseDuration, type Instant } from '../../runtime/duration.ts';
import { END_OF_TIME, formatTime } from '../../runtime/timestamp.ts';
import type { Cascade } from './cascade.ts';
import type { Node } from './node.ts';

/** What a policy's deletion of the root at this time takes along. */
export function takenBy(cascade: Cascade | undefined, policy: Policy, deleteAt: Instant): Taken {
  if (!cascade) return NOTHING_TAKEN;
  const counts = new Map<string, number>();
  for (const { source } of cascade.members) counts.set(source.kind.kind, (counts.get(source.kind.kind) ?? 0) + 1);
  const kinds = Object.fromEntries([...counts].sort(([a], [b]) => (a < b ? -1 : 1)));
  const storageBytes = bytesIn(cascade.members);

  const { archive } = policy.spec;
  const bytes = policy.holdsVolumes ? bytesIn(volumesToHold(cascade)) : 0;
  if (!archive || bytes === 0) return { kinds, storageBytes };
  const until = deleteAt + (parseDuration(archive.keepFor) ?? 0);
  const held = { bytes, keepFor: archive.keepFor, ...(until <= END_OF_TIME && { until: formatTime(until) }) };
  return { kinds, storageBytes, held };
}

/** Those whose data is meant to last. */
export function claimsToHold(nodes: Iterable<Node>): Node[] {
  return [...nodes].filter(({ source, traits }) => isClaim(source.kind) && !traits.isDerived);
}

export function volumesToHold({ nodes }: Cascade): Node[] {
  const claims = new Set(claimsToHold(nodes.values()).map(({ key }) => key));
  return [...nodes.values()].filter(({ links }) => links?.claim && claims.has(packUid(links.claim.uid)));
}

function bytesIn(nodes: readonly Node[]): number {
  return nodes.reduce((sum, { links }) => sum + (links?.claim?.bytes ?? 0), 0);
}
