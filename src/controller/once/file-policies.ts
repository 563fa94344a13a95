import { LOOK_INSIDE, parsePolicyKey, policyKey, type StoredPolicy } from '../../api/cleanup-policy.ts';
import { textAt } from '../../api/json.ts';
import type { Status } from '../../api/status.ts';
import type { Item } from '../../policy/evaluate/summary.ts';
import type { Policy } from '../../policy/policy.ts';
import type { PolicyEvents, PolicySource } from '../policy-source.ts';

/** Policies that no cluster holds. They never change, their status stays in memory, and they have no events. */
export class FilePolicies implements PolicySource {
  readonly isCluster = false;
  readonly hasSynced = true;
  readonly #byName: Map<string, StoredPolicy>;

  constructor(
    policies: readonly Policy[],
    events: PolicyEvents,
    readonly noteDeleted: (policy: string, item: Item) => void,
  ) {
    this.#byName = new Map(policies.map((policy) => [policy.name, asStored(policy)]));
    for (const { name } of policies) events.enqueue(name);
    events.synced();
  }

  get(name: string): StoredPolicy | undefined {
    return this.#byName.get(name);
  }

  fetch({ metadata }: StoredPolicy): Promise<StoredPolicy | undefined> {
    return Promise.resolve(this.get(policyKey(metadata)));
  }

  putStatus(policy: StoredPolicy, status: Status): Promise<StoredPolicy> {
    const stored = { ...policy, status };
    this.#byName.set(policyKey(policy.metadata), stored);
    return Promise.resolve(stored);
  }

  readonly createEvent = () => Promise.resolve();
  readonly relist = () => undefined;
  readonly stop = () => undefined;
}

/** Without its schedule, and without a `sweep-now`, which could stand for an approval. */
function asStored({ name, spec, annotations }: Policy): StoredPolicy {
  const unscheduled = Object.entries(spec).filter(([field]) => field !== 'schedule' && field !== 'timeZone');
  const waiver = { [LOOK_INSIDE]: textAt(annotations, LOOK_INSIDE) ?? '' };
  const metadata = { ...parsePolicyKey(name), uid: name, resourceVersion: '1', generation: 1, annotations: waiver };
  return { metadata, spec: Object.fromEntries(unscheduled) };
}
