import type { StoredPolicy } from '../../api/cleanup-policy.ts';
import { audienceOf, Issuer, issuerOf } from '../../policy/evaluate/issuer.ts';
import { Pauses } from '../../policy/evaluate/pauses.ts';
import type { Policy } from '../../policy/policy.ts';
import type { Clock } from '../../runtime/clock.ts';
import { SECOND } from '../../runtime/duration.ts';
import { formatTime, parseTime } from '../../runtime/timestamp.ts';

export interface Edit {
  /** Absent if the spec is invalid. */
  readonly policy: Policy | undefined;
  /** It writes nothing. */
  readonly isSilent: boolean;
  /** It may read its own namespaces alone, and so cannot take its notices out of one that it drops. */
  readonly mayBeNarrow: boolean;
}

/** Decides, at each edit, whether a policy's notices still count. They do unless it names somebody who was not told. */
export class IssuerTracker {
  /** It outlasts a suspension. */
  issuer: Issuer | undefined;
  #last: { readonly generation: number; readonly policy: Policy | undefined } | undefined;
  #latestStart = -Infinity;

  /** Gives the issuer, unless the policy is to give no notice now. */
  follow(stored: StoredPolicy, { policy, isSilent, mayBeNarrow }: Edit, clock: Clock): Issuer | undefined {
    const now = clock.now();
    const { uid = '', generation = 0 } = stored.metadata;
    const last = this.#last;
    this.#last = { generation, policy: policy ?? last?.policy };
    this.#latestStart = Math.max(this.#latestStart, parseTime(stored.status?.noticesSince) ?? -Infinity);
    const known = policy && !policy.notice ? undefined : last ? this.issuer : issuerOf(stored, clock);
    this.issuer = known;
    const isUnseen = last ? generation > last.generation + 1 : generation !== stored.status?.observedGeneration;
    if (isUnseen || (last?.policy && policy && widens(last.policy, policy, mayBeNarrow))) known?.pauses.doubt(now);
    if (!policy?.notice || isSilent) {
      known?.pauses.suspend(last ? now - SECOND : -Infinity, now);
      return undefined;
    }
    if (known?.hasTold(policy.spec)) {
      known.audience = audienceOf(policy.spec);
      known.pauses.resume(now);
      return known;
    }
    this.#latestStart = Math.max(now, this.#latestStart + SECOND);
    return (this.issuer = new Issuer(uid, formatTime(this.#latestStart), audienceOf(policy.spec), new Pauses(clock)));
  }
}

/** It may bring objects back into sight whose notices ran out long ago. */
function widens(older: Policy, newer: Policy, mayBeNarrow: boolean): boolean {
  const isNew = ({ apiVersion, kind }: Policy['spec']['targets'][number]) =>
    !older.spec.targets.some((old) => old.apiVersion === apiVersion && old.kind === kind);
  const [before, after] = [older.exactNamespaces, newer.exactNamespaces];
  const gainsNamespace = before !== undefined && (after?.some((namespace) => !before.includes(namespace)) ?? true);
  return newer.spec.targets.some(isNew) || (mayBeNarrow && gainsNamespace);
}
