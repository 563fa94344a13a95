import type { Matched } from '../../cache/view.ts';
import type { Restore } from '../../notify/message.ts';
import { messageObject } from '../notice/message-object.ts';
import type { PolicyContext } from '../policy-context.ts';

/** What to do once an object is confirmed gone. Make it before the write, while the store still knows the owner. */
export function creditFor(
  { view, entry }: Matched,
  why: string,
  { store, totals, notifier, clock }: PolicyContext,
  restore?: Restore,
): () => void {
  const { kind } = view.scope;
  const count = () => totals.countDeleted({ kind, summary: entry.summary });
  if (!notifier.wants('Deleted')) return count;
  const owner = store.ownerOf(view, entry);
  const object = messageObject(kind, entry.summary, entry.summary.termination?.since ?? clock.now(), why);
  return () => {
    count();
    notifier.tell('Deleted', owner, Object.assign(object, { restore }));
  };
}
