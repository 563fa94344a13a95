import { groupOf, is, NAMESPACE, type Kind, type Named } from '../../api/kind.ts';
import { MINUTE, type Instant } from '../../runtime/duration.ts';
import { parseJson, type Client } from '../../kube/client.ts';
import { textAt } from '../../api/json.ts';
import type { KubeObject } from '../../api/object.ts';
import type { HoldingDeletion, VolumeHold } from '../../api/volume-hold.ts';
import { CLAIM, type Volume } from '../../api/volume.ts';
import { fateOf, type Fate } from '../../archive/fate.ts';
import { ContentsReader, searchableKinds } from '../../graph/contents/reader.ts';
import type { Catalog, Discovery } from '../../kube/discovery.ts';
import { lookUp } from '../../kube/list.ts';
import { monotonic } from '../../runtime/clock.ts';
import { SharedReads } from '../../runtime/shared-reads.ts';

/** The volumes of one deletion ask at much the same time. */
const SHARE_FOR = 500;
const MOST_OWNERS = 32;

/** Asks the cluster what a held volume cannot tell by itself. Each method throws if it gets no answer. */
export class HoldWitness {
  readonly #fates = new SharedReads(async (record: string) =>
    fateOf(this.client, await this.#catalog(), parseJson<HoldingDeletion['record']>(record)),
  );
  readonly #emptying = new SharedReads((namespace: string) => this.#hasTerminating(namespace));

  constructor(
    private readonly client: Client,
    private readonly discovery: Discovery,
  ) {}

  /** If its kind may no longer be listed, the time runs from when that is found, as for its record. */
  async hasGone({ record }: HoldingDeletion): Promise<boolean> {
    const fate = await this.#fateOf(record);
    return fate === 'deleted' || fate === 'unknown';
  }

  async isBound(volume: Volume): Promise<boolean> {
    return volume.phase === 'Bound' && textAt(await this.#claimOf(volume), 'status', 'phase') === 'Bound';
  }

  /** Whether nothing that the deletion set off can still take the claim. */
  async staysBound(volume: Volume, { until, deletion }: VolumeHold, now: Instant): Promise<boolean> {
    if (!deletion) return false;
    // What an object takes along can outlast it, for as long as a controller is down.
    const isOver = (await this.#fateOf(deletion.record)) === 'live' || (now >= until && (await this.hasGone(deletion)));
    if (!isOver) return false;
    // In the order in which a deletion spreads, so that none slips between two reads.
    const namespace = volume.claim?.namespace ?? '';
    if (deletion.teardown && (await this.#emptying.get(namespace, monotonic.now() - SHARE_FOR))) return false;
    const home: KubeObject | undefined = await lookUp(this.client, NAMESPACE, { name: namespace });
    if (!home || home.metadata.deletionTimestamp) return false;
    const claim = await this.#claimOf(volume);
    return claim !== undefined && (await this.#hasLiveOwners(claim));
  }

  #fateOf(record: HoldingDeletion['record']): Promise<Fate | undefined> {
    return this.#fates.get(JSON.stringify(record), monotonic.now() - SHARE_FOR);
  }

  #catalog(): Promise<Catalog> {
    return this.discovery.read(monotonic.now() - MINUTE);
  }

  /** Nothing unless it is there, and not terminating. */
  async #claimOf({ claim }: Volume): Promise<KubeObject | undefined> {
    return claim && this.#live(CLAIM, claim);
  }

  async #live(kind: Kind, { uid, ...address }: Named & { readonly uid: string }): Promise<KubeObject | undefined> {
    const found: KubeObject | undefined = await lookUp(this.client, kind, address);
    return found?.metadata.uid === uid && !found.metadata.deletionTimestamp ? found : undefined;
  }

  /** At any height. The garbage collector may have yet to act on one that has gone. */
  async #hasLiveOwners(claim: KubeObject): Promise<boolean> {
    const { preferred } = await this.#catalog();
    const owners = new Map(claim.metadata.ownerReferences?.map((owner) => [owner.uid, owner]));
    for (const { uid, apiVersion = '', kind: kindName = '', name = '' } of owners.values()) {
      const kind = preferred.find((served) => is(served, kindName, groupOf(apiVersion)));
      const namespace = kind?.namespaced ? claim.metadata.namespace : undefined;
      const owner = kind && owners.size <= MOST_OWNERS ? await this.#live(kind, { uid, namespace, name }) : undefined;
      if (!owner) return false;
      for (const above of owner.metadata.ownerReferences ?? []) owners.set(above.uid, above);
    }
    return true;
  }

  /** A finalizer that a teardown has woken may delete a claim at any time. */
  async #hasTerminating(namespace: string): Promise<boolean> {
    let isFound = false;
    const query = { namespace, kinds: searchableKinds(await this.#catalog(), namespace) };
    const [unread] = await new ContentsReader(this.client, () => undefined).read(query, ({ summary }) => {
      isFound ||= summary.termination !== undefined;
      return !isFound;
    });
    if (unread) throw unread.error;
    return isFound;
  }
}
