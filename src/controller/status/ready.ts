import { NAMESPACE, objectName, resourceName } from '../../api/kind.ts';
import { RELEASE } from '../../api/release.ts';
import { MAX_LISTED, type Readiness } from '../../api/status.ts';
import type { PolicyViews } from '../../cache/policy-views.ts';
import { type Frozen, frozenPartOf } from '../../decide/freezes.ts';
import { type Action, heldAlone, readinessUnder } from '../../decide/guards.ts';
import type { Failed } from '../../decide/state.ts';
import { describeDamage } from '../../graph/teardown/begun.ts';
import type { Item } from '../../policy/evaluate/summary.ts';
import type { Policy } from '../../policy/policy.ts';
import { grantHint } from '../../policy/rights.ts';
import type { Generation } from '../generation.ts';
import type { PolicyContext } from '../policy-context.ts';
import { archiveRemarks } from './archive.ts';
import type { StatusFacts } from './facts.ts';

const WRITES = {
  delete: { verb: 'delete', action: 'delete' },
  removeFinalizers: { verb: 'patch', action: 'remove a finalizer from' },
  notice: { verb: 'patch', action: 'write the notice on' },
  deploy: { verb: 'patch', action: 'record the last deploy on' },
  unused: { verb: 'patch', action: 'record the last use on' },
};

export interface Refusal extends Item, Failed {
  readonly write: keyof typeof WRITES;
}

/** The first few refused writes. They keep their order while they are retried. */
export function refusalsOf(generation: Generation): Refusal[] {
  const refusals: Refusal[] = [];
  for (const refusal of allRefusals(generation)) if (refusals.push(refusal) >= MAX_LISTED) break;
  return refusals;
}

function* allRefusals({ policyViews, remover, workers }: Generation): Generator<Refusal> {
  for (const { view, entry } of policyViews.matched(['failed'])) {
    const obstacle = view.obstacleOf(entry);
    if (obstacle?.state === 'failed') {
      yield { ...obstacle, kind: view.scope.kind, summary: entry.summary, write: 'delete' };
    }
  }
  for (const [uid, failure] of remover.failures) {
    const patch = remover.due.get(uid);
    if (patch) yield { ...failure, kind: patch.kind, summary: patch.summary, write: 'removeFinalizers' };
  }
  for (const [{ scope }, { noticeFailures, recorders }] of workers) {
    for (const { failures, write } of recorders) {
      for (const [{ summary }, failure] of failures) yield { ...failure, kind: scope.kind, summary, write };
    }
    for (const [{ summary }, failure] of noticeFailures.all) {
      yield { ...failure, kind: scope.kind, summary, write: 'notice' };
    }
  }
}

/** What a guard that holds back the policy's deletes has to say. */
export function blockedBy(context: PolicyContext): Readiness | undefined {
  const { policyViews } = context;
  const kinds = policyViews.views.map(({ scope }) => scope.kind);
  let reach: PolicyViews['reach'] | undefined;
  return readinessUnder(kinds, () => (reach ??= policyViews.reach), context);
}

/** The freezes in force that hold some of what it could delete. */
export function frozenPart({ policy, policyViews, freezes, dryRun, clock }: PolicyContext): Frozen | undefined {
  return dryRun ? undefined : frozenPartOf(policy, () => policyViews.reach, freezes.all, clock.now());
}

/** The Ready condition: the first thing that is wrong, or else the mode that the policy is in. */
export function readinessOf({ generation, refusal, notifier }: StatusFacts): Readiness {
  if (!generation) return refusal ?? { reason: 'InvalidSpec', message: '' };
  const { policyViews, context } = generation;
  const frozen = frozenPart(context);
  const unsent = undelivered(generation, notifier);
  const { reason, message } =
    policyViews.problem ?? blockedBy(context) ?? refused(generation) ?? unsent ?? mode(context);
  return {
    reason,
    message: [
      message,
      ...(frozen?.isWhole === false ? [frozen.message] : []),
      ...(unsent && reason !== unsent.reason ? [`Also, ${unsent.message}`] : []),
      ...remarks(policyViews),
      ...unannotated(generation),
      ...parkedRemarks(generation),
      ...halfDeleted(context),
      ...archiveRemarks(context),
      ...limitRemarks(generation),
    ].join('. '),
  };
}

/** Whoever owns an object can keep an annotation off it. That holds back this object alone. */
function isOneObjectsOwn({ write, forbidden }: Refusal): boolean {
  return !forbidden && write !== 'delete' && write !== 'removeFinalizers';
}

function unannotated(generation: Generation): string[] {
  const refusal = refusalsOf(generation).find(isOneObjectsOwn);
  return refusal ? [`It ${describeRefusal(refusal)}`] : [];
}

function describeRefusal({ write, kind, summary, detail }: Refusal): string {
  return `cannot ${WRITES[write].action} ${objectName(kind, summary)}: ${detail}. It is tried again; see status.failures`;
}

