import type { PolicyViews } from '../cache/policy-views.ts';
import type { Store } from '../cache/store.ts';
import type { Facts } from '../decide/facts.ts';
import type { Action } from '../decide/guards.ts';
import type { BegunTeardowns } from '../graph/teardown/begun.ts';
import type { Item } from '../policy/evaluate/summary.ts';
import { UseWatches } from '../policy/evaluate/use-watches.ts';
import type { Log } from '../runtime/log.ts';
import type { Account } from './account.ts';
import type { ClusterContext } from './cluster-context.ts';
import type { PolicyReader } from './delete/policy-reader.ts';
import type { Notifier } from './notice/notifier.ts';
import type { TakenMessages } from './notice/taken-messages.ts';
import type { PolicySource } from './policy-source.ts';
import type { LookInsideCondition } from './status/look-inside.ts';
import type { Totals } from './status/totals.ts';
import type { Tenant } from './tenants/tenant.ts';

/** Where a policy comes from, and whom it acts as. */
export interface Origin {
  readonly source: PolicySource;
  readonly account: Account;
  /** Present for a team's own policy. */
  readonly tenant?: Tenant | undefined;
}

/** The part of a policy's context that outlasts an edit. */
export interface Lasting extends Origin {
  readonly cluster: ClusterContext;
  /** Its account's. */
  readonly store: Store;
  readonly log: Log;
  readonly totals: Totals;
  readonly lookInside: LookInsideCondition;
  readonly notifier: Notifier;
  readonly takenMessages: TakenMessages;
  readonly useWatches: UseWatches;
  /** The kinds that it reads in each of its namespaces, since it may not cluster-wide. */
  readonly narrowed: Set<string>;
  readonly enqueue: () => void;
}

/** What the workers of one version of one policy share. The guards take it as their facts. */
export interface PolicyContext extends Lasting, Omit<Facts, 'lookInside'> {
  readonly policyViews: PolicyViews;
  readonly policyReader: PolicyReader;
  readonly teardowns: BegunTeardowns;
  /** Whether a guard holds back this object in particular. Its queue then parks it, and is told when to ask again. */
  readonly isHeld: (action: Action, object: Item) => boolean;
  /** Waits for the rate limits. The policy's own paces what it starts, and neither the writes of a teardown nor notices. */
  readonly takeTurn: (job: 'start' | 'teardown' | 'notice') => Promise<void>;
}
