import type { Ledger } from '../../api/deploy-ledger.ts';
import { at, listAt } from '../../api/json.ts';
import { builtInKind, is, NAMESPACE, type Kind } from '../../api/kind.ts';
import { lastWritten } from '../../api/managed-fields.ts';
import { controllerOf, type KubeObject } from '../../api/object.ts';
import { RECORD, RELEASE, releaseTagOf } from '../../api/release.ts';
import { sha256 } from '../../runtime/hash.ts';
import { SECOND, type Instant } from '../../runtime/duration.ts';
import { parseTime } from '../../runtime/timestamp.ts';
import { isApplication } from './gitops.ts';

type Type = Pick<Kind, 'group' | 'kind'>;

/** What one object shows of its last deploy. */
export interface Deploy {
  /** For a workload this may be too late, and is absent if nothing tells. */
  readonly at: Instant | undefined;
  readonly template?: { readonly of: string; readonly hash: string };
}

const WORKLOADS: readonly Type[] = [
  ...['Deployment', 'StatefulSet', 'DaemonSet', 'CronJob', 'ReplicaSet', 'ReplicationController'].map(builtInKind),
  { group: 'argoproj.io', kind: 'Rollout' },
];
const JOB = builtInKind('Job');
const APPLICATION = { group: 'argoproj.io', kind: 'Application' };

/** The targets for which `since: lastDeploy` means something. */
export const DEPLOYED_KINDS: readonly Type[] = [NAMESPACE, RELEASE, APPLICATION, ...WORKLOADS, JOB];

/** The annotations of one object may hold 256 KiB. */
const MOST_TEMPLATES = 1000;

/** Its objects must be read whole to tell their deploys. */
export function hasTemplate(kind: Type): boolean {
  return WORKLOADS.some((workload) => is(kind, workload.kind, workload.group));
}

export function showsDeploys(kind: Type): boolean {
  return hasTemplate(kind) || [JOB, APPLICATION, RECORD].some((other) => is(kind, other.kind, other.group));
}

export function deployOf(kind: Kind, object: KubeObject): Deploy | undefined {
  const { creationTimestamp, generation, uid = '' } = object.metadata;
  const createdAt = parseTime(creationTimestamp);
  if (isApplication(kind)) return { at: Math.max(createdAt ?? 0, lastSyncOf(object)) };
  if (is(kind, RECORD.kind)) return releaseTagOf(kind, object)?.role === 'record' ? { at: createdAt } : undefined;
  // A CronJob's run is no deploy, and a ReplicaSet's is its Deployment's.
  if (['Job', 'ReplicaSet', 'ReplicationController'].includes(kind.kind) && controllerOf(object)) return undefined;
  if (is(kind, JOB.kind, JOB.group)) return { at: createdAt };
  if (!hasTemplate(kind)) return undefined;
  const path = kind.kind === 'CronJob' ? ['spec', 'jobTemplate', 'spec', 'template'] : ['spec', 'template'];
  const template = at(object, ...path);
  if (template === undefined) return { at: createdAt };
  return {
    at: generation === 1 ? createdAt : lastWritten(object, ...path.map((field) => `f:${field}`)),
    template: {
      of: uid.slice(-12),
      hash: sha256(JSON.stringify(template)).slice(0, 12),
    },
  };
}

/** History has only the full syncs that succeeded. Self-heal syncs what was deployed already. */
function lastSyncOf(application: KubeObject): Instant {
  const what = (sync: unknown) => ['revision', 'revisions', 'source', 'sources'].map((key) => at(sync, key));
  const history = listAt(application, 'status', 'history');
  const isNew = (sync: unknown, before: unknown) => JSON.stringify(what(sync)) !== JSON.stringify(what(before));
  const deployed = history.findLast((sync, index) => isNew(sync, history[index - 1]));

  const state = at(application, 'status', 'operationState');
  const asked = at(state, 'operation');
  const isSelfHeal = at(asked, 'initiatedBy', 'automated') === true && listAt(asked, 'sync', 'resources').length > 0;
  const isAttempt = !isSelfHeal && isNew(at(state, 'syncResult') ?? at(asked, 'sync'), history.at(-1));
  const times = [at(deployed, 'deployedAt'), isAttempt ? at(state, 'startedAt') : undefined];
  return Math.max(...times.map((time) => parseTime(time) ?? 0));
}

/** The ledger with these deploys in it. It is the same object if they add nothing. */
export function withDeploys(ledger: Ledger, deploys: readonly Deploy[], now: Instant): Ledger {
  const seenAt = Math.floor(now / SECOND) * SECOND;
  let latest = ledger.at;
  const templates: [string, string][] = [];
  for (const { at: time = seenAt, template } of deploys) {
    const known = template && ledger.templates[template.of];
    if (template) templates.push([template.of, template.hash]);
    if (template && known === template.hash) continue;
    // A change that only removes a field has no time of its own.
    latest = Math.max(latest, known !== undefined && time <= ledger.at ? seenAt : time);
  }
  const kept = templates.sort(([a], [b]) => (a < b ? -1 : 1)).slice(0, MOST_TEMPLATES);
  const isNews = latest > ledger.at || kept.some(([of, hash]) => ledger.templates[of] !== hash);
  return isNews ? { at: latest, templates: Object.fromEntries(kept) } : ledger;
}
