import { parsePolicyKey, type StoredPolicy } from '../../api/cleanup-policy.ts';
import { NAMESPACED_POLICY } from '../../api/kind.ts';
import { NamespaceFeed } from '../../cache/namespace-feed.ts';
import type { Globs } from '../../policy/glob.ts';
import type { Duration } from '../../runtime/duration.ts';
import { OneAtATime, RateLimiter, type Limiter } from '../../runtime/rate-limiter.ts';
import { TimeShare } from '../../runtime/time-share.ts';
import type { Account } from '../account.ts';
import type { ClusterContext } from '../cluster-context.ts';
import { PolicyInformer } from '../policy-informer.ts';
import { EditPace } from './edit-pace.ts';
import { BETWEEN_OPENINGS, LIMITS, SHARE_FOR_ALL_EXPRESSIONS } from './limits.ts';
import { Tenant, type AllTeams } from './tenant.ts';
import { TeamVolumes } from './volumes.ts';

/** Follows the teams' own policies, and has a Tenant for each namespace with any. */
export class Tenants {
  readonly policies: PolicyInformer;
  readonly #tenants = new Map<string, Tenant>();
  readonly #pace = new EditPace(LIMITS.editsAtOnce, LIMITS.betweenEdits);
  readonly #allTeams: AllTeams;
  /** Until the first list has ended, it is not known which policies are the oldest. */
  readonly #held = new Set<string>();

  constructor(
    private readonly cluster: ClusterContext,
    channelHosts: Globs,
    operatorLimiter: Limiter,
    private readonly enqueue: (key: string) => void,
  ) {
    const { client: operator, log, settings } = cluster;
    this.#allTeams = {
      channelHosts,
      feed: new NamespaceFeed(operator),
      volumes: new TeamVolumes(operator),
      openings: new RateLimiter(BETWEEN_OPENINGS),
      // However many teams there are, they take their turn in the operator's rate as one policy does.
      writeLimiter: new OneAtATime([operatorLimiter]),
      expressionShare: new TimeShare(SHARE_FOR_ALL_EXPRESSIONS),
    };
    this.policies = new PolicyInformer(operator, NAMESPACED_POLICY, settings.policySelector, log, {
      enqueue: (key) => this.#changed(key),
      synced: () => {
        for (const key of this.#held) enqueue(key);
        this.#held.clear();
      },
    });
  }

  get accounts(): Account[] {
    return [...this.#tenants.values()].map(({ account }) => account);
  }

  of(key: string): Tenant | undefined {
    return this.#tenants.get(namespaceOf(key));
  }

  /** How long a new or edited policy must wait before it is taken up. Meanwhile its last version writes nothing. */
  delayOf(key: string, { metadata }: StoredPolicy): Duration {
    const wait = this.#pace.take(namespaceOf(key));
    if (wait > 0) this.of(key)?.delayed.set(key, metadata.generation);
    return wait;
  }

  /** Its reconciler has been closed. With the last, all that was kept for the namespace goes. */
  forget(key: string, hasOthers: (tenant: Tenant) => boolean): void {
    const tenant = this.of(key);
    tenant?.delayed.delete(key);
    if (!tenant?.quota.isEmpty || hasOthers(tenant)) return;
    tenant.account.stop();
    this.#tenants.delete(namespaceOf(key));
  }

  #changed(key: string): void {
    const namespace = namespaceOf(key);
    const tenant = this.#tenants.get(namespace) ?? new Tenant(namespace, this.cluster, this.#allTeams);
    this.#tenants.set(namespace, tenant);
    for (const changed of [key, ...tenant.quota.set(key, this.policies.get(key))]) {
      if (this.policies.hasSynced) this.enqueue(changed);
      else this.#held.add(changed);
    }
  }
}

function namespaceOf(key: string): string {
  return parsePolicyKey(key).namespace ?? '';
}
