import { isBeyondDoubt, type FinalizerPatch } from '../../cache/finalizer-patches.ts';
import type { Entry, View } from '../../cache/view.ts';
import { isHarmless } from '../../decide/guards.ts';
import type { Item } from '../../policy/evaluate/summary.ts';
import { ApiError } from '../../kube/errors.ts';
import { get } from '../../kube/list.ts';
import { monotonic } from '../../runtime/clock.ts';
import type { Inspection } from '../../graph/inspection/inspection.ts';
import { failed, NOT_YET, type FailedResult, type Requeue } from '../../queue/result.ts';
import { inspect } from '../inspections.ts';
import type { PolicyContext } from '../policy-context.ts';
import { teardownOf } from '../../policy/teardown.ts';

/** A write that a policy wants to make, for the sake of an object in this view. */
export type Write = Item & { readonly view: View; readonly isStillWanted: () => boolean } & (
    | { readonly verb: 'delete'; readonly entry: Entry; readonly endsTeardown: boolean; readonly isForCopy: boolean }
    | { readonly verb: 'giveNotice' | 'removeNotice'; readonly entry: Entry }
    | { readonly verb: 'teardown' }
    | { readonly verb: 'removeFinalizers'; readonly entry: Entry; readonly patch: FinalizerPatch }
  );

/** What was read is good until this time, on the monotonic clock. A write that has not left by then is withdrawn. */
export interface Passed {
  readonly is: 'passed';
  readonly until: number;
  readonly inspection?: Inspection;
  /** The writes of a teardown read this again for themselves. */
  readonly isForOneWrite?: true;
}

/** Whether this process may act on what it has in memory. Asked before a write takes its turn, and again as it leaves. */
export const standing: readonly ((context: PolicyContext, view: View) => boolean)[] = [
  policyIsCurrent,
  isLeader,
  timeIsKnown,
  isInSync,
];

/** Asks the API server, since any watch may be behind. Nothing means that it does not apply. */
type Check = (context: PolicyContext, write: Write) => Promise<Passed | Requeue | FailedResult> | undefined;

/** What is read again just before a write, in order. The object itself is guarded by its uid and resourceVersion. */
export const checks: readonly Check[] = [
  teamMayStillRead,
  nothingKeepsIt,
  usersAreFresh,
  blockerIsBeyondDoubt,
  namespaceIsUnchanged,
  teardownIsStillDue,
  policyIsUnchanged,
  freezesAreFresh,
];

const GOOD_FOR = 10_000;

function passed(until = monotonic.now() + GOOD_FOR): Passed {
  return { is: 'passed', until };
}

function passedIf(agreement: Promise<boolean>): Promise<Passed | Requeue | FailedResult> {
  return agreement.then(
    (agrees) => (agrees ? passed() : NOT_YET),
    (error: unknown) => failed('unavailable', error),
  );
}

function policyIsCurrent({ policyReader }: PolicyContext): boolean {
  return policyReader.isCurrent;
}

function isLeader({ cluster }: PolicyContext): boolean {
  return cluster.isLeading();
}

function timeIsKnown({ cluster }: PolicyContext): boolean {
  return cluster.client.clock.isSure;
}

function isInSync({ policyViews }: PolicyContext, view: View): boolean {
  return policyViews.isCurrent(view);
}

function teamMayStillRead({ tenant, dryRun }: PolicyContext, { view }: Write) {
  return tenant && !dryRun ? passedIf(tenant.rights.mayStillRead(view)) : undefined;
}

/** Such as a mark that no watch has shown, or a claim's StatefulSet. A step's objects rest on the search before it. */
function nothingKeepsIt(context: PolicyContext, write: Write) {
  if (write.verb === 'teardown' || write.verb === 'removeNotice') return undefined;
  if (write.verb === 'removeFinalizers' && !write.view.teardownOf(write.entry)) return undefined;
  const takesNothing = write.verb === 'giveNotice' || context.dryRun;
  const purpose = takesNothing ? 'look' : write.verb === 'delete' && write.isForCopy ? 'copy' : 'delete';
  return inspect(context, write.view, write.entry, purpose)?.then((result) =>
    result.is === 'done' ? { ...passed(), inspection: result.inspection } : result,
  );
}

/** A use that this finds keeps the object, so the write is no longer wanted. */
function usersAreFresh({ account }: PolicyContext, write: Write) {
  if (write.verb === 'teardown' || write.verb === 'removeNotice') return undefined;
  return account.informers
    .useCheckerOf(write.view)
    ?.confirm(write.entry)
    .then(passed, (error: unknown) => failed('unavailable', error));
}

function blockerIsBeyondDoubt({ account, policyViews, dryRun }: PolicyContext, write: Write) {
  if (write.verb !== 'removeFinalizers' || dryRun) return undefined;
  return isBeyondDoubt(account.client, policyViews.views, write.patch).then(
    (isSure) =>
      isSure
        ? passed()
        : failed('conflict', new ApiError(409, "it has changed, or the policy's expression fails on it")),
    (error: unknown) => failed('unavailable', error),
  );
}

/** Its labels and its keep mark. */
function namespaceIsUnchanged({ account, dryRun }: PolicyContext, { summary: { namespace } }: Write) {
  if (namespace === undefined || dryRun) return undefined;
  return passedIf(account.namespaces.agreesWithStore(namespace));
}

/** No precondition on a write inside a Namespace covers the Namespace, and its watch may have missed an extension. So too for a release, and an upgrade. */
function teardownIsStillDue({ account, dryRun }: PolicyContext, write: Write) {
  const { kind } = write.view.scope;
  if (dryRun || !teardownOf(write.view.scope)) return undefined;
  if (write.verb !== 'delete' && write.verb !== 'removeFinalizers') return undefined;
  const { summary } = write.entry;
  if (summary.termination) return undefined;
  return get(account.client, kind, summary).then(
    (current) =>
      current?.metadata.resourceVersion === summary.resourceVersion
        ? passed()
        : failed('conflict', new ApiError(409, 'it has changed since it was judged, so its teardown waits')),
    (error: unknown) => failed('unavailable', error),
  );
}

/** After the reads that take time. */
function policyIsUnchanged({ policyReader, dryRun }: PolicyContext) {
  if (dryRun) return undefined;
  return policyReader.confirm().then((until) => (until === undefined ? NOT_YET : passed(until)));
}

/** Last, since it is good for the shortest time. The guard `isFrozen` then goes by what it found. */
function freezesAreFresh(context: PolicyContext, write: Write) {
  if (isHarmless(write.verb, context)) return undefined;
  return context.cluster.freezes
    .confirm()
    .then((until): Passed | Requeue => (until === undefined ? NOT_YET : { ...passed(until), isForOneWrite: true }));
}
