import { policyKey, type StoredPolicy } from '../api/cleanup-policy.ts';
import { resourceName, type Kind } from '../api/kind.ts';
import type { Status } from '../api/status.ts';
import type { Client } from '../kube/client.ts';
import { get } from '../kube/list.ts';
import { WatchedCollection } from '../kube/watched-collection.ts';
import { createEvent, putStatus, type Event } from '../kube/write/records.ts';
import type { Log } from '../runtime/log.ts';
import type { PolicyEvents, PolicySource } from './policy-source.ts';

const HINTS = new Map([
  [400, '; check --policy-selector'],
  [403, '; apply the install again, with its option for tenants if the operator has --tenants'],
  [404, '; install the CRD with: kubectl apply -f crds'],
]);

/** Watches the policies of one kind, and holds each as the watch last showed it. Only a watch gives versions in order. */
export class PolicyInformer implements PolicySource {
  readonly isCluster = true;
  hasSynced = false;
  readonly #policies: WatchedCollection<StoredPolicy>;

  constructor(
    private readonly client: Client,
    private readonly kind: Kind,
    labelSelector: string | undefined,
    private readonly log: Log,
    private readonly events: PolicyEvents,
  ) {
    this.#policies = new WatchedCollection<StoredPolicy>(client, kind, {
      whole: true,
      labelSelector,
      keyOf: ({ metadata }) => policyKey(metadata),
      valueOf: (policy) => (policy.metadata.deletionTimestamp ? undefined : policy),
      changed: events.enqueue,
      syncChanged: () => this.#syncChanged(),
    });
  }

  get(name: string): StoredPolicy | undefined {
    return this.#policies.items.get(name);
  }

  fetch({ metadata }: StoredPolicy, timeout: number): Promise<StoredPolicy | undefined> {
    return get(this.client, this.kind, metadata, timeout);
  }

  putStatus(policy: StoredPolicy, status: Status, permitted: () => boolean): Promise<StoredPolicy> {
    return putStatus(this.client, this.kind, policy, status, permitted);
  }

  createEvent(event: Event, permitted: () => boolean): Promise<void> {
    return createEvent(this.client, event, permitted);
  }

  relist(): void {
    this.#policies.relist();
  }

  stop(): void {
    this.#policies.stop();
  }

  #syncChanged(): void {
    const { synced, error, items } = this.#policies;
    const resource = resourceName(this.kind);
    this.hasSynced ||= synced;
    if (synced) {
      this.log.info('watching policies', { resource, count: items.size });
      this.events.synced();
    }
    const reason = error && error.message + (HINTS.get(error.status) ?? '');
    if (reason) this.log.error('cannot read policies; trying again', { resource, reason });
  }
}
