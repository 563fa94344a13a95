import pMap from 'p-map';
import { is, isCrd, isCustom, NAMESPACE, namespaceOf } from '../api/kind.ts';
import { isRelease } from '../api/release.ts';
import type { Collection } from '../cache/collection.ts';
import type { PolicyViews } from '../cache/policy-views.ts';
import type { Entry, View } from '../cache/view.ts';
import type { Cascade } from '../graph/cascade/cascade.ts';
import { isApplication } from '../policy/evaluate/gitops.ts';
import { isDryRun } from '../policy/policy.ts';
import { survivable } from './listing.ts';
import type { Snapshot } from './snapshot.ts';
import { unreadUsers } from './user-lists.ts';

/* A command lists no more than bears on what it was asked about. These widen its lists where a cascade leads further. */

/** For one object, whose own namespace has been listed: the other places that its deletion reaches. */
export async function listBeyond(snapshot: Snapshot, view: View, entry: Entry): Promise<void> {
  const { store, lister } = snapshot;
  const listed = new Set([namespaceOf(view.scope.kind, entry.summary)]);
  const searched = store.cascades.searched.get(view);
  const sources = [...(searched?.sources ?? [])].filter(({ kind, namespace }) => kind.namespaced && !namespace);
  while (searched?.search.isClusterWide && !listed.has(undefined)) {
    const cascade = store.cascades.cascadeOf(view, entry);
    const places = [...new Set(cascade ? placesOf(cascade) : [])].filter((place) => !listed.has(place));
    if (places.length === 0) return;
    if (listed.size === 1) await snapshot.list(store.collection(NAMESPACE));
    for (const place of places.includes(undefined) ? [undefined] : places) {
      const list = (one: Collection) =>
        lister.list(one, place).catch((thrown: unknown) => (one.error = survivable(thrown)));
      await pMap(sources, list, { concurrency: snapshot.client.listsAtOnce });
      listed.add(place);
    }
    store.review(entry, snapshot.now);
  }
}

/** `undefined` stands for everywhere. */
function placesOf({ root, nodes, releases }: Cascade): (string | undefined)[] {
  return [...nodes.values(), ...releases].flatMap((node) => {
    const { kind } = node.source;
    const { release, resources = release?.manifest ?? [], destination } = node.links ?? {};
    const deployedTo = [
      destination,
      ...resources.flatMap((some) => (is(some, 'Namespace') ? [...some.names] : some.namespace)),
    ];
    const mayOwnAnywhere = node !== root && !kind.namespaced && !is(kind, 'PersistentVolume');
    return [...deployedTo.filter((place) => place !== undefined), ...(mayOwnAnywhere ? [undefined] : [])];
  });
}

/** Counts the views of other policies whose deletions may take the planned objects along. */
export async function countAncestors(snapshot: Snapshot, planned: readonly View[], others: readonly PolicyViews[]) {
  const { store } = snapshot;
  const matching = planned.filter((view) => store.collectionOf(view).size > 0);
  const has = (test: (view: View) => boolean) => matching.some(test);
  const hasOwners = has((view) =>
    [...store.collectionOf(view)].some((one) => store.cascades.nodeFor(view, one.summary).owners[0]),
  );
  function mayBeAbove({ scope: { kind } }: View): boolean {
    if (is(kind, 'Namespace') || isApplication(kind) || isRelease(kind)) return matching.length > 0;
    if (isCrd(kind)) return hasOwners || has(({ scope }) => isCustom(scope.kind));
    const takesVolumes = has(({ scope }) => is(scope.kind, 'PersistentVolume'));
    return (
      (takesVolumes && is(kind, 'PersistentVolumeClaim')) ||
      ((hasOwners || takesVolumes) && snapshot.ownerKinds.has(kind.kind))
    );
  }

  const candidates = others.flatMap(({ policy, views }) => (policy.deletes && !isDryRun(policy.spec) ? views : []));
  const counted: View[] = [];
  for (;;) {
    const next = candidates.filter((view) => !store.collectionOf(view).views.includes(view) && mayBeAbove(view));
    if (next.length === 0) break;
    await snapshot.read(next, { targetsOnly: true });
    counted.push(...next);
  }
  if (counted.length === 0) return;

  // Whether something keeps those ancestors takes every kind that their policies search, so it is asked only if it matters.
  const ancestors = new Set<View>();
  for (const view of matching) {
    for (const { summary } of store.collectionOf(view)) {
      for (const [key, home] of store.cascades.graph.above(store.cascades.nodeFor(view, summary))) {
        for (const { evaluations } of store.cascades.entriesOf(key, home)) {
          for (const one of evaluations) ancestors.add(one.view);
        }
      }
    }
  }
  const relevant = counted.filter((view) => ancestors.has(view));
  // A policy that follows deploys makes the rosters that were read without them partial again.
  const onRosters = planned.filter((view) => store.cascades.searched.get(view)?.needsRosters);
  await snapshot.read([...onRosters, ...relevant], { also: unreadUsers(relevant) });
}
