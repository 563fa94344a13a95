import { NAMESPACE, namespaceOf, resourceName, type Kind } from '../api/kind.ts';
import type { KubeObject } from '../api/object.ts';
import type { Explanation } from '../graph/blockers/explanation.ts';
import { guardOf } from '../cache/finalizer-patches.ts';
import { evaluationOf, type View } from '../cache/view.ts';
import { dueAt } from '../policy/evaluate/expiry.ts';
import { match, mismatch, type Mismatch } from '../policy/evaluate/match.ts';
import { noticeUnder } from '../policy/evaluate/notice.ts';
import type { Client } from '../kube/client.ts';
import { get } from '../kube/list.ts';
import { describeFault } from '../api/fault.ts';
import type { Globs } from '../policy/glob.ts';
import type { Compiled, Policy } from '../policy/policy.ts';
import type { Instant } from '../runtime/duration.ts';
import { formatTime } from '../runtime/timestamp.ts';
import { cautions, unsearchedFor } from './cautions.ts';
import { conditionsOf, dueSince, reportOn, type ObjectReport } from './object-report.ts';
import { removalsIn, type PlannedRemoval } from './plan.ts';
import type { Snapshot } from './snapshot.ts';
import { findBlockers, inspectIn } from './investigate.ts';
import { listBeyond } from './reach.ts';

/** What one policy makes of one object. */
export type PolicyReport = { readonly name: string } & (
  | { readonly matched: false; readonly invalid: string }
  | { readonly matched: false; readonly mismatch: Mismatch }
  | ({
      readonly matched: true;
      readonly acts: boolean;
      readonly notes: string[];
      readonly finalizers: readonly PlannedRemoval[];
    } & ObjectReport)
);

export interface Question {
  readonly kind: Kind;
  readonly object: KubeObject;
  /** What holds it, if it is terminating. */
  readonly explanation?: Explanation | undefined;
  readonly policies: ReadonlyMap<string, Compiled>;
  readonly protectedNamespaces: Globs;
  /** What only the operator knows of a policy, given since when the object has been due under it. */
  readonly operatorNotes?: (policy: Policy, dueSince: Instant) => string[];
}

/** Puts one object through the store. Its siblings are read only if a policy ranks them. */
export async function policyReportsOn(client: Client, snapshot: Snapshot, question: Question): Promise<PolicyReport[]> {
  const { kind, object, policies, protectedNamespaces } = question;
  const { store } = snapshot;
  const name = namespaceOf(kind, object.metadata);
  const [namespace] = await Promise.all([
    name === undefined ? undefined : get(client, NAMESPACE, { name }).catch(() => undefined),
    snapshot.readFreezes(),
  ]);
  if (namespace) store.observeNamespace(namespace, client.clock.now());

  const reports = new Map<string, PolicyReport | View>();
  for (const [name, compiled] of policies) {
    if ('faults' in compiled) {
      reports.set(name, { name, matched: false, invalid: compiled.faults.map(describeFault).join('; ') });
      continue;
    }
    const { views, problem } = snapshot.viewsOf(compiled.policy, protectedNamespaces, object.metadata.namespace);
    const wanted = compiled.policy.spec.targets.map((target) => target.kind).join(', ');
    const otherwise: PolicyReport =
      problem?.reason === 'InvalidSpec'
        ? { name, matched: false, invalid: problem.message }
        : { name, matched: false, mismatch: { field: 'targets', wanted, found: kind.kind } };
    reports.set(name, views.find(({ scope }) => resourceName(scope.kind) === resourceName(kind)) ?? otherwise);
  }

  const views = [...reports.values()].filter((report) => 'scope' in report);
  // Before any view is assigned, so that the lists feed the graph alone.
  const mayDelete = views.filter(({ scope }) => scope.policy.deletes && match(scope, object) === true);
  if (!object.metadata.deletionTimestamp) await snapshot.listCascades(mayDelete, name);
  const versions = new Map<string, KubeObject>();
  for (const collection of new Set(views.map((view) => store.collectionOf(view)))) {
    store.assign(
      collection,
      views.filter((view) => store.collectionOf(view) === collection),
      client.clock.now(),
    );
    const version =
      collection.kind.apiVersion === kind.apiVersion
        ? object
        : ((await get(client, collection.kind, object.metadata)) ?? object);
    versions.set(collection.kind.apiVersion, version);
    if (collection.views.some(({ ranking }) => ranking)) await snapshot.list(collection, object.metadata.namespace);
    store.observe(collection, version, client.clock.now());
  }

  const answers: PolicyReport[] = [];
  for (const report of reports.values()) {
    if (!('scope' in report)) answers.push(report);
    else {
      answers.push(
        await policyReportOf(client, snapshot, report, {
          ...question,
          object: versions.get(report.scope.kind.apiVersion) ?? object,
        }),
      );
    }
  }
  return answers;
}