function refused(generation: Generation): Readiness | undefined {
  const refusals = refusalsOf(generation).filter((refusal) => !isOneObjectsOwn(refusal));
  const refusal = refusals.find(({ forbidden, isNotArchived }) => forbidden || isNotArchived) ?? refusals[0];
  if (!refusal) return undefined;
  const { kind, summary, forbidden, detail } = refusal;
  const { verb } = WRITES[refusal.write];
  if (refusal.isNotArchived) {
    return { reason: 'ArchiveFailed', message: `${objectName(kind, summary)} stays, for want of a copy: ${detail}` };
  }
  if (refusal.isExplained) return { reason: 'Forbidden', message: detail };
  if (forbidden) {
    const isTarget = generation.policyViews.views.some(({ scope }) => resourceName(scope.kind) === resourceName(kind));
    const right = generation.policy.spec.reclaimVolumes ? 'patch' : verb;
    const place = summary.namespace === undefined ? '' : ` in "${summary.namespace}"`;
    return {
      reason: 'Forbidden',
      message: `cannot ${right} ${resourceName(kind)}${place}: forbidden. ${grantHint(isTarget ? undefined : kind)}`,
    };
  }
  return { reason: 'DeleteFailed', message: describeRefusal(refusal) };
}

function undelivered({ policy }: Generation, notifier: StatusFacts['notifier']): Readiness | undefined {
  const failing = [...notifier.health].flatMap(([channel, fault]) => (fault ? { channel, fault } : []));
  if (failing.length === 0) return undefined;
  const holdsUp = policy.notice && failing.some(({ channel }) => notifier.channelsFor('Notice').includes(channel));
  const effect = holdsUp ? 'Nothing more is given notice until it can be told' : 'That holds up no deletion';
  const causes = failing.map(({ channel, fault }) => `the channel ${channel} fails: ${fault}`);
  return { reason: 'NotifyFailed', message: `${causes.join('; ')}. ${effect}` };
}

function mode({ policy, dryRun, backlog }: PolicyContext): Readiness {
  if (policy.spec.suspend) {
    return { reason: 'Suspended', message: 'nothing is deleted or released until spec.suspend is removed' };
  }
  if (dryRun) {
    const cause = policy.spec.dryRun ? 'spec.dryRun is set' : 'the operator runs with --dry-run';
    const warning = backlog.isHalted
      ? '. Without it the policy would halt, since the backlog is above limits.haltAbove'
      : '';
    return {
      reason: 'DryRun',
      message: `${cause}, so ${inDryRun(policy)}${warning}`,
    };
  }
  if (!policy.deletes && policy.removals.size === 0) {
    return { reason: 'Active', message: 'reporting only: it has no ttl, trustMarks or finalizer to remove' };
  }
  return {
    reason: 'Active',
    message: policy.deletes ? 'deleting what expires' : 'removing the listed finalizers; it deletes nothing itself',
  };
}

function inDryRun({ notice, unusedKey }: Policy): string {
  if (unusedKey !== undefined) return 'no clock is started, and what is unused stays waiting';
  return notice ? 'no notice is given, and what would go stays waiting' : 'what would go shows as due';
}

/** Names one object that a guard holds back in particular. A freeze has a remark of its own. */
function parkedRemarks({ workers, remover, context }: Generation): string[] {
  const [uid = ''] = remover.parked;
  const firsts: [Action, Item | undefined][] = [['removeFinalizers', remover.due.get(uid)]];
  for (const [{ scope }, { deleter }] of workers) {
    const [entry] = deleter?.queue.parked ?? [];
    firsts.push(['delete', entry && { kind: scope.kind, summary: entry.summary }]);
  }
  for (const [action, object] of firsts) {
    const held = object && heldAlone(action, object, context);
    if (held && held.reason !== 'Frozen') {
      return [`${objectName(object.kind, object.summary)} is held back: ${held.message}`];
    }
  }
  return [];
}

function halfDeleted({ teardowns }: PolicyContext): string[] {
  const [first, ...others] = teardowns.stopped;
  if (!first) return [];
  const more = others.length > 0 ? `. There are ${others.length} more like it; see status.teardowns` : '';
  const name = objectName(first.namespace ? RELEASE : NAMESPACE, first);
  return [`${name} was upgraded or marked after ${describeDamage(first)}${more}`];
}

function limitRemarks({ context, stored, isSweeping }: Generation): string[] {
  const { tenant, policyViews, dryRun } = context;
  if (!tenant) return [];
  const unwritten = dryRun ? 0 : policyViews.notices('owed') + (isSweeping ? policyViews.counts.due : 0);
  return tenant.remarksOn(stored, policyViews, unwritten);
}

function remarks(policyViews: PolicyViews): string[] {
  const remarks = [...policyViews.warnings];
  const [doubtful] = policyViews.matched(['doubtful']);
  const { scope, summary, expiry } = doubtful?.view.subjectOf(doubtful.entry) ?? {};
  if (scope && summary && expiry?.is === 'doubtful') {
    remarks.push(`${objectName(scope.kind, summary)} is kept as Unreadable: ${expiry.detail}`);
  }
  const { passedOver, deferred } = policyViews;
  if (deferred > 0) {
    remarks.push(`The expression is costly, and has yet to be run on ${deferred} objects, which are not counted`);
  }
  if (passedOver.length > 0) {
    remarks.push(`Passed over, for want of the right to list and watch: ${passedOver.join(', ')}`);
  }
  return remarks;
}
