import { listKinds, type Kind } from '../api/kind.ts';
import type { Entry, View } from '../cache/view.ts';
import type { Impact } from '../evaluate/impact.ts';
import { describeFault } from '../policy/fault.ts';
import { grantHint } from '../policy/rights.ts';
import type { Snapshot } from './snapshot.ts';

const IMPACTS: Record<Impact, string> = {
  helmRelease: 'part of a Helm release, or holding one. Helm is not told, so use helm uninstall to end a release',
  argoCdCascade:
    'an Argo CD Application or ApplicationSet whose deletion cascades, or holding one. All that it deployed goes too',
  fluxCascade: 'a Flux Kustomization or HelmRelease, or holding one. Flux may then remove all that it deployed',
};

/** What a person should know before one policy's due objects go. */
export function cautions(snapshot: Snapshot, views: readonly View[], wanted: (entry: Entry) => boolean): string[] {
  const counts = new Map<Impact, number>();
  const forbidden = new Set<Kind>();
  for (const view of views) {
    const usage = snapshot.usageIn(view);
    for (const entry of view.backlog().filter(wanted)) {
      const found = usage.get(entry);
      for (const kind of found?.forbidden ?? []) forbidden.add(kind);
      for (const impact of new Set([entry.summary.traits.impact, ...(found?.impacts ?? [])])) {
        if (impact) counts.set(impact, (counts.get(impact) ?? 0) + 1);
      }
    }
  }
  const unseen = `you may not list ${listKinds([...forbidden])}, so a Namespace that one of those keeps shows as due here`;
  return [
    ...[...counts].map(
      ([impact, count]) => `${count} due ${count === 1 ? 'object is' : 'objects are'} ${IMPACTS[impact]}`,
    ),
    ...(forbidden.size > 0 ? [`${unseen}. The operator needs that right too. ${grantHint()}`] : []),
    ...(views[0]?.scope.policy.warnings.map(describeFault) ?? []),
  ];
}