async function policyReportOf(
  client: Client,
  snapshot: Snapshot,
  view: View,
  { object, explanation, operatorNotes }: Question,
): Promise<PolicyReport> {
  const { store } = snapshot;
  const { scope } = view;
  const { name, namespaceSelector } = scope.policy;
  const entry = store.collectionOf(view).find(object.metadata);
  if (entry && explanation) snapshot.noteBlockers(view, entry, explanation);
  if (entry) await snapshot.findUsers(view, entry);
  if (entry && !entry.summary.termination) await listBeyond(snapshot, view, entry);
  const mayExpire = entry && ['due', 'waiting'].includes(evaluationOf(entry, view)?.objectState?.state ?? '');
  if (mayExpire && scope.policy.deletes) await inspectIn(snapshot, view, entry);
  if (entry && view.teardownOf(entry)) await findBlockers(snapshot, view);
  const [evaluation, report] = entry ? [evaluationOf(entry, view), reportOn(snapshot, view, entry)] : [];
  if (!entry || !evaluation || !report) {
    const home = store.namespace(object.metadata.namespace ?? '');
    const contrast = { wanted: '', found: '', ...namespaceSelector?.contrast(home?.labels) };
    const byNamespace = {
      field: 'namespaceSelector',
      ...contrast,
      ...(!home && { found: 'a namespace that you may not read' }),
    };
    return { name, matched: false, mismatch: mismatch(scope, object) ?? byNamespace };
  }

  const now = client.clock.now();
  const willGo = report.state === 'due' || report.reason === 'NotDue';
  const patches = snapshot.patches([view]).filter(({ serves }) => serves.some((served) => served.entry === entry));
  const notes = conditionsOf(
    snapshot,
    scope.policy,
    willGo ? Math.max(now, dueAt(entry.summary, evaluation.expiry)) : undefined,
  );
  notes.push(...cautions(snapshot, [view], (other) => other === entry), ...scope.policy.warnings.map(describeFault));
  const guard = explanation && scope.policy.removals.size > 0 && guardOf(store, [view], scope, explanation);
  if (guard) notes.push(`it removes no finalizer here: ${guard}`);
  if (view.ranking && view.error) {
    notes.push('keepLast could not be worked out, since its siblings could not be listed');
  }
  if (view.users?.problem && view.users.stateOf(entry) === 'unknown') {
    const notice = noticeUnder(scope.policy, entry.summary);
    const fate = notice
      ? `has given notice for ${formatTime(notice.deleteAt)}`
      : 'may see more than you, and delete it';
    notes.push(`whether it is in use is not known here. The operator ${fate}`, view.users.problem.message);
  }
  if (willGo) notes.push(...unsearchedFor(snapshot, view));
  notes.push(...(operatorNotes?.(scope.policy, dueSince(snapshot, view, [entry])) ?? []));
  return {
    name,
    matched: true,
    acts: !scope.policy.reportOnly,
    ...report,
    notes,
    finalizers: removalsIn(patches, snapshot.factsOf(scope.policy)),
  };
}
