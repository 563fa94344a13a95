import { is, listKinds, objectName, type Kind } from '../api/kind.ts';
import type { Entry, View } from '../cache/view.ts';
import type { Impact } from '../policy/evaluate/impact.ts';
import { grantHint } from '../policy/rights.ts';
import type { Snapshot } from './snapshot.ts';
import { BACKLOG } from '../cache/phase.ts';
import { Collection } from '../cache/collection.ts';
import { isVolume } from '../api/volume.ts';

const IMPACTS: Record<Impact, string> = {
  helmRelease:
    'would take all or part of a Helm release, and Helm is not told. To end a release whole, target {apiVersion: helm.sh/v1, kind: Release}',
  argoCdCascade: 'would take an Argo CD Application or ApplicationSet whose deletion cascades to all that it deployed',
  fluxCascade: 'would take a Flux Kustomization or HelmRelease, and Flux may then remove all that it deployed',
  unheldVolume: 'would take stored data along, which no restore brings back under archive.volumes: Delete',
  unorderedFinalizers:
    'would take along objects with third-party finalizers, which can hang when what they need goes at the same time. To delete those ' +
    'objects first, add to spec: teardown: {steps: [{withFinalizers: true}]}',
};

const KINDS_NAMED = 5;

/** What a person should know before one policy's due objects go. */
export function cautions(snapshot: Snapshot, views: readonly View[], wanted: (entry: Entry) => boolean): string[] {
  const counts = new Map<Impact, { count: number; first: string }>();
  const forbidden = new Set<Kind>();
  for (const view of views) {
    const findings = snapshot.findingsIn(view);
    for (const entry of [...view.entries(BACKLOG)].filter(wanted)) {
      const found = findings.get(entry);
      for (const kind of found?.forbidden ?? []) forbidden.add(kind);
      for (const impact of new Set([entry.summary.traits.impact, ...impactsOf(snapshot, view, entry)])) {
        if (!impact) continue;
        const { count = 0, first = objectName(view.scope.kind, entry.summary) } = counts.get(impact) ?? {};
        counts.set(impact, { count: count + 1, first });
      }
    }
  }
  const unseen = `you may not list ${listKinds([...forbidden])}, so a Namespace that one of those keeps shows as due here`;
  return [
    ...[...counts].map(
      ([impact, { count, first }]) =>
        `${count} due ${count === 1 ? `object, ${first},` : `objects, such as ${first},`} ${IMPACTS[impact]}`,
    ),
    ...(forbidden.size > 0
      ? [`${unseen}. The operator needs that right, or deletes no Namespace. ${grantHint()}`]
      : []),
    ...ignoredContents(views),
    ...archiveNotes(views),
  ];
}

function* impactsOf({ store }: Snapshot, view: View, entry: Entry): Generator<Impact | undefined> {
  const { kind, policy } = view.scope;
  for (const { links, traits } of store.cascades.cascadeOf(view, entry)?.members ?? []) {
    if (traits.impact !== 'helmRelease' || !policy.deletesReleases) yield traits.impact;
    if (traits.hasThirdPartyFinalizer && is(kind, 'Namespace') && !policy.teardown) yield 'unorderedFinalizers';
    if (policy.spec.archive && !policy.holdsVolumes && links?.claim) yield 'unheldVolume';
  }
}

/** What the user could not read of the kinds that a deletion can take along. */
export function unsearchedFor({ store }: Snapshot, view: View): string[] {
  const [{ scope }, searched] = [view, store.cascades.searched.get(view)];
  // The kinds inside a Namespace are tried again for each, and have a caution of their own.
  const isTriedAgain = ({ kind, name }: Collection) => is(scope.kind, 'Namespace') && kind.namespaced && !name;
  const failed = [...(searched?.sources ?? [])].flatMap((source) =>
    source.error && !isTriedAgain(source) && searched?.requires(source) ? source.kind : [],
  );
  const what = `${listKinds([...new Set(failed)], KINDS_NAMED)} could not be listed`;
  return failed.length > 0 ? [`${what}, so a mark there may keep or postpone what shows as going here`] : [];
}

function ignoredContents(views: readonly View[]): string[] {
  const { policy } = views.find(({ scope }) => is(scope.kind, 'Namespace'))?.scope ?? {};
  const kinds = policy?.spec.ignoreUsesBy?.map(({ kind }) => kind).filter((kind) => kind !== '*') ?? [];
  return kinds.length > 0
    ? [`by ignoreUsesBy, a Namespace passes for empty though it holds ${kinds.join(', ')}, which go with it`]
    : [];
}

function archiveNotes(views: readonly View[]): string[] {
  const { spec, deletes } = views[0]?.scope.policy ?? {};
  if (!spec || !deletes) return [];
  const but = views.some(({ scope }) => isVolume(scope.kind)) ? ", but a volume's data is not saved" : '';
  return [
    ...(spec.reclaimVolumes ? ['a due volume gets the reclaim policy Delete, which destroys its data for good'] : []),
    ...(spec.archive ? [`a copy is stored before each DELETE and kept for ${spec.archive.keepFor}${but}`] : []),
  ];
}
