import { policyKey, TENANT_ACCOUNT, type StoredPolicy } from '../../api/cleanup-policy.ts';
import type { Readiness } from '../../api/status.ts';
import type { NamespaceFeed } from '../../cache/namespace-feed.ts';
import type { PolicyViews } from '../../cache/policy-views.ts';
import type { Globs } from '../../policy/glob.ts';
import { SECOND } from '../../runtime/duration.ts';
import { OneAtATime, RateLimiter, type Limiter } from '../../runtime/rate-limiter.ts';
import { TimeShare } from '../../runtime/time-share.ts';
import { Account } from '../account.ts';
import type { ClusterContext } from '../cluster-context.ts';
import { LIMITS, WATCH_SECONDS } from './limits.ts';
import { PolicyQuota } from './quota.ts';
import { RightsReader } from './rights-reader.ts';
import type { TeamVolumes } from './volumes.ts';

/** What all teams share. */
export interface AllTeams {
  readonly feed: NamespaceFeed;
  readonly volumes: TeamVolumes;
  readonly openings: Limiter;
  readonly channelHosts: Globs;
  readonly writeLimiter: Limiter;
  readonly expressionShare: TimeShare;
}

const TOO_MANY: Readiness = {
  reason: 'TooManyPolicies',
  message: `only the oldest ${LIMITS.policies} policies of a namespace run, so this one does nothing. Delete or merge some`,
};

/** A backlog that takes this many seconds at the namespace's rate is worth a remark. */
const LONG_BACKLOG = 2;

/** One namespace that has policies of its own: the identity that they act as, and the limits that they share. */
export class Tenant {
  readonly account: Account;
  readonly rights: RightsReader;
  readonly quota = new PolicyQuota(LIMITS.policies);
  /** By policy, the generation that last had to wait for its turn. */
  readonly delayed = new Map<string, number | undefined>();
  readonly #writesPerSecond: number;

  constructor(namespace: string, cluster: ClusterContext, allTeams: AllTeams) {
    const { feed, channelHosts } = allTeams;
    const { maxDeletesPerSecond } = cluster.settings;
    const client = cluster.client.impersonating(`system:serviceaccount:${namespace}:${TENANT_ACCOUNT}`);
    const share = new TimeShare(LIMITS.shareForLists);
    const limits = { maxObjects: LIMITS.matchedObjects, share, watchSeconds: WATCH_SECONDS };
    this.#writesPerSecond = maxDeletesPerSecond > 0 ? maxDeletesPerSecond * LIMITS.shareOfWrites : Infinity;
    this.account = new Account(
      {
        client,
        home: namespace,
        writeLimiter: new OneAtATime([new RateLimiter(SECOND / this.#writesPerSecond), allTeams.writeLimiter]),
        expressionShare: new TimeShare(LIMITS.shareForExpressions, allTeams.expressionShare),
        reading: {
          limits,
          maxInlineSteps: LIMITS.inlineSteps,
          namespaces: (...to) => feed.follow(namespace, ...to),
          volumes: () => allTeams.volumes.of(namespace),
          openings: allTeams.openings,
        },
        channelHosts,
      },
      cluster,
    );
    this.rights = new RightsReader(client, this.account.informers);
  }

  /** Why this policy may not run, whatever its spec. */
  refusalOf({ metadata }: StoredPolicy): Readiness | undefined {
    return this.quota.runs(policyKey(metadata)) ? undefined : TOO_MANY;
  }

  /** The limits that hold this policy up, for its Ready message. */
  remarksOn({ metadata }: StoredPolicy, { deferred }: PolicyViews, unwritten: number): string[] {
    const { editsAtOnce, betweenEdits, shareForExpressions } = LIMITS;
    const together = 'The policies of one namespace together';
    return [
      unwritten > LONG_BACKLOG * this.#writesPerSecond &&
        `${together} send at most ${this.#writesPerSecond} writes a second`,
      deferred > 0 && `${together} get ${shareForExpressions * 100}% of the operator's time for costly expressions`,
      this.delayed.get(policyKey(metadata)) === metadata.generation &&
        `This version had to wait: after ${editsAtOnce} edits in a namespace, one is taken up every ${betweenEdits / SECOND} s`,
    ].filter((remark) => typeof remark === 'string');
  }
}
