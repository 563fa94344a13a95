import { objectName, resourceName } from '../../api/kind.ts';
import type { Reference } from '../../api/status.ts';
import type { Taken } from '../../api/taken.ts';
import type { Entry, Matched, View } from '../../cache/view.ts';
import { markableFor } from '../../graph/cascade/markable.ts';
import { earliest } from '../../graph/cascade/lineage.ts';
import { extensionCommand } from '../../notify/commands.ts';
import { referenceTo } from '../../policy/evaluate/summary.ts';
import type { Instant } from '../../runtime/duration.ts';
import { formatTime, parseTime } from '../../runtime/timestamp.ts';
import { plannedObject, type PlannedObject } from '../plan.ts';
import type { Acting } from './acting.ts';
import { ownerAmong } from './owner.ts';

export interface Upcoming extends Reference {
  readonly owner: string | undefined;
  /** It is past if the DELETE is about to be sent. */
  readonly deleteAt: string;
  readonly policy: string;
  readonly message: string;
  /** Absent if it goes with another object, whose cascade has it all. */
  readonly cascade: Taken | undefined;
  readonly goesWith: Reference | undefined;
  /** Gives it another day. Absent if no mark can. */
  readonly command: string | undefined;
}

/** What one policy's plan says of an object that is to go. */
interface Verdict extends Matched {
  readonly planned: PlannedObject;
  readonly deleteAt: Instant;
}

/** All that sums need of an object that is to go. There may be very many, so its row is made on demand. */
export class Deletion {
  readonly deleteAt: Instant;
  readonly storageBytes: number;
  readonly entry: Entry;
  readonly #view: View;
  readonly #policy: string;

  constructor(
    private readonly acting: Acting,
    { view, entry, planned, deleteAt }: Verdict,
    readonly owner: string | undefined,
  ) {
    this.deleteAt = deleteAt;
    this.storageBytes = planned.goesWith ? 0 : (planned.cascade?.storageBytes ?? 0);
    this.entry = entry;
    this.#view = view;
    this.#policy = planned.goesWith?.policy ?? view.scope.policy.name;
  }

  row(): Upcoming {
    const [{ snapshot, fates }, view, entry] = [this.acting, this.#view, this.entry];
    const { message = '', cascade, goesWith, extendUpTo } = plannedObject(snapshot, fates, view, entry) ?? {};
    return {
      ...referenceTo(view.scope.kind, entry.summary),
      owner: this.owner,
      deleteAt: formatTime(this.deleteAt),
      policy: this.#policy,
      message: goesWith ? `it goes with ${objectName(goesWith, goesWith)}` : message,
      cascade: goesWith ? undefined : cascade,
      goesWith: goesWith && referenceTo(goesWith, goesWith),
      command: goesWith ? undefined : this.#extension(parseTime(extendUpTo) ?? Infinity),
    };
  }

  #extension(extendUpTo: Instant): string | undefined {
    const { store, now } = this.acting.snapshot;
    const from = Math.max(this.deleteAt, now);
    if (extendUpTo <= from) return undefined;
    const [view, { kind }, { summary }] = [this.#view, this.#view.scope, this.entry];
    const [cascade, sight] = [store.cascades.cascadeOf(view, this.entry), store.cascades.searched.get(view)];
    const itself = { resource: resourceName(kind), namespace: summary.namespace, name: summary.name };
    return extensionCommand(markableFor({ kind, summary }, cascade, sight) ?? itself, from, extendUpTo);
  }
}

/** `heldUp` has a line for each policy with expired objects that have no time of deletion, as under a halt. */
export function upcomingUntil(acting: Acting, until: Instant): { deletions: Deletion[]; heldUp: string[] } {
  const deletions: Deletion[] = [];
  const held = new Map<string, { count: number; first: PlannedObject }>();
  for (const matches of acting.objects()) {
    if (!mayGoBy(acting, matches, until)) continue;
    const verdicts = verdictsOn(acting, matches);
    const verdict = earliest(verdicts);
    if (verdict && verdict.deleteAt <= until) {
      deletions.push(new Deletion(acting, verdict, ownerAmong(acting.snapshot.store, [verdict, ...matches])));
    } else if (verdict?.deleteAt === Infinity && (verdict.planned.state === 'due' || verdict.planned.expired)) {
      const { name } = verdict.view.scope.policy;
      const { count = 0, first = verdict.planned } = held.get(name) ?? {};
      held.set(name, { count: count + 1, first });
    }
  }
  const heldUp = [...held].map(([policy, { count, first }]) => {
    const what = count === 1 ? '1 expired object has' : `${count} expired objects have`;
    return `${policy}: ${what} no time of deletion. For ${objectName(first, first)}, ${first.message}`;
  });
  return { deletions: deletions.sort((a, b) => a.deleteAt - b.deleteAt), heldUp };
}

/** Nothing goes before its own deadline, or that of something above it. That spares most objects a decision. */
function mayGoBy(acting: Acting, matches: readonly [Matched, ...Matched[]], until: Instant): boolean {
  const isNear = ({ view, entry }: Matched) => view.dueAt(entry) <= until;
  if (matches.some(isNear)) return true;
  const [{ view, entry }] = matches;
  const { cascades } = acting.snapshot.store;
  const above = cascades.graph.above(cascades.nodeFor(view, entry.summary));
  return [...above].some(([key, home]) => acting.matchesByKey(key, home).some(isNear));
}

/** A plan already looks at the other policies of its own tenant, so one plan is asked for each tenant. */
function verdictsOn({ snapshot, fates }: Acting, matches: readonly Matched[]): Verdict[] {
  const verdictOf = ({ view, entry }: Matched): Verdict | undefined => {
    const planned = plannedObject(snapshot, fates, view, entry);
    return planned && { view, entry, planned, deleteAt: parseTime(planned.deleteAt) ?? Infinity };
  };
  const byTenant = new Map<string | undefined, Matched>();
  for (const match of matches) {
    const { tenant } = match.view.scope.policy;
    const known = byTenant.get(tenant);
    if (!known || match.view.dueAt(match.entry) < known.view.dueAt(known.entry)) byTenant.set(tenant, match);
  }
  return [...byTenant.values()].flatMap((match) => {
    const verdict = verdictOf(match);
    const { goesWith: root, kind, namespace, name } = verdict?.planned ?? {};
    const isItself = root && root.kind === kind && root.namespace === namespace && root.name === name;
    const rival = isItself ? matches.find(({ view }) => view.scope.policy.name === root.policy) : undefined;
    return (rival ? verdictOf(rival) : verdict) ?? [];
  });
}
