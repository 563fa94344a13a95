import { namespaceOf } from '../../api/kind.ts';
import { describeStorage } from '../../api/taken.ts';
import { isVolume } from '../../api/volume.ts';
import type { Memo } from '../../cache/memo.ts';
import type { Matched } from '../../cache/view.ts';
import type { Node } from '../../graph/cascade/node.ts';
import { takenBy } from '../../graph/cascade/taken.ts';
import type { Restore } from '../../notify/message.ts';
import { isApplication } from '../../policy/evaluate/gitops.ts';
import { parseDuration } from '../../runtime/duration.ts';
import { END_OF_TIME, formatTime } from '../../runtime/timestamp.ts';
import type { PolicyContext } from '../policy-context.ts';

/** How to bring back an object that has a record, and whether that brings the data back. */
export interface Undo {
  readonly restore: Restore;
  readonly data: string | undefined;
}

export function surveyCascade({ view, entry }: Matched, context: PolicyContext): NonNullable<Memo['intact']> {
  const { kind, policy } = view.scope;
  const cascade = context.store.cascades.cascadeOf(view, entry);
  const home = isApplication(kind) ? undefined : namespaceOf(kind, entry.summary);
  const liesOutside = ({ namespace, source }: Node) => namespace !== home && !isVolume(source.kind);
  return {
    taken: takenBy(cascade, policy, context.clock.now()),
    reachesOutside: home !== undefined && (cascade?.members.some(liesOutside) ?? false),
  };
}

export function undoOf(matched: Matched, context: PolicyContext): Undo {
  const { view, entry } = matched;
  const { taken, reachesOutside } = view.memo(entry).intact ?? surveyCascade(matched, context);
  const flags = [...context.cluster.settings.restoreFlags, ...(reachesOutside ? ['--outside'] : [])];
  // A record and a hold run from the end of a teardown.
  const keepFor = parseDuration(view.scope.policy.spec.archive?.keepFor ?? '') ?? 0;
  const restore = { flags, until: Math.min(context.clock.now() + keepFor, END_OF_TIME) };
  if (isVolume(view.scope.kind)) return { restore, data: 'its data is not saved' };
  if (taken.storageBytes === 0) return { restore, data: undefined };
  const held = taken.held && { ...taken.held, until: formatTime(restore.until) };
  const storage = held ? describeStorage({ ...taken, held }) : `${describeStorage(taken)}, which is not held`;
  return { restore, data: `it took along ${storage}` };
}
