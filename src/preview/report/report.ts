import { formatBytes } from '../../api/quantity.ts';
import type { Day } from '../../api/status.ts';
import { Fates } from '../../cache/fates.ts';
import type { PolicyViews } from '../../cache/policy-views.ts';
import type { Client } from '../../kube/client.ts';
import { Discovery } from '../../kube/discovery.ts';
import type { Globs } from '../../policy/glob.ts';
import type { Policy } from '../../policy/policy.ts';
import type { Duration, Instant } from '../../runtime/duration.ts';
import { heldVolumes } from '../held-volumes.ts';
import { leadersIn } from '../leases.ts';
import { operatorNotes } from '../operator-notes.ts';
import { readFor, validIn, type Preview } from '../preview.ts';
import type { Gap } from '../scan/gaps.ts';
import { prepareScan, type Finding } from '../scan/scan.ts';
import { Snapshot } from '../snapshot.ts';
import { compileAll, faultsOf, namesakeOf, storedPolicies } from '../stored-policies.ts';
import { Acting } from './acting.ts';
import { sumByDate } from './daily.ts';
import { keptByMarks, unreadableNotes, type Keeping } from './kept.ts';
import { LastingMarks } from './marks.ts';
import { withoutCovered } from './narrow.ts';
import { stuckIn, type Stuck } from './stuck.ts';
import { upcomingUntil, type Deletion } from './upcoming.ts';

export interface Question {
  readonly within: Duration;
  readonly scans: boolean;
  readonly protectedNamespaces: Globs;
  readonly operatorNamespace: string;
  /** Whose team's policies are read if the user may not list those of all teams. */
  readonly home: string;
}

/** What one cluster says. It holds on to the whole snapshot, since its rows are made only when they are asked for. */
export interface Report {
  readonly at: Instant;
  /** Earliest first. */
  readonly upcoming: readonly Deletion[];
  /** Oldest first. */
  readonly stuck: readonly Stuck[];
  /** Oldest mark first. */
  readonly kept: readonly Keeping[];
  readonly daily: readonly Day[];
  readonly uncovered: readonly Finding[];
  /** What the scan could not see. */
  readonly gaps: readonly Gap[];
  /** Why a policy does less than it seems to. */
  readonly notes: readonly string[];
  /** With one, more may go than the report shows. */
  readonly problems: readonly string[];
}

export async function readReport(
  client: Client,
  { within, scans, protectedNamespaces, operatorNamespace, home }: Question,
  progress: (doing: string) => void,
): Promise<Report> {
  progress('finding out which kinds the cluster has');
  const discovery = new Discovery(client);
  const catalog = await discovery.read();
  const { policies: stored, gap, teamGap, mayRead } = await storedPolicies(client, [home], { everyTeam: true });
  const leaders = stored.length > 0 ? await leadersIn(client, operatorNamespace) : [];
  const marks = new LastingMarks();
  const snapshot = new Snapshot(client, discovery, catalog, progress, (object) => marks.note(object)).remember(stored);
  const preview = { snapshot, stored, leaders, readAt: client.clock.now(), protectedNamespaces };

  const narrow = (recipe: Policy) => withoutCovered(snapshot.store, recipe);
  const prepared = scans ? prepareScan(snapshot, catalog, protectedNamespaces, undefined, narrow) : undefined;
  const { own } = await readFor(preview, validIn(stored), prepared);
  for (const policyViews of own) snapshot.countBacklog(policyViews);
  progress('working out what goes');
  const at = snapshot.now;
  const acting = new Acting(snapshot, new Fates(snapshot.store, at), own);
  const scan = await prepared?.finish((view, entry) => acting.covers(view, entry));
  const { deletions, heldUp } = upcomingUntil(acting, at + within);

  const incomplete = (isNote: boolean) =>
    own.flatMap(({ policy, problem }) =>
      problem && (problem.reason === 'TargetNotFound') === isNote ? `${policy.name}: ${problem.message}` : [],
    );
  return {
    at,
    upcoming: deletions,
    stuck: await stuckIn(snapshot, own, prepared?.views ?? []),
    kept: keptByMarks(acting, marks, deletions, at + within),
    daily: sumByDate(stored.flatMap(({ status }) => status?.daily ?? [])),
    uncovered: scan?.findings ?? [],
    gaps: scan?.gaps ?? [],
    notes: [
      ...(gap && mayRead(undefined) ? [gap] : []),
      ...(teamGap ? [`some teams' policies may be missing: ${teamGap}`] : []),
      ...(snapshot.freezeError ? [`the freezes could not be read: ${snapshot.freezeError.message}`] : []),
      ...heldUp,
      ...unreadableNotes(acting, at + within),
      ...(await heldNotes(client)),
      ...[...compileAll(stored)].flatMap(([name, compiled]) => faultsOf(name, compiled)),
      ...incomplete(true),
      ...own.flatMap((one) => notesOn(preview, one).map((note) => `${one.policy.name}: ${note}`)),
    ],
    problems: [...(gap && !mayRead(undefined) ? [gap] : []), ...incomplete(false)],
  };
}

async function heldNotes(client: Client): Promise<string[]> {
  const bytes = ((await heldVolumes(client)) ?? []).reduce((sum, { storageBytes }) => sum + storageBytes, 0);
  return bytes > 0
    ? [`${formatBytes(bytes)} of deleted data is held for a restore, and counts as freed once its hold ends`]
    : [];
}

function notesOn({ stored, leaders, readAt }: Preview, { policy, passedOver }: PolicyViews): string[] {
  if (policy.spec.suspend) return ['it is suspended, and deletes nothing'];
  if (policy.spec.dryRun) return ['it is in a dry run, and deletes nothing'];
  const namesake = namesakeOf(stored, policy);
  const current = { policy, dueSince: Infinity };
  return [
    ...(namesake ? operatorNotes({ stored: namesake, leaders, current, now: readAt }) : []),
    ...(passedOver.length > 0 ? [`you may not list ${passedOver.length} of the kinds that its wildcard reaches`] : []),
  ];
}
