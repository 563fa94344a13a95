import { listKinds, type Kind } from '../../api/kind.ts';
import type { LookInside } from '../../api/status.ts';
import { grantHint } from '../../policy/rights.ts';
import { valueOf } from '../../policy/selector.ts';
import type { StoredPolicy } from '../../report/stored-policies.ts';

const WAIVER = 'kubesweep.io/look-inside';

export function waivesLookInside({ metadata }: StoredPolicy): boolean {
  return valueOf(metadata.annotations, WAIVER) === 'optional';
}

/** The condition is the operator's only memory of this, across restarts. */
export function couldLookInside({ status }: StoredPolicy): boolean {
  return status?.conditions?.some(({ type, reason }) => type === 'LookInside' && reason !== 'NotGranted') ?? false;
}

/** People who put a keep mark inside a Namespace rely on the right that finds it, so losing that right stops deletion. */
export function lookInsideOf(policy: StoredPolicy, could: boolean, forbidden: readonly Kind[]): LookInside {
  if (forbidden.length === 0) {
    return { reason: 'Granted', message: 'every kind inside a Namespace is searched before it is deleted' };
  }
  const kinds = `The kinds: ${listKinds(forbidden)}`;
  if (could && !waivesLookInside(policy)) {
    const waiver = `kubectl annotate cleanuppolicy ${policy.metadata.name} ${WAIVER}=optional`;
    const message = `the right to list what is inside a Namespace has gone, so no Namespace is deleted. ${grantHint()}`;
    return { reason: 'Revoked', message: `${message}. Or go on without it: ${waiver}. ${kinds}` };
  }
  const message = `some kinds inside a Namespace cannot be listed, so a keep mark or GitOps object among them does not keep it`;
  return { reason: could ? 'Waived' : 'NotGranted', message: `${message}. ${grantHint()}. ${kinds}` };
}
