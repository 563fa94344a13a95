import type { StoredPolicy } from '../api/cleanup-policy.ts';
import type { Status } from '../api/status.ts';
import type { Item } from '../policy/evaluate/summary.ts';
import type { Event } from '../kube/write/records.ts';

export interface PolicyEvents {
  readonly enqueue: (name: string) => void;
  /** A whole list has been read, so no further change is about to follow. */
  readonly synced: () => void;
}

/** Where policies come from, and where what is said of them goes: the cluster or, for one sweep, files and memory. */
export interface PolicySource {
  readonly isCluster: boolean;
  /** The policies have been read once. */
  readonly hasSynced: boolean;
  /** As far as is known without asking. */
  get(name: string): StoredPolicy | undefined;
  fetch(policy: StoredPolicy, timeout: number): Promise<StoredPolicy | undefined>;
  putStatus(policy: StoredPolicy, status: Status, permitted: () => boolean): Promise<StoredPolicy>;
  createEvent(event: Event, permitted: () => boolean): Promise<void>;
  /** An object is confirmed gone, by this policy's doing. */
  noteDeleted?(policy: string, item: Item): void;
  /** `get` has been caught missing a change. */
  relist(): void;
  stop(): void;
}
