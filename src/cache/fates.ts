import { objectName, type Kind, type Named } from '../api/kind.ts';
import { packUid } from '../api/uid.ts';
import { decide, timeOf } from '../decide/decide.ts';
import { earliest, firstTaking, type Lineage, type Taking } from '../graph/cascade/lineage.ts';
import { isAmong } from '../graph/cascade/links.ts';
import { homeOf, type Node } from '../graph/cascade/node.ts';
import { referenceTo } from '../policy/evaluate/summary.ts';
import { isDryRun } from '../policy/policy.ts';
import type { Instant } from '../runtime/duration.ts';
import { END_OF_TIME } from '../runtime/timestamp.ts';
import type { Store } from './store.ts';
import type { Entry, View } from './view.ts';

/** Two forecasts of one moment can differ by this much, since a notice runs from when it is placed. */
export const SAME_TIME = 5000;

/** When objects go, over all the policies of a store that reach them. It holds for one moment, and remembers their ancestors. */
export class Fates {
  readonly #ancestors = new Map<string, Lineage>();

  constructor(
    private readonly store: Store,
    private readonly now: Instant,
  ) {}

  /** The first other deletion that removes this object, if that comes before the one that this view plans for `own`. */
  sooner(view: View, entry: Entry, own: Instant): Taking | undefined {
    if (own - SAME_TIME <= this.now) return undefined;
    const node = this.store.cascades.nodeFor(view, entry.summary);
    const { tenant } = view.scope.policy;
    const lineage = this.#lineageOf(node, node.key, homeOf(node), tenant, view);
    const first = earliest([...lineage.deletions, firstTaking(lineage)]);
    if (!first || first.deleteAt >= Math.max(own, this.now) - SAME_TIME) return undefined;
    return { policy: first.policy, deleteAt: first.deleteAt, root: first.root };
  }

  #lineageOf(node: Node | undefined, key: string, home: string | undefined, tenant?: string, asking?: View): Lineage {
    const { graph } = this.store.cascades;
    const deletions: Lineage['deletions'][number][] = [];
    for (const entry of this.store.cascades.entriesOf(key, home)) {
      for (const { view } of entry.evaluations) {
        if (view === asking || view.scope.policy.tenant !== tenant) continue;
        // Of the object in question only the first deletion matters, and none comes before its deadline.
        if (asking && deletions.some(({ deleteAt }) => deleteAt <= view.dueAt(entry))) continue;
        const deletion = this.#deletionOf(view, entry);
        if (deletion) deletions.push(deletion);
      }
    }
    const lineage: Lineage = {
      deletions,
      owners: [],
      containers: [],
      orphans: node?.traits.orphans ?? false,
    };
    if (!asking) this.#ancestors.set(`${tenant ?? ''} ${key}`, lineage);
    if (!node) return lineage;

    const ancestor = (above: string, place: string | undefined, known?: Node) =>
      this.#ancestors.get(`${tenant ?? ''} ${above}`) ??
      this.#lineageOf(known ?? graph.find(above, place), above, place, tenant);
    const applications = node.traits.isSparedByArgoCd ? [] : [...graph.applicationsNear(node)];
    const managers = applications.filter(({ links }) => isAmong(links?.resources, node.source.kind, node));
    const { claim } = node.links ?? {};
    lineage.owners.push(...node.owners.map((owner) => ancestor(owner, homeOf(node))));
    lineage.containers.push(
      ...[...graph.containersOf(node), ...managers].map((one) => ancestor(one.key, one.namespace, one)),
      ...(claim ? [ancestor(packUid(claim.uid), claim.namespace)] : []),
    );
    return lineage;
  }

  #deletionOf(view: View, entry: Entry): Lineage['deletions'][number] | undefined {
    const [subject, facts] = [view.subjectOf(entry), view.facts?.()];
    if (subject?.expiry.is !== 'timed' || !facts || isDryRun(facts.policy.spec)) return undefined;
    const { scope, summary, expiry, objectState } = subject;
    if (summary.termination || objectState.state === 'kept') return undefined;
    if (objectState.state === 'waiting' && this.store.protectionAhead(view, entry, this.now)) return undefined;
    const { deleteAt } = timeOf(decide(subject, facts), subject, facts);
    if (deleteAt > END_OF_TIME) return undefined;
    return {
      policy: scope.policy.name,
      deleteAt: Math.max(deleteAt, this.now),
      root: referenceTo(scope.kind, summary),
      orphans: expiry.propagation === 'Orphan',
    };
  }
}

/** `the policy previews deletes its Namespace`. */
export function describeTaking({ policy, root }: Taking, kind: Pick<Kind, 'kind'>, object: Named): string {
  const name = objectName(root, root);
  if (name === objectName(kind, object)) return `the policy ${policy} deletes it`;
  const isAround = root.apiVersion === 'v1' && root.kind === 'Namespace' && root.name === object.namespace;
  return `the policy ${policy} takes it along with ${isAround ? 'its Namespace' : name}`;
}
