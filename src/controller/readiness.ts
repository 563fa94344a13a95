import { claimOf } from '../decide/entry.ts';
import type { Failed } from '../decide/standing.ts';
import type { Coverage } from '../inspect/coverage.ts';
import type { Item } from '../inspect/survey.ts';
import { describeFault } from '../policy/fault.ts';
import { objectName, resourceName } from '../policy/kind.ts';
import { grantHint } from '../policy/rights.ts';
import { MAX_LISTED, type Readiness } from '../policy/status.ts';
import type { Enforcer } from './enforcer.ts';

export interface Refusal extends Item, Failed {
  readonly verb: 'delete' | 'patch';
}

/** The first few refused deletes and releases. They keep their order while they are retried. */
export function refusalsOf({ coverage, releaser }: Enforcer): Refusal[] {
  const refusals: Refusal[] = [];
  for (const { scope, setbacks } of coverage.counted) {
    for (const [{ subject }, setback] of setbacks) {
      if (refusals.length >= MAX_LISTED) return refusals;
      if (setback.state === 'failed') refusals.push({ ...setback, kind: scope.kind, subject, verb: 'delete' });
    }
  }
  for (const [uid, failure] of releaser.failures) {
    const release = releaser.due.get(uid);
    if (refusals.length >= MAX_LISTED) break;
    if (release) refusals.push({ ...failure, kind: release.kind, subject: release.subject, verb: 'patch' });
  }
  return refusals;
}

/** The Ready condition: the first thing that is wrong, or else the mode that the policy is in. */
export function readinessOf(enforcer: Enforcer): Readiness {
  const { coverage } = enforcer;
  const { reason, message } =
    coverage.problem ?? revoked(enforcer) ?? halted(enforcer) ?? refused(enforcer) ?? mode(enforcer);
  return { reason, message: [message, ...remarks(coverage)].join('. ') };
}

function revoked({ lookInside }: Enforcer): Readiness | undefined {
  return lookInside?.reason === 'Revoked' ? { reason: 'Forbidden', message: lookInside.message } : undefined;
}

function halted({ halt, gate, policy }: Enforcer): Readiness | undefined {
  if (gate.dryRun || !halt.isHalted) return undefined;
  const request = `kubectl annotate cleanuppolicy ${policy.name} kubesweep.io/sweep-now="$(date +%s)" --overwrite`;
  return {
    reason: 'Halted',
    message:
      `${halt.backlog} objects are due, failed or up for release, and limits.haltAbove is ${halt.limit}, so none is touched. ` +
      `Check them with: kubesweep plan ${policy.name}. Let them go with: ${request}`,
  };
}

function refused(enforcer: Enforcer): Readiness | undefined {
  const refusals = refusalsOf(enforcer);
  const refusal = refusals.find(({ forbidden }) => forbidden) ?? refusals[0];
  if (!refusal) return undefined;
  const { verb, kind, subject, forbidden, detail } = refusal;
  if (forbidden) {
    const isTarget = enforcer.coverage.accounts.some(({ scope }) => resourceName(scope.kind) === resourceName(kind));
    const place = subject.namespace === undefined ? '' : ` in "${subject.namespace}"`;
    return {
      reason: 'Forbidden',
      message: `cannot ${verb} ${resourceName(kind)}${place}: forbidden. ${grantHint(isTarget ? undefined : kind)}`,
    };
  }
  const action = verb === 'delete' ? 'delete' : 'remove a finalizer from';
  return {
    reason: 'DeleteFailed',
    message: `cannot ${action} ${objectName(kind, subject)}: ${detail}. It is tried again; see status.failures`,
  };
}

function mode({ policy, gate, halt }: Enforcer): Readiness {
  if (policy.spec.suspend) {
    return { reason: 'Suspended', message: 'nothing is deleted or released until spec.suspend is removed' };
  }
  if (gate.dryRun) {
    const cause = policy.spec.dryRun ? 'spec.dryRun is set' : 'the operator runs with --dry-run';
    const warning = halt.isHalted
      ? '. Without it the policy would halt, since the backlog is above limits.haltAbove'
      : '';
    return { reason: 'DryRun', message: `${cause}, so what would go shows as due${warning}` };
  }
  if (!policy.deletes && policy.removals.size === 0) {
    return { reason: 'Active', message: 'reporting only: it has no ttl, trustMarks or finalizer to remove' };
  }
  return {
    reason: 'Active',
    message: policy.deletes ? 'deleting what expires' : 'removing the listed finalizers; it deletes nothing itself',
  };
}

function remarks(coverage: Coverage): string[] {
  const remarks = coverage.policy.warnings.map(describeFault);
  for (const account of coverage.counted) {
    const [entry] = account.doubtful;
    const verdict = entry && claimOf(entry, account)?.verdict;
    if (!entry || verdict?.is !== 'doubtful') continue;
    remarks.push(`${objectName(account.scope.kind, entry.subject)} is kept as Unreadable: ${verdict.detail}`);
    break;
  }
  const { passedOver } = coverage;
  if (passedOver.length > 0) {
    remarks.push(`Passed over, for want of the right to list and watch: ${passedOver.join(', ')}`);
  }
  return remarks;
}
