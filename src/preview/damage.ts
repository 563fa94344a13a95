import type { StoredPolicy } from '../api/cleanup-policy.ts';
import { is, type Kind } from '../api/kind.ts';
import { noticesOn } from '../api/notice.ts';
import type { KubeObject } from '../api/object.ts';
import { isRelease } from '../api/release.ts';
import { BegunTeardowns, describeDamage } from '../graph/teardown/begun.ts';
import { summarize } from '../policy/evaluate/summary.ts';
import type { Instant } from '../runtime/duration.ts';
import { formatTime } from '../runtime/timestamp.ts';
import type { StoredPolicies } from './stored-policies.ts';

/** What a teardown has already done to a Namespace or a release that is still there. Without the policies, a notice hints at it. */
export function damageTo(
  kind: Kind,
  object: KubeObject,
  { policies, gap }: Pick<StoredPolicies, 'policies' | 'gap'>,
  now: Instant,
): string | undefined {
  if (!is(kind, 'Namespace') && !isRelease(kind)) return undefined;
  const begunUnder = (stored: StoredPolicy) => new BegunTeardowns(stored).of(summarize(kind, object)) ?? [];
  const [begun] = policies.flatMap(begunUnder);
  if (begun) return describeDamage(begun);
  const past = gap ? Object.values(noticesOn(object) ?? {}).find(({ deleteAt }) => deleteAt <= now) : undefined;
  return (
    past &&
    `its notice ran out at ${formatTime(past.deleteAt)}, so part of it may have been deleted. Look at what is left`
  );
}
