import { formatLedger } from '../../api/deploy-ledger.ts';
import type { Instant } from '../../runtime/duration.ts';
import { withDeploys, type Deploy } from './deploys.ts';
import { runFrom, type DeployClock, type Expiry, type Timed } from './expiry.ts';
import type { Scope } from './scope.ts';
import type { ObjectSummary } from './summary.ts';

/** An expiry under `since: lastDeploy`, given the deploys of other objects to this one. `seen` is the latest that was known. */
export function redeployed(
  { policy }: Scope,
  { uid, createdAt }: ObjectSummary,
  expiry: Timed,
  { others, seen, now }: { others: readonly Deploy[]; seen: Instant; now: Instant },
): Timed {
  const { deploys, rank, ...rest } = expiry.unextended ?? expiry;
  if (!deploys) return expiry;
  const { ledger, own, marks, canRecord } = deploys;
  const updated = withDeploys(ledger, [...others, own ?? { at: createdAt }, { at: seen }], now);
  const owed = canRecord && updated !== ledger ? formatLedger(updated, uid) : undefined;
  if (updated.at === deploys.at && owed === deploys.owed) return expiry;
  const { deadline, startedAt, ...times } = runFrom(updated.at, policy, marks, createdAt);
  return {
    ...{ ...rest, ...times, cause: deadline.cause, cutShort: deadline.cutShort },
    rank: rank && !policy.keepLast?.rankBy ? { ...rank, order: startedAt } : rank,
    deploys: { ...deploys, at: updated.at, owed },
    ...(rest.unused && { unused: { ...rest.unused, start: Math.max(rest.unused.start, updated.at), from: NaN } }),
  };
}

export function deploysIn(expiry: Expiry | undefined): DeployClock | undefined {
  return expiry?.is === 'timed' ? expiry.deploys : undefined;
}
