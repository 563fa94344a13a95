import { NOTHING_FREED, requestsOf } from '../../api/freed.ts';
import { at } from '../../api/json.ts';
import { builtInKind, is } from '../../api/kind.ts';
import type { Freed } from '../../api/status.ts';
import { volumeOf } from '../../api/volume.ts';
import { identityKey } from '../../cache/collection.ts';
import type { Entry, View } from '../../cache/view.ts';
import type { Node } from '../../graph/cascade/node.ts';
import { volumesToHold } from '../../graph/cascade/taken.ts';
import { lookUp, objects } from '../../kube/list.ts';
import type { Item } from '../../policy/evaluate/summary.ts';
import { monotonic } from '../../runtime/clock.ts';
import { SharedReads } from '../../runtime/shared-reads.ts';
import type { PolicyContext } from '../policy-context.ts';

const POD = builtInKind('Pod');

/** Counts what one view's deletions free: each volume and running Pod, once it has gone. What it cannot read is left out. */
export class FreedCounter {
  /** Only the metadata of Pods is watched, so their requests are read as they are needed. */
  readonly #running = new SharedReads((namespace: string) => this.#listRunning(namespace));

  constructor(
    private readonly view: View,
    private readonly context: PolicyContext,
  ) {}

  /** Reads what the graph does not know. Nothing if there is no need. */
  weigh(entry: Entry): Promise<void> | undefined {
    const { kind, policy } = this.view.scope;
    const { since } = policy.spec;
    if (policy.spec.reclaimVolumes) return this.#weighVolume(entry).catch(() => undefined);
    const hasFinished = since === 'completion' || (since === undefined && is(kind, 'Job', 'batch'));
    const pods = hasFinished ? [] : this.#nodesOf(entry).filter(({ source }) => is(source.kind, 'Pod'));
    return pods.length > 0 ? this.#weighPods(entry, pods).catch(() => undefined) : undefined;
  }

  /** Call it before the DELETE of the object, or of one part of it. Gives what to do once that is accepted. */
  expect(entry: Entry, part?: Item): () => void {
    const { view } = this;
    const { store, totals, policy } = this.context;
    const { cascades } = store;
    const cascade = part ? cascades.cascadeOfPart(view, part) : cascades.cascadeOf(view, entry);
    const { weights } = view.memo(entry);
    if (!cascade && !weights) return () => undefined;
    const held = new Set(cascade && policy.holdsVolumes ? volumesToHold(cascade) : []);
    const nodes = cascade ? [...cascade.nodes.values()] : part ? [] : this.#nodesOf(entry);
    const credits = nodes.flatMap((node) => {
      const bytes = node === cascade?.root || held.has(node) ? undefined : node.links?.claim?.bytes;
      const freed = bytes ? { ...NOTHING_FREED, storageBytes: bytes } : weights?.get(node.key);
      return freed && !node.traits.isTerminating ? { freed, departure: cascades.departures.expect(node.key) } : [];
    });
    return () => {
      for (const { freed, departure } of credits) departure.credit(() => totals.countFreed(freed));
    };
  }

  #nodesOf(entry: Entry): Node[] {
    const { view } = this;
    const { cascades } = this.context.store;
    const cascade = cascades.cascadeOf(view, entry);
    if (cascade) return [...cascade.nodes.values()];
    return is(view.scope.kind, 'Pod') ? [cascades.nodeFor(view, entry.summary)] : [];
  }

  async #weighPods(entry: Entry, pods: readonly Node[]): Promise<void> {
    const weights = new Map<string, Freed>();
    const dueSince = monotonic.now() - (this.context.clock.now() - this.view.dueAt(entry));
    for (const namespace of new Set(pods.map((pod) => pod.namespace ?? ''))) {
      const running = await this.#running.get(namespace, dueSince);
      for (const { key } of pods) {
        const requests = running.get(key);
        if (requests) weights.set(key, requests);
      }
    }
    this.view.remember(entry, { weights });
  }

  async #weighVolume(entry: Entry): Promise<void> {
    const volume = await lookUp(this.context.account.client, this.view.scope.kind, entry.summary);
    const freed = { ...NOTHING_FREED, storageBytes: volume ? volumeOf(volume).bytes : 0 };
    this.view.remember(entry, { weights: new Map([[identityKey(entry.summary), freed]]) });
  }

  async #listRunning(namespace: string): Promise<Map<string, Freed>> {
    const running = new Map<string, Freed>();
    const options = { namespace, whole: true, fieldSelector: 'status.phase=Running' };
    for await (const pod of objects(this.context.account.client, POD, options)) {
      if (!at(pod, 'metadata', 'deletionTimestamp')) running.set(identityKey(pod.metadata), requestsOf(pod));
    }
    return running;
  }
}
