import type { Log } from '../runtime/log.ts';
import type { Access } from './access.ts';
import type { RecordCollector } from './archive/collector.ts';
import type { ArchiveProbe } from './archive/probe.ts';
import type { FreezeReader } from './delete/freeze-reader.ts';
import type { PolicySource } from './policy-source.ts';
import type { Tenant } from './tenants/tenant.ts';
import type { Store } from '../cache/store.ts';
import type { View } from '../cache/view.ts';
import type { Issuer } from '../policy/evaluate/issuer.ts';
import type { Clock } from '../runtime/clock.ts';
import type { Preflight } from './delete/preflight.ts';
import type { Writer } from './delete/writer.ts';
import type { Notifier } from './notice/notifier.ts';
import type { TakenMessages } from './notice/taken-messages.ts';
import type { LookInsideCondition } from './status/look-inside.ts';
import type { Totals } from './status/totals.ts';

import type { BaseContext, Environment, OneSweep } from './environment.ts';

/** What a policy shares with others. */
export interface ClusterContext extends BaseContext, Omit<Environment, 'client'> {
  /** For all that has to do with its targets. */
  readonly access: Access;
  /** Present for a team's own policy. */
  readonly tenant?: Tenant;
  readonly isLeading: () => boolean;
  readonly policies: PolicySource;
  readonly confirmedGone?: OneSweep['confirmedGone'] | undefined;
  readonly freezes: FreezeReader;
  readonly archiveProbe: ArchiveProbe;
  readonly collector: RecordCollector;
}

/** What the workers of one policy share. */
export interface PolicyContext {
  readonly cluster: ClusterContext;
  readonly clock: Clock;
  /** Those of the identity that the policy acts as. */
  readonly store: Store;
  readonly writer: Writer;

  /* These outlast an edit. */
  readonly log: Log;
  readonly totals: Totals;
  readonly lookInside: LookInsideCondition;
  readonly notifier: Notifier;
  readonly takenMessages: TakenMessages;
  /** The kinds that it reads in each of its namespaces, since it may not cluster-wide. */
  readonly narrowed: Set<string>;
  readonly enqueue: () => void;
  readonly subscribe: (views: readonly View[]) => void;

  /* These are for one spec. */
  readonly issuer: Issuer | undefined;
  readonly preflight: Preflight;
}
