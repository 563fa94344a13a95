import { at, textAt } from '../../api/json.ts';
import { builtInKind, is, resourceName } from '../../api/kind.ts';
import type { ContentsReader, Unread } from '../contents/reader.ts';
import type { TearingDown } from '../../decide/state.ts';
import { referenceTo, summarize, type Item, type ObjectSummary } from '../../policy/evaluate/summary.ts';
import type { Client } from '../../kube/client.ts';
import { apiServiceName, type Catalog } from '../../kube/discovery.ts';
import { toApiError } from '../../kube/errors.ts';
import { lookUp, objects } from '../../kube/list.ts';
import { monotonic } from '../../runtime/clock.ts';
import { SECOND } from '../../runtime/duration.ts';
import { argoCdWaitOf, isHeldByArgoCd } from './applications.ts';
import type { Cause, Explanation, Waiting } from './explanation.ts';
import { finalizationOf } from './finalization.ts';
import { describeUnread, inventoryOf, type Inventory } from './inventory.ts';
import { NODE, nodeState, type NodeState } from './nodes.ts';
import { scheduledPods, type ScheduledPods } from './pods.ts';
import { refusedAmong } from './refusals.ts';
import { once } from '../../runtime/once.ts';
import { CLAIM, isVolume } from '../../api/volume.ts';
import { byKind } from '../contents/among.ts';

const MAX_DEPTH = 16;
const MAX_INSTANCES = 100;
const MAX_APPLICATIONS = 100;
/** Once a grace period is over, a healthy kubelet has yet to kill the containers, unmount the volumes and report. */
const KUBELET_NEEDS = 30 * SECOND;

interface Trail {
  /** The uids that lead down to here. */
  readonly above: readonly string[];
  /** Trees that were cut short by a cycle or by depth. They hold only for the object that the search began from. */
  readonly provisional: Map<string, Explanation>;
}

interface Blocking {
  readonly items: readonly Item[];
  readonly gap?: string | undefined;
}

/**
 * Finds what holds terminating objects. One search shares all that it reads, so a thousand stuck objects in a namespace
 * cost one look through it. It only reads, and reports what it could not read instead of failing.
 */
export class BlockerSearch {
  readonly #inventories = new Map<string | undefined, Promise<Inventory>>();
  readonly #pods = new Map<string | undefined, Promise<ScheduledPods>>();
  readonly #nodes = new Map<string, Promise<NodeState>>();
  readonly #applications = new Map<string, Promise<Cause[]>>();
  readonly #explained = new Map<string, Explanation>();
  readonly #final = new Set<Explanation>();
  readonly #since = monotonic.now();

  constructor(
    private readonly client: Client,
    private readonly reader: ContentsReader,
    private readonly catalog: Catalog,
  ) {}

