import { VOLUME_NOT_SAVED } from '../../api/record.ts';
import { DONE, NOT_YET, type Result } from '../../queue/result.ts';
import type { Archiver } from '../archive/archiver.ts';
import { whyItGoes } from '../notice/message-object.ts';
import type { PolicyContext } from '../policy-context.ts';
import { creditFor } from './credit.ts';
import { describeDeletion, type Deletion } from './deletion.ts';
import type { TeardownRunner } from './teardown-runner.ts';

/** Those who take the steps that only some policies have. */
interface Extras {
  /** Present under a policy with `archive`. */
  readonly archiver: Archiver | undefined;
  /** Present for the Namespaces of a policy that has one. */
  readonly teardown: TeardownRunner | undefined;
}

/** Nothing means that it has nothing to do. */
export type Step = (deletion: Deletion, context: PolicyContext, extras: Extras) => Promise<Result> | undefined;

/** What happens to a due object, in order. The checks run before each, and one that is not done ends the attempt. */
export const steps: readonly Step[] = [saveCopy, saveLateChanges, tearDown, sendDelete];

export function saveCopy(deletion: Deletion, _: PolicyContext, { archiver }: Extras) {
  return archiver?.save(deletion);
}

/** The copy of a cascade takes time, and no precondition on the DELETE covers its members. */
function saveLateChanges(deletion: Deletion, _: PolicyContext, { archiver }: Extras) {
  return archiver?.catchUp(deletion);
}

function tearDown(deletion: Deletion, _: PolicyContext, { teardown }: Extras) {
  return teardown?.advance(deletion);
}

/** Done means asked, not gone. The object counts once the watch says that it is. */
async function sendDelete(deletion: Deletion, context: PolicyContext, { archiver }: Extras): Promise<Result> {
  const { account, store, totals, clock, log } = context;
  const { view, entry, summary, expiry, permit } = deletion;
  const { kind, policy } = view.scope;
  const expectation = store.expectationFor(entry);
  if (expectation.deleting || expectation.askedAt !== undefined) return NOT_YET;
  const saved = archiver?.savedAs(entry);
  const unsaved = saved?.hasVolume ? VOLUME_NOT_SAVED : undefined;
  const why = [whyItGoes(policy, expiry, true), unsaved].filter(Boolean).join('; ');
  const credit = creditFor(deletion, why, context, saved && context.cluster.settings.restoreFlags);
  const dueAt = view.dueAt(entry);
  const mayLeave = () => permit.stillHolds() && archiver?.willLast(entry) !== false;
  expectation.deleting = true;
  const result = await account.writer.delete({ kind, summary }, expiry.propagation, mayLeave);
  expectation.deleting = false;
  if (result.is !== 'done') return result;

  expectation.credit(credit);
  store.asked(view, entry, expectation, clock.now());
  totals.observeLateness(clock.now() - dueAt);
  if (!policy.schedule) totals.sweepStarted();
  log.info('deletion accepted', { ...describeDeletion(deletion), record: saved?.file.path, note: unsaved });
  return DONE;
}
