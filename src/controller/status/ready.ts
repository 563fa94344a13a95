import { objectName, resourceName } from '../../api/kind.ts';
import { MAX_LISTED, type Readiness } from '../../api/status.ts';
import type { PolicyViews } from '../../cache/policy-views.ts';
import { evaluationOf } from '../../cache/view.ts';
import type { Failed } from '../../decide/state.ts';
import type { Item } from '../../policy/evaluate/summary.ts';
import { describeFault } from '../../api/fault.ts';
import { grantHint } from '../../policy/rights.ts';
import type { Generation } from '../generation.ts';
import type { StatusFacts } from './facts.ts';

const WRITES = {
  delete: { verb: 'delete', action: 'delete' },
  release: { verb: 'patch', action: 'remove a finalizer from' },
  notice: { verb: 'patch', action: 'write the notice on' },
};

export interface Refusal extends Item, Failed {
  readonly write: keyof typeof WRITES;
}

/** The first few refused writes. They keep their order while they are retried. */
export function refusalsOf({ policyViews, releaser, queues }: Generation): Refusal[] {
  const refusals: Refusal[] = [];
  for (const { scope, obstacles } of policyViews.counted) {
    for (const [{ summary }, obstacle] of obstacles) {
      if (refusals.length >= MAX_LISTED) return refusals;
      if (obstacle.state === 'failed') refusals.push({ ...obstacle, kind: scope.kind, summary, write: 'delete' });
    }
  }
  for (const [uid, failure] of releaser.failures) {
    const release = releaser.due.get(uid);
    if (refusals.length >= MAX_LISTED) break;
    if (release) refusals.push({ ...failure, kind: release.kind, summary: release.summary, write: 'release' });
  }
  for (const [{ scope }, { noticeFailures }] of queues) {
    for (const [{ summary }, failure] of noticeFailures.all) {
      if (refusals.length >= MAX_LISTED) return refusals;
      refusals.push({ ...failure, kind: scope.kind, summary, write: 'notice' });
    }
  }
  return refusals;
}

/** The Ready condition: the first thing that is wrong, or else the mode that the policy is in. */
export function readinessOf({ generation, refusal, notifier }: StatusFacts): Readiness {
  if (!generation) return refusal ?? { reason: 'InvalidSpec', message: '' };
  const { policyViews, frozen } = generation;
  const unsent = undelivered(generation, notifier);
  const { reason, message } =
    policyViews.problem ?? generation.heldBack ?? refused(generation) ?? unsent ?? mode(generation);
  return {
    reason,
    message: [
      message,
      ...(frozen?.isWhole === false ? [frozen.message] : []),
      ...(unsent && reason !== unsent.reason ? [`Also, ${unsent.message}`] : []),
      ...remarks(policyViews),
      ...generation.archiveRemarks,
      ...generation.limitRemarks,
    ].join('. '),
  };
}

function refused(generation: Generation): Readiness | undefined {
  const refusals = refusalsOf(generation);
  const refusal = refusals.find(({ forbidden, isNotArchived }) => forbidden || isNotArchived) ?? refusals[0];
  if (!refusal) return undefined;
  const { kind, summary, forbidden, detail } = refusal;
  const { verb, action } = WRITES[refusal.write];
  if (refusal.isNotArchived) {
    return { reason: 'ArchiveFailed', message: `${objectName(kind, summary)} stays, for want of a copy: ${detail}` };
  }
  if (refusal.isExplained) return { reason: 'Forbidden', message: detail };
  if (forbidden) {
    const isTarget = generation.policyViews.views.some(({ scope }) => resourceName(scope.kind) === resourceName(kind));
    const place = summary.namespace === undefined ? '' : ` in "${summary.namespace}"`;
    return {
      reason: 'Forbidden',
      message: `cannot ${verb} ${resourceName(kind)}${place}: forbidden. ${grantHint(isTarget ? undefined : kind)}`,
    };
  }
  return {
    reason: 'DeleteFailed',
    message: `cannot ${action} ${objectName(kind, summary)}: ${detail}. It is tried again; see status.failures`,
  };
}

function undelivered({ policy }: Generation, notifier: StatusFacts['notifier']): Readiness | undefined {
  const failing = [...notifier.health].flatMap(([channel, fault]) => (fault ? { channel, fault } : []));
  if (failing.length === 0) return undefined;
  const holdsUp = policy.notice && failing.some(({ channel }) => notifier.channelsFor('Notice').includes(channel));
  const effect = holdsUp ? 'Nothing more is given notice until it can be told' : 'That holds up no deletion';
  const causes = failing.map(({ channel, fault }) => `the channel ${channel} fails: ${fault}`);
  return { reason: 'NotifyFailed', message: `${causes.join('; ')}. ${effect}` };
}

function mode({ policy, dryRun, backlog }: Generation): Readiness {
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
      message: `${cause}, so ${policy.notice ? 'no notice is given, and what would go stays waiting' : 'what would go shows as due'}${warning}`,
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

function remarks(policyViews: PolicyViews): string[] {
  const remarks = policyViews.policy.warnings.map(describeFault);
  for (const view of policyViews.counted) {
    const [entry] = view.doubtful;
    const expiry = entry && evaluationOf(entry, view)?.expiry;
    if (!entry || expiry?.is !== 'doubtful') continue;
    remarks.push(`${objectName(view.scope.kind, entry.summary)} is kept as Unreadable: ${expiry.detail}`);
    break;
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
