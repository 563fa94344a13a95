import { NAMESPACE, objectName, resourceName } from '../../api/kind.ts';
import type { KeptReason, Reference } from '../../api/status.ts';
import { identityKey } from '../../cache/collection.ts';
import { evaluationOf, type Matched } from '../../cache/view.ts';
import { toolOf } from '../../policy/evaluate/marks.ts';
import { referenceTo } from '../../policy/evaluate/summary.ts';
import type { Instant } from '../../runtime/duration.ts';
import { once } from '../../runtime/once.ts';
import { reportOn } from '../object-report.ts';
import type { Snapshot } from '../snapshot.ts';
import { timeOrNull } from '../timing.ts';
import type { Acting } from './acting.ts';
import type { LastingMark, LastingMarks } from './marks.ts';
import { ownerAmong } from './owner.ts';
import type { Deletion } from './upcoming.ts';

export interface KeptObject extends Reference {
  /** Its kind as kubectl takes it. */
  readonly resource: string;
  readonly owner: string | undefined;
  readonly policy: string;
  readonly message: string;
  /** The mark has stood at least since then. Null if the cluster has no record of that. */
  readonly since: string | null;
  /** The field manager that wrote the mark. */
  readonly setBy: string | undefined;
}

/** All that sums need of an object that a mark keeps. Its row is made on demand. */
export class Keeping {
  constructor(
    private readonly snapshot: Snapshot,
    private readonly match: Matched,
    private readonly mark: LastingMark | undefined,
    readonly owner: string | undefined,
  ) {}

  get since(): Instant {
    return this.mark?.since ?? Infinity;
  }

  row(): KeptObject {
    const { view, entry } = this.match;
    const { kind, policy } = view.scope;
    const { store, now } = this.snapshot;
    const ahead = view.dueAt(entry) > now ? store.protectionAhead(view, entry, now) : undefined;
    return {
      ...referenceTo(kind, entry.summary),
      resource: resourceName(kind),
      owner: this.owner,
      policy: policy.name,
      message: ahead?.reason === 'KeepMark' ? ahead.detail : (reportOn(this.snapshot, view, entry)?.message ?? ''),
      since: timeOrNull(this.since),
      setBy: this.mark?.setBy,
    };
  }
}

/** What a keep mark saves from a deadline no later than `until`, and what a mark lets live forever. */
export function keptByMarks(
  acting: Acting,
  marks: LastingMarks,
  going: readonly Deletion[],
  until: Instant,
): Keeping[] {
  const { snapshot } = acting;
  const doomed = new Set(going.map(({ entry }) => entry));
  const kept: Keeping[] = [];
  for (const matches of acting.objects()) {
    if (matches.some(({ entry }) => doomed.has(entry))) continue;
    const match = matches.find((one) => isKeptByMark(snapshot, one, until));
    if (!match) continue;
    const owner = ownerAmong(snapshot.store, [match, ...matches]);
    kept.push(new Keeping(snapshot, match, oldestMark(snapshot, marks, match), owner));
  }
  return kept.sort((a, b) => a.since - b.since || 0);
}

/** A mistyped mark keeps an object for good, so it must not vanish from the report. */
export function unreadableNotes(acting: Acting, until: Instant): string[] {
  const byPolicy = new Map<string, { readonly first: string; count: number }>();
  for (const matches of acting.objects()) {
    for (const { view, entry } of matches.filter((one) => keptAs(acting.snapshot, one, until) === 'Unreadable')) {
      const { policy, kind } = view.scope;
      once(byPolicy, policy.name, () => ({ first: objectName(kind, entry.summary), count: 0 })).count++;
    }
  }
  return [...byPolicy].map(([policy, { first, count }]) => {
    const which = count === 1 ? `${first} is` : `${first} and ${count - 1} more are`;
    return `${policy}: ${which} kept because something cannot be read, such as a mistyped mark. See: kubesweep plan ${policy}`;
  });
}

function isKeptByMark(snapshot: Snapshot, match: Matched, until: Instant): boolean {
  const { objectState, expiry } = evaluationOf(match.entry, match.view) ?? {};
  const isEternal = objectState?.state === 'waiting' && expiry?.is === 'timed' && expiry.lifetime === Infinity;
  return isEternal ? toolOf(expiry.cause) !== undefined : keptAs(snapshot, match, until) === 'KeepMark';
}

/** Why it is kept, or will be at a deadline no later than `until`. */
function keptAs({ store, now }: Snapshot, { view, entry }: Matched, until: Instant): KeptReason | undefined {
  const { objectState } = evaluationOf(entry, view) ?? {};
  if (objectState?.state === 'kept') return objectState.reason;
  const isNear = objectState?.state === 'waiting' && view.dueAt(entry) <= until;
  return isNear ? store.protectionAhead(view, entry, now)?.reason : undefined;
}

/** On the object itself, on its Namespace, or on anything that would go with it. */
function oldestMark({ store }: Snapshot, marks: LastingMarks, { view, entry }: Matched): LastingMark | undefined {
  const { namespace } = entry.summary;
  const around = namespace === undefined ? undefined : store.cascades.graph.container(NAMESPACE, namespace);
  const members = store.cascades.cascadeOf(view, entry)?.members ?? [];
  const onNamespace = around?.holds?.keepMark ? marks.on(around.key) : undefined;
  return [marks.on(identityKey(entry.summary)), onNamespace, ...members.map(({ key }) => marks.on(key))]
    .filter((mark) => mark !== undefined)
    .sort((a, b) => a.since - b.since || 0)[0];
}