  async explain(item: Item, teardown?: TearingDown): Promise<Explanation> {
    const trail: Trail = { above: [], provisional: new Map() };
    if (!teardown) return this.#explain(item, trail);
    const { items, gap } = teardown.problem ? { items: [], gap: teardown.problem } : await this.#leftOf(teardown);
    return {
      ...item,
      causes: [{ is: 'teardown', step: teardown.detail, on: await this.#explainAll(items, trail), gap }],
    };
  }

  /** The present versions of what a step waits for. */
  async #leftOf({ waitsFor }: TearingDown): Promise<Blocking> {
    const uids = new Set(waitsFor.map(({ summary }) => summary.uid));
    const found = new Map<string, Item>();
    const unread: Unread[] = [];
    for (const namespace of new Set(waitsFor.map(({ summary }) => summary.namespace))) {
      const here = waitsFor.filter(({ summary }) => summary.namespace === namespace);
      const kinds = byKind(here, ({ kind }) => kind).map(([kind]) => kind);
      const failures = await this.reader.read({ namespace, kinds, since: this.#since }, ({ kind, summary }) => {
        if (uids.has(summary.uid)) found.set(summary.uid, { kind, summary });
        return true;
      });
      unread.push(...failures);
    }
    return {
      items: [...uids].flatMap((uid) => found.get(uid) ?? []),
      gap: unread.length > 0 ? describeUnread(unread) : undefined,
    };
  }

  async #explain(item: Item, { above, provisional }: Trail): Promise<Explanation> {
    const { uid, name, resourceVersion } = item.summary;
    if (uid && above.includes(uid)) return { ...item, causes: [{ is: 'cycle' }] };
    if (above.length >= MAX_DEPTH) {
      return { ...item, causes: [{ is: 'unknown', detail: 'the chain is too long to follow' }] };
    }
    const key = `${uid || name} ${resourceVersion}`;
    const known = this.#explained.get(key) ?? provisional.get(key);
    if (known) return known;

    const explanation = { ...item, causes: await this.#causes(item, { above: [...above, uid], provisional }) };
    const isFinal = explanation.causes.every(
      (cause) => !('on' in cause) || cause.on.every((child) => this.#final.has(child)),
    );
    (isFinal ? this.#explained : provisional).set(key, explanation);
    if (isFinal) this.#final.add(explanation);
    return explanation;
  }

  async #causes(item: Item, trail: Trail): Promise<Cause[]> {
    const { kind, summary } = item;
    if (!summary.termination) return [{ is: 'live' }];
    if (isVolume(kind) && summary.termination.finalizers.length === 0) return [{ is: 'provisioner' }];
    const causes: Cause[] = [];
    const waitFor = async (what: Waiting, find: Promise<Blocking>) => {
      const { items, gap } = await find.catch((error: unknown) => ({ items: [], gap: toApiError(error).message }));
      causes.push({ is: what, on: await this.#explainAll(items, trail), gap });
    };

    if (is(kind, 'Namespace')) causes.push(...(await this.#namespaceCauses(summary, trail)));
    if (isHeldByArgoCd(item)) causes.push(...(await this.#applicationCauses(item)));
    for (const [index, name] of summary.termination.finalizers.entries()) {
      if (name === 'foregroundDeletion') await waitFor('dependents', this.#dependents(item));
      else if (name === 'kubernetes.io/pvc-protection') await waitFor('users', this.#podsUsing(item));
      else if (name === 'kubernetes.io/pv-protection') await waitFor('users', this.#claimOn(item));
      else if (name === 'customresourcecleanup.apiextensions.k8s.io') await waitFor('instances', this.#instances(item));
      else causes.push({ is: 'finalizer', name, manager: summary.termination.managers[index] });
    }
    if (is(kind, 'Pod')) causes.push(...(await this.#nodeOf(item, causes.length === 0)));
    return causes.length > 0
      ? causes
      : [{ is: 'unknown', detail: 'it has no finalizer, and nothing was found to hold it' }];
  }

  async #explainAll(items: readonly Item[], trail: Trail): Promise<Explanation[]> {
    const explanations: Explanation[] = [];
    for (const item of items) explanations.push(await this.#explain(item, trail));
    return explanations;
  }

  async #namespaceCauses(namespace: ObjectSummary, trail: Trail): Promise<Cause[]> {
    // Read first, so that what the inventory finds undeleted has outlived the attempt that the conditions tell of.
    const {
      isEmptied,
      finalizers,
      refusers,
      complaints,
      gap: unreadable,
    } = await finalizationOf(this.client, namespace);
    const found = await this.#inventoryOf(namespace.name, namespace);
    const entries = finalizers.map((entry): Cause => ({ is: 'specFinalizer', name: entry }));
    if (isEmptied && found.contents.length === 0) return entries;

    const refused = refusedAmong(found.contents, refusers);
    const refusals = refused.map(({ item, by }): Explanation => ({
      ...item,
      causes: [{ is: 'refused', what: 'itself', by }],
    }));
    for (const explanation of refusals) this.#final.add(explanation);
    // The rest may only be waiting their turn: Kubernetes deletes nothing else while a Pod remains.
    const terminating = found.contents.filter(({ summary }) => summary.termination);
    const isSettled = refused.length + terminating.length > 0;
    const on = [...refusals, ...(await this.#explainAll(isSettled ? terminating : found.contents, trail))];

    // The conditions name no object, and can be wrong. They are quoted only when looking did not settle it.
    const quotes = complaints.length > 0 && (!isSettled || gapIn(found) !== undefined);
    const gaps = [gapIn(found), unreadable, quotes && `its conditions say: ${complaints.join('; ')}`];
    const unplaced = refusers.filter((refuser) => !refused.some(({ by }) => by.includes(refuser)));
    return [
      { is: 'contents', on, gap: gaps.filter(Boolean).join('; ') || undefined },
      ...unplaced.map((refuser): Cause => ({ is: 'refused', what: 'contents', by: [refuser] })),
      ...this.catalog.unavailable.map(apiIsDown),
      ...entries,
    ];
  }

  /** Where the Application is not read, its finalizers still explain it. */
  async #applicationCauses({ kind, summary }: Item): Promise<Cause[]> {
    if (this.#applications.size >= MAX_APPLICATIONS && !this.#applications.has(summary.uid)) return [];
    return once(this.#applications, summary.uid, async (): Promise<Cause[]> => {
      const wait = argoCdWaitOf(await lookUp(this.client, kind, summary).catch(() => undefined));
      return wait ? [{ is: 'argoCd', ...wait }] : [];
    });
  }

  #inventoryOf(namespace: string | undefined, terminating?: ObjectSummary): Promise<Inventory> {
    const place = { namespace, terminating, since: this.#since };
    return once(this.#inventories, namespace, () => inventoryOf(this.reader, this.catalog, place));
  }

  /** The garbage collector deletes them all at once, so one that is not terminating is a cause of its own. */
  async #dependents({ summary }: Item): Promise<Blocking> {
    const found = await this.#inventoryOf(summary.namespace);
    const dependents = found.blocking.get(summary.uid) ?? [];
    const items = dependents.toSorted((a, b) => Number(!a.summary.termination) - Number(!b.summary.termination));
    return { items, gap: gapIn(found) };
  }

  #podsIn(namespace: string | undefined): Promise<ScheduledPods> {
    return once(this.#pods, namespace, () => scheduledPods(this.client, namespace));
  }

  async #podsUsing({ summary: { namespace, name } }: Item): Promise<Blocking> {
    return { items: (await this.#podsIn(namespace)).claimUsers.get(name) ?? [] };
  }

  async #claimOn({ kind, summary }: Item): Promise<Blocking> {
    const reference = at(await lookUp(this.client, kind, summary), 'spec', 'claimRef');
    const [namespace, name] = [textAt(reference, 'namespace'), textAt(reference, 'name')];
    const claim = namespace && name ? await lookUp(this.client, CLAIM, { namespace, name }) : undefined;
    return { items: claim ? [{ kind: CLAIM, summary: summarize(CLAIM, claim) }] : [] };
  }

  async #instances({ summary }: Item): Promise<Blocking> {
    const kind = this.catalog.preferred.find((served) => resourceName(served) === summary.name);
    const items: Item[] = [];
    if (!kind) return { items };
    for await (const object of objects(this.client, kind)) {
      if (items.push({ kind, summary: summarize(kind, object) }) >= MAX_INSTANCES) break;
    }
    // Those that are not deleted yet are no cause while a terminating one stands before them.
    const terminating = items.filter((item) => item.summary.termination);
    return { items: terminating.length > 0 ? terminating : items };
  }

  /** A Pod on a node stays, with no finalizer, until the kubelet there says that its containers have stopped. */
  async #nodeOf({ summary }: Item, onlySuspect: boolean): Promise<Cause[]> {
    try {
      const name = (await this.#podsIn(summary.namespace)).awaitedNodes.get(summary.uid);
      if (name === undefined) return [];
      const state = await once(this.#nodes, name, () => nodeState(this.client, name));
      // A Pod's deletionTimestamp is the end of its grace period.
      const until = summary.termination?.since ?? Infinity;
      const isOnTime = until < Infinity && this.client.clock.now() < until + KUBELET_NEEDS;
      if (isOnTime && state.health !== 'down') return [{ is: 'grace', until }];
      return [{ is: 'node', node: referenceTo(NODE, { name }), ...state }];
    } catch (error) {
      return onlySuspect ? [{ is: 'unknown', detail: toApiError(error).message }] : [];
    }
  }
}

function apiIsDown(apiVersion: string): Cause {
  return { is: 'api', apiService: referenceTo(builtInKind('APIService'), { name: apiServiceName(apiVersion) }) };
}

function gapIn({ unread, truncated }: Inventory): string | undefined {
  if (unread.length > 0) return describeUnread(unread);
  return truncated ? 'the search stopped at its limit' : undefined;
}
