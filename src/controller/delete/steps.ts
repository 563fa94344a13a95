import { DONE, NOT_YET, type Result } from '../../queue/result.ts';
import type { Archiver } from '../archive/archiver.ts';
import { whyItGoes } from '../notice/reason.ts';
import type { PolicyContext } from '../policy-context.ts';
import type { VolumeHolder } from '../volumes/holder.ts';
import { creditFor } from './credit.ts';
import { describeDeletion, type Deletion } from './deletion.ts';
import { FreedCounter } from './freed-counter.ts';
import type { TeardownRunner } from './teardown-runner.ts';
import { surveyCascade, undoOf } from './undo.ts';

/** Those who take the steps that only some policies have. */
interface Extras {
  /** Present under a policy with `archive`. */
  readonly archiver: Archiver | undefined;
  /** Present if that archive holds volumes. */
  readonly holder: VolumeHolder | undefined;
  /** Present for the Namespaces of a policy that has one. */
  readonly teardown: TeardownRunner | undefined;
  readonly freed: FreedCounter;
}

/** Nothing means that it has nothing to do. */
export type Step = (deletion: Deletion, context: PolicyContext, extras: Extras) => Promise<Result> | undefined;

/** These take nothing away, so one round of checks serves both, and need not search every kind. */
export const preparations: readonly Step[] = [saveCopy, holdVolumes];

/** What then happens to a due object, in order. The checks run before each, and one that is not done ends the attempt. */
export const steps: readonly Step[] = [saveLateChanges, confirmHolds, tearDown, sendDelete];

function saveCopy(deletion: Deletion, _: PolicyContext, { archiver }: Extras) {
  return archiver?.save(deletion);
}

function holdVolumes(deletion: Deletion, _: PolicyContext, { holder }: Extras) {
  return holder?.hold(deletion);
}

/** The copy of a cascade takes time, and no precondition on the DELETE covers its members. */
function saveLateChanges(deletion: Deletion, _: PolicyContext, { archiver }: Extras) {
  return archiver?.catchUp(deletion);
}

function confirmHolds(deletion: Deletion, _: PolicyContext, { holder }: Extras) {
  return holder?.confirm(deletion);
}

function tearDown(deletion: Deletion, context: PolicyContext, { archiver, teardown }: Extras) {
  const { view, entry } = deletion;
  if (archiver && teardown?.hasBegun(entry) === false) {
    view.remember(entry, { intact: surveyCascade(deletion, context) });
  }
  return teardown?.advance(deletion);
}

/** Done means asked, not gone. The object counts once the watch says that it is. */
async function sendDelete(deletion: Deletion, context: PolicyContext, { archiver, freed }: Extras): Promise<Result> {
  const { account, store, totals, clock, log } = context;
  const { view, entry, summary, expiry, permit } = deletion;
  const { kind, policy } = view.scope;
  const expectation = store.expectationFor(entry);
  if (expectation.deleting || expectation.askedAt !== undefined) return NOT_YET;
  const saved = archiver?.savedAs(entry);
  const { data, restore } = saved ? undoOf(deletion, context) : {};
  const why = [whyItGoes(view.scope, expiry), data].filter(Boolean).join('; ');
  const countFreed = freed.expect(entry);
  const credit = creditFor(deletion, why, context, restore);
  const dueAt = view.dueAt(entry);
  const mayLeave = () => permit.stillHolds() && archiver?.willLast(entry) !== false;
  expectation.deleting = true;
  const result = policy.spec.reclaimVolumes
    ? await account.writer.reclaim(summary, clock.now(), mayLeave)
    : await account.writer.delete({ kind, summary }, expiry.propagation, mayLeave);
  expectation.deleting = false;
  if (result.is !== 'done') return result;

  expectation.credit(credit);
  countFreed();
  store.asked(view, entry, expectation, clock.now());
  totals.observeLateness(clock.now() - dueAt);
  if (!policy.schedule) totals.sweepStarted();
  log.info('deletion accepted', { ...describeDeletion(deletion), record: saved?.path, note: data });
  return DONE;
}
