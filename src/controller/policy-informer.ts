import { policyKey, type StoredPolicy } from '../api/cleanup-policy.ts';
import { resourceName, type Kind } from '../api/kind.ts';
import type { Status } from '../api/status.ts';
import type { Client } from '../kube/client.ts';
import { keyedSink } from '../kube/keyed-sink.ts';
import { get } from '../kube/list.ts';
import { Reflector } from '../kube/reflector.ts';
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
  readonly #byName = new Map<string, StoredPolicy>();
  #reflector: Reflector;

  constructor(
    private readonly client: Client,
    private readonly kind: Kind,
    private readonly labelSelector: string | undefined,
    private readonly log: Log,
    private readonly events: PolicyEvents,
  ) {
    this.#reflector = this.#watch();
  }

  get(name: string): StoredPolicy | undefined {
    return this.#byName.get(name);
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
    if (!this.#reflector.synced) return;
    this.#reflector.stop();
    this.#reflector = this.#watch();
  }

  stop(): void {
    this.#reflector.stop();
  }

  #watch(): Reflector {
    const { client, kind, labelSelector, log } = this;
    const resource = resourceName(kind);
    const sink = keyedSink({
      keyOf: ({ metadata }) => policyKey(metadata),
      keys: () => this.#byName.keys(),
      set: (name, policy) => this.#set(name, policy),
      changed: () => {
        const { synced, error } = this.#reflector;
        this.hasSynced ||= synced;
        if (synced) {
          log.info('watching policies', { resource, count: this.#byName.size });
          this.events.synced();
        }
        if (error) {
          log.error('cannot read policies; trying again', {
            resource,
            reason: error.message + (HINTS.get(error.status) ?? ''),
          });
        }
      },
    });
    return new Reflector(client, kind, { whole: true, labelSelector }, sink);
  }

  #set(name: string, policy: StoredPolicy | undefined): void {
    if (policy && !policy.metadata.deletionTimestamp) this.#byName.set(name, policy);
    else this.#byName.delete(name);
    this.events.enqueue(name);
  }
}
