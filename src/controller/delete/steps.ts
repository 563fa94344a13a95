import type { Entry, View } from '../../cache/view.ts';
import { dueAt, type Timed } from '../../evaluate/expiry.ts';
import type { ObjectSummary } from '../../evaluate/summary.ts';
import type { Fields } from '../../telemetry/log.ts';
import { formatTime } from '../../time/timestamp.ts';
import { DONE, notYet, type Result } from '../result.ts';
import { about } from '../worker.ts';
import type { Permit, Writing } from './preflight.ts';

/** One version of one due object, on its way out. */
export interface Deletion {
  readonly view: View;
  readonly entry: Entry;
  readonly summary: ObjectSummary;
  readonly expiry: Timed;
  readonly permit: Permit;
}

export type Step = (deletion: Deletion, writing: Writing) => Promise<Result>;

/** What happens to a due object, in order. The checks run before each, and one that is not done ends the attempt. */
export const steps: readonly Step[] = [sendDelete];

/** Done means asked, not gone. The object counts once the watch says that it is. */
async function sendDelete(deletion: Deletion, { writer, store, totals, clock, log }: Writing): Promise<Result> {
  const { view, entry, summary, expiry, permit } = deletion;
  const { kind, policy } = view.scope;
  const expectation = store.expectationFor(entry);
  if (expectation.deleting || expectation.askedAt !== undefined) return notYet();
  expectation.deleting = true;
  const result = await writer.delete({ kind, summary }, expiry.propagation, permit.stillHolds);
  expectation.deleting = false;
  if (result.is !== 'done') return result;

  expectation.credit(() => totals.countDeleted(kind));
  store.asked(view, entry, expectation, clock.now());
  totals.observeLateness(clock.now() - dueAt(summary, expiry));
  if (!policy.schedule) totals.sweepStarted();
  log.info('deletion accepted', describeDeletion(deletion));
  return DONE;
}

export function describeDeletion({ view, summary, expiry }: Deletion): Fields {
  const reason = `${expiry.cause} ran out at ${formatTime(dueAt(summary, expiry))}`;
  return { ...about(view.scope.kind, summary), reason, propagation: expiry.propagation };
}
