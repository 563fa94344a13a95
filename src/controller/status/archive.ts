import { formatBytes } from '../../api/quantity.ts';
import { capacityOf, isHeld } from '../../api/volume.ts';
import { archives } from '../archive/archivers.ts';
import type { PolicyContext } from '../policy-context.ts';

const NEARLY_FULL = 0.8;

/** Nothing unless the policy writes to a store with a limit. */
export function archiveFullness(context: PolicyContext): number | undefined {
  return archives(context) ? context.cluster.archive.store.fullness?.(context.policy.name) : undefined;
}

/** For the Ready message. Holds outlast an edit that takes the archive out. */
export function archiveRemarks(context: PolicyContext): string[] {
  return [...(archives(context) ? storeRemarks(context) : []), ...holdRemarks(context)];
}

function* storeRemarks(context: PolicyContext): Generator<string> {
  const { archive, archiveProbe, collector } = context.cluster;
  yield `Its archive is in ${archive.store.name}`;
  const fullness = archiveFullness(context) ?? 0;
  if (fullness >= NEARLY_FULL) {
    yield (
      `That is ${Math.floor(fullness * 100)}% full for this policy, and at 100% nothing more is deleted. ` +
      'Shorten archive.keepFor, or give --archive another store'
    );
  }
  if (!archiveProbe.problem && collector.problem) yield `Expired records stay: ${collector.problem}`;
}

function* holdRemarks({ policy, cluster: { holds } }: PolicyContext): Generator<string> {
  if (policy.tenant !== undefined) return;
  const own = holds.volumes.filter(({ hold }) => hold?.deletion?.policy === policy.name);
  const held = own.filter(isHeld);
  if (held.length > 0) {
    yield `It holds ${formatBytes(capacityOf(held))} of data in ${held.length} ${held.length === 1 ? 'volume' : 'volumes'}`;
  }
  const [first, ...others] = own.map(({ metadata }) => metadata.name).filter((name) => holds.problems.has(name));
  if (first === undefined) return;
  const more = others.length > 0 ? `. So do ${others.length} more; see kubesweep scan` : '';
  yield `The volume ${first} needs attention: ${holds.problems.get(first) ?? ''}${more}`;
}
