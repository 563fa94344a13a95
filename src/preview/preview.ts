import { isDeepStrictEqual } from 'node:util';
import type { StoredPolicy } from '../api/cleanup-policy.ts';
import type { Globs } from '../policy/glob.ts';
import type { Policy } from '../policy/policy.ts';
import type { Instant } from '../runtime/duration.ts';
import { diffOf, unchanged, type Diff } from './diff.ts';
import type { Leader } from './leases.ts';
import { dueSince } from './object-report.ts';
import { operatorNotes } from './operator-notes.ts';
import { planOf, type Plan } from './plan.ts';
import type { Sharing, Snapshot } from './snapshot.ts';
import { compileAll, namesakeOf } from './stored-policies.ts';
import { TO_DELETE } from '../cache/phase.ts';
import { investigate } from './investigate.ts';
import { countAncestors } from './reach.ts';

/** The cluster, as a plan finds it. */
export interface Preview {
  readonly snapshot: Snapshot;
  readonly protectedNamespaces: Globs;
  readonly stored: readonly StoredPolicy[];
  readonly leaders: readonly Leader[];
  /** When those two were read. */
  readonly readAt: Instant;
}

export function validIn(stored: readonly StoredPolicy[]): Policy[] {
  return [...compileAll(stored).values()].flatMap((compiled) => ('policy' in compiled ? compiled.policy : []));
}

/** Reads all that these policies' decisions rest on. `all` has the counted views of other policies too. */
export async function readFor(preview: Preview, planned: readonly Policy[], sharing?: Sharing) {
  const { snapshot, protectedNamespaces, stored } = preview;
  const viewsOf = (policy: Policy) => snapshot.viewsOf(policy, protectedNamespaces);
  // A file takes the place of the cluster's policy of the same name, as it would once applied.
  const names = new Set(planned.map(({ name }) => name));
  const others = validIn(stored).filter(({ name }) => !names.has(name));
  const own = planned.map(viewsOf);
  const rivals = others.map(viewsOf);
  const all = await snapshot.countPolicies(own, rivals, sharing);
  await countAncestors(
    snapshot,
    own.flatMap(({ counted }) => counted),
    rivals,
  );
  await investigate(
    snapshot,
    own.flatMap(({ counted }) => counted),
  );
  return { own, all };
}

export async function plansOf(preview: Preview, planned: readonly Policy[], areFiles: boolean): Promise<Plan[]> {
  const { snapshot, stored, leaders, readAt } = preview;
  const { own, all } = await readFor(preview, planned);
  return own.map((policyViews) => {
    const plan = planOf(snapshot, policyViews, all, snapshot.now);
    const { policy, counted } = policyViews;
    const namesake = namesakeOf(stored, policy);
    const oldest = Math.min(...counted.map((view) => dueSince(snapshot, view, [...view.entries(TO_DELETE)])));
    const current = areFiles ? undefined : { policy, dueSince: oldest };
    if (namesake) plan.notes.push(...operatorNotes({ stored: namesake, leaders, current, now: readAt }));
    return plan;
  });
}

/** Both versions of each policy judge the very same list. One that is invalid in the cluster does nothing, like none. */
export async function diffsOf(
  { snapshot, protectedNamespaces, stored }: Preview,
  files: readonly Policy[],
): Promise<Diff[]> {
  const viewsOf = (policy: Policy) => snapshot.viewsOf(policy, protectedNamespaces);
  const inCluster = new Map(validIn(stored).map((policy) => [policy.name, policy]));
  const versions = new Map(
    files.flatMap((policy) => {
      const older = inCluster.get(policy.name);
      if (isDeepStrictEqual(older?.spec, policy.spec)) return [];
      return [[policy, { older: older && viewsOf(older), newer: viewsOf(policy) }] as const];
    }),
  );
  const all = [...versions.values()].flatMap(({ older, newer }) => (older ? [newer, older] : newer));
  // A policy that was renamed shows as one that overlaps with its old self.
  for (const { name } of files) inCluster.delete(name);
  const others = [...inCluster.values()].map(viewsOf);
  if (all.length > 0) await snapshot.countPolicies(all, others);
  const rivals = others.flatMap(({ counted }) => counted);
  await investigate(
    snapshot,
    all.flatMap(({ counted }) => counted),
  );
  return files.map((policy) => {
    const { older, newer } = versions.get(policy) ?? {};
    return newer ? diffOf(snapshot, older, newer, planOf(snapshot, newer, rivals, snapshot.now)) : unchanged(policy);
  });
}
