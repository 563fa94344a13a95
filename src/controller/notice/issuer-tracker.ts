import type { StoredPolicy } from '../../api/cleanup-policy.ts';
import { Issuer, issuerOf, keepsNotices } from '../../policy/evaluate/issuer.ts';
import type { Policy } from '../../policy/policy.ts';
import { SECOND, type Instant } from '../../runtime/duration.ts';
import { formatTime, parseTime } from '../../runtime/timestamp.ts';

/** Decides, at each edit, whether a policy's notices still count. They do only if nothing can have gone unwatched, and nobody untold. */
export class IssuerTracker {
  current: Issuer | undefined;
  #last: { readonly generation: number; readonly policy: Policy | undefined } | undefined;
  #latestStart = -Infinity;

  /**
   * `policy` is absent if the spec is invalid, or writes nothing. `mayBeNarrow` if it may read its own namespaces alone,
   * and so cannot take its notices out of one that it drops.
   */
  follow(stored: StoredPolicy, policy: Policy | undefined, now: Instant, mayBeNarrow = false): void {
    const { uid = '', generation = 0 } = stored.metadata;
    const last = this.#last;
    this.#last = { generation, policy };
    this.#latestStart = Math.max(this.#latestStart, parseTime(stored.status?.noticesSince) ?? -Infinity);
    if (!policy?.notice) {
      this.current = undefined;
      return;
    }
    const isDropped = (namespace: string) => policy.exactNamespaces?.includes(namespace) === false;
    const dropsOne = last?.policy?.exactNamespaces?.some(isDropped) ?? policy.exactNamespaces !== undefined;
    const isHarmless = last?.policy && keepsNotices(last.policy, policy) && !(mayBeNarrow && dropsOne);
    const unbroken = last ? generation === last.generation + 1 && isHarmless && this.current : issuerOf(stored);
    if (unbroken) {
      this.current = unbroken;
      return;
    }
    this.#latestStart = Math.max(now, this.#latestStart + SECOND);
    this.current = new Issuer(uid, formatTime(this.#latestStart));
  }
}
