import { CLEANUP_POLICY } from '../api/kind.ts';
import { Reflector, type Sink } from '../kube/reflector.ts';
import type { StoredPolicy } from '../report/stored-policies.ts';
import { PolicyReconciler } from './reconciler.ts';
import type { Services } from './services.ts';

const HINTS = new Map([
  [400, '; check --policy-selector'],
  [404, '; install the CRD with: kubectl apply -f crds'],
]);

export interface RosterListener {
  /** A policy has come, gone or been given a new spec. */
  edited(): void;
  /** A whole list has been read, so no further edit is about to follow. */
  listed(): void;
}

/** Watches the policies, and keeps one controller for each. */
export class PolicyInformer {
  /** The policies have been read once. */
  ready = false;
  readonly #byUid = new Map<string | undefined, PolicyReconciler>();
  #reflector: Reflector;

  constructor(
    private readonly services: Services,
    private readonly listener: RosterListener,
  ) {
    this.#reflector = this.#watch();
  }

  get controllers(): PolicyReconciler[] {
    return [...this.#byUid.values()];
  }

  /** The watch has been caught missing a change. */
  relist(): void {
    if (!this.#reflector.synced) return;
    this.#reflector.stop();
    this.#reflector = this.#watch();
  }

  /** The controllers stay as they are. */
  stopWatching(): void {
    this.#reflector.stop();
  }

  #watch(): Reflector {
    const { client, settings, log } = this.services;
    let unseen = new Set<string | undefined>();
    const sink: Sink = {
      beginList: () => (unseen = new Set(this.#byUid.keys())),
      put: (policy) => {
        unseen.delete(policy.metadata.uid);
        this.#put(policy);
      },
      endList: () => {
        for (const uid of unseen) this.#remove(uid);
        this.listener.listed();
      },
      remove: ({ metadata }) => this.#remove(metadata.uid),
      changed: () => {
        const { synced, error } = this.#reflector;
        this.ready ||= synced;
        if (synced) log.info('watching policies', { count: this.#byUid.size });
        if (error) {
          log.error('cannot read policies; trying again', { reason: error.message + (HINTS.get(error.status) ?? '') });
        }
      },
    };
    return new Reflector(client, CLEANUP_POLICY, { whole: true, labelSelector: settings.policySelector }, sink);
  }

  #put(policy: StoredPolicy): void {
    const { uid, name, deletionTimestamp } = policy.metadata;
    if (deletionTimestamp) return this.#remove(uid);
    const known = this.#byUid.get(uid);
    if (!known) {
      // A list can show a policy's successor before it shows that the policy is gone.
      for (const [other, controller] of this.#byUid) if (controller.name === name) this.#remove(other);
      this.#byUid.set(uid, new PolicyReconciler(policy, this.services));
    }
    if (!known || known.update(policy)) this.listener.edited();
  }

  #remove(uid: string | undefined): void {
    this.#byUid.get(uid)?.close();
    if (this.#byUid.delete(uid)) this.listener.edited();
  }
}
