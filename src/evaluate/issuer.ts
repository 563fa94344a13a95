import type { StoredPolicy } from '../api/cleanup-policy.ts';
import type { Notice } from '../api/notice.ts';
import type { Instant } from '../time/duration.ts';

/** One policy, for as long as it gives notice without a break. Only the notices that it issued count. */
export interface Issuer extends Pick<Notice, 'policyUid' | 'noticesSince'> {
  /** By uid, the `placedAt` of each notice that has lapsed and is still on its object. It never counts again. */
  readonly revoked: Map<string, Instant>;
}

/** Nothing after an edit that no operator has seen, since there may have been a `suspend` in between. */
export function issuerOf({ metadata, status }: StoredPolicy): Issuer | undefined {
  if (!metadata.uid || !status?.noticesSince || status.observedGeneration !== metadata.generation) return undefined;
  return { policyUid: metadata.uid, noticesSince: status.noticesSince, revoked: new Map() };
}
