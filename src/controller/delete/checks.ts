import { policyArguments, SWEEP_NOW } from '../../api/cleanup-policy.ts';
import { CLEANUP_FREEZE, is, resourceName } from '../../api/kind.ts';
import type { Readiness } from '../../api/status.ts';
import { isBeyondDoubt, type Release } from '../../blockers/releases.ts';
import type { PolicyViews } from '../../cache/policy-views.ts';
import type { Entry, View } from '../../cache/view.ts';
import { takesExtensions } from '../../evaluate/extension.ts';
import { freezeOver } from '../../evaluate/freezes.ts';
import type { Item } from '../../evaluate/summary.ts';
import type { Client } from '../../kube/client.ts';
import { ApiError } from '../../kube/errors.ts';
import { get } from '../../kube/list.ts';
import { monotonic } from '../../time/clock.ts';
import type { Usage } from '../../usage/usage.ts';
import type { ArchiveProbe } from '../archive/probe.ts';
import { failed, notYet, type FailedResult, type NotYet } from '../result.ts';
import type { Scheduler } from '../scheduler.ts';
import type { LookInsideCondition } from '../status/look-inside.ts';
import type { RightsReader } from '../tenants/rights-reader.ts';
import type { UsageTracker } from '../usage-tracker.ts';
import type { UseChecker } from '../uses/use-checker.ts';
import type { Backlog } from '../../cache/backlog.ts';
import type { FreezeReader } from './freeze-reader.ts';
import { frozenPartOf } from './frozen.ts';
import type { NamespaceReader } from './namespace-reader.ts';
import type { PolicyReader } from './policy-reader.ts';

/** What the checks may ask about one generation of one policy. */
export interface CheckInput {
  readonly client: Client;
  readonly dryRun: boolean;
  readonly isLeading: () => boolean;
  readonly policy: PolicyReader;
  readonly policyViews: PolicyViews;
  readonly backlog: Backlog;
  readonly lookInside: LookInsideCondition;
  readonly namespaces: NamespaceReader;
  readonly freezes: FreezeReader;
  readonly archiveProbe: Pick<ArchiveProbe, 'problem'>;
  readonly scheduler: Pick<Scheduler, 'isInWindow'>;
  /** Present for a team's own policy. */
  readonly rights: RightsReader | undefined;
  readonly usageIn: (view: View) => UsageTracker | undefined;
  readonly usesIn: (view: View) => UseChecker | undefined;
}

/** A write that a policy wants to make, for the sake of an object in this view. */
export type Write = Item & { readonly view: View; readonly isStillWanted: () => boolean } & (
    | { readonly verb: 'delete'; readonly entry: Entry; readonly endsTeardown: boolean }
    | { readonly verb: 'giveNotice' | 'removeNotice'; readonly entry: Entry }
    | { readonly verb: 'teardown' }
    | { readonly verb: 'release'; readonly entry: Entry; readonly release: Release }
  );

export type Purpose = Write['verb'] | 'warn';

export function purposeOf(write: Write): Purpose {
  return write.verb === 'delete' && write.endsTeardown ? 'teardown' : write.verb;
}

/** What was read is good until this time, on the monotonic clock. A write that has not left by then is withdrawn. */
export interface Passed {
  readonly is: 'passed';
  readonly until: number;
  readonly usage?: Usage;
  /** The writes of a teardown read this again for themselves. */
  readonly isForOneWrite?: true;
}

export type Check =
  /** Answered from memory: before a write takes its turn, and again as it leaves. */
  | {
      readonly holds: (input: CheckInput, view: View, purpose: Purpose) => boolean;
      /** The Ready condition, while this holds deletes back. */
      readonly explain?: (input: CheckInput) => Readiness | undefined;
    }
  /** Likewise, for one object. What it does not allow is parked, and takes no turn. */
  | {
      readonly allows: (input: CheckInput, item: Item, purpose: Purpose) => boolean;
      /** The Ready condition, if it allows nothing. */
      readonly explain: (input: CheckInput) => Readiness | undefined;
    }
  /** Asks the API server just before the write, since any watch may be behind. Nothing means that it does not apply. */
  | { readonly read: (input: CheckInput, write: Write) => Promise<Passed | NotYet | FailedResult> | undefined };

/** All that must be true of a write, in order. The object itself is guarded by its uid and resourceVersion. */
export const checks: readonly Check[] = [
  { holds: policyIsCurrent },
  { holds: isLeader },
  { holds: timeIsKnown },
  { holds: isInSync },
  { holds: mayLookInside, explain: ({ lookInside }) => lookInside.problem },
  { holds: freezesAreKnown, explain: freezesUnreadable },
  { allows: isNotFrozen, explain: frozen },
  { holds: isNotHalted, explain: halted },
  { holds: archiveAnswers, explain: archiveFailed },
  { holds: isInWindow },
  { read: teamMayStillRead },
  { read: nothingKeepsIt },
  { read: usersAreFresh },
  { read: blockerIsBeyondDoubt },
  { read: namespaceIsUnchanged },
  { read: extensionIsUnchanged },
  { read: teardownIsStillDue },
  { read: policyIsUnchanged },
  { read: freezesAreFresh },
];

const GOOD_FOR = 10_000;

function passed(until = monotonic.now() + GOOD_FOR): Passed {
  return { is: 'passed', until };
}

function passedIf(agreement: Promise<boolean>): Promise<Passed | NotYet | FailedResult> {
  return agreement.then(
    (agrees) => (agrees ? passed() : notYet()),
    (error: unknown) => failed('unavailable', error),
  );
}

/** It takes no object closer to its end. */
function isHarmless({ dryRun }: CheckInput, purpose: Purpose): boolean {
  return dryRun || purpose === 'warn' || purpose === 'removeNotice';
}

function policyIsCurrent({ policy }: CheckInput): boolean {
  return policy.isCurrent;
}

function isLeader({ isLeading }: CheckInput): boolean {
  return isLeading();
}

function timeIsKnown({ client }: CheckInput): boolean {
  return client.clock.isSure;
}

function isInSync({ policyViews }: CheckInput, view: View): boolean {
  return policyViews.isCurrent(view);
}

function mayLookInside({ lookInside }: CheckInput, view: View, purpose: Purpose): boolean {
  return purpose === 'release' || purpose === 'removeNotice' || !lookInside.stops(view);
}

function freezesAreKnown(input: CheckInput, view: View, purpose: Purpose): boolean {
  return input.freezes.isKnown || isHarmless(input, purpose) || view.scope.policy.reportOnly;
}

function freezesUnreadable({ freezes: { error } }: CheckInput): Readiness | undefined {
  if (!error) return undefined;
  const what = `cannot list ${resourceName(CLEANUP_FREEZE)}, so nothing is deleted`;
  return error.forbidden
    ? {
        reason: 'Forbidden',
        message: `${what}: forbidden. Apply the install again, for its role kubesweep:read-freezes`,
      }
    : { reason: 'ListFailed', message: `${what}: ${error.message}` };
}

function isNotFrozen(input: CheckInput, item: Item, purpose: Purpose): boolean {
  return isHarmless(input, purpose) || !freezeOver(input.freezes.all, item, input.client.clock.now());
}

function frozen({ freezes, dryRun, policyViews, client }: CheckInput): Readiness | undefined {
  const part = dryRun ? undefined : frozenPartOf(policyViews, freezes.all, client.clock.now());
  return part?.isWhole ? { reason: 'Frozen', message: part.message } : undefined;
}

function archiveAnswers({ archiveProbe, dryRun }: CheckInput, view: View, purpose: Purpose): boolean {
  const needsCopy = view.scope.policy.spec.archive && !dryRun && (purpose === 'delete' || purpose === 'teardown');
  return !needsCopy || archiveProbe.problem === undefined;
}

function archiveFailed({ archiveProbe: { problem = '' } }: CheckInput): Readiness {
  return { reason: 'ArchiveFailed', message: `nothing is deleted, for want of a copy: ${problem}` };
}

function isInWindow({ scheduler, client }: CheckInput, _: View, purpose: Purpose): boolean {
  return purpose !== 'delete' || scheduler.isInWindow(client.clock.now());
}

function isNotHalted(input: CheckInput, _: View, purpose: Purpose): boolean {
  return isHarmless(input, purpose) || input.backlog.isWithinLimit;
}

function halted({ backlog, policy: { source }, policyViews: { policy } }: CheckInput): Readiness | undefined {
  if (!backlog.isHalted) return undefined;
  const request = `kubectl annotate ${policyArguments(policy.name)} ${SWEEP_NOW}="$(date +%s)" --overwrite`;
  return {
    reason: 'Halted',
    message:
      `${backlog.size} objects are ${policy.notice ? 'expired' : 'due, failed'} or up for release, and limits.haltAbove is ${backlog.limit}, so none is touched. ` +
      (source.isCluster
        ? `Check them with: kubesweep plan ${policy.name}. Let them go with: ${request}`
        : 'Check them with kubesweep plan, and raise the limit to let them go'),
  };
}

function teamMayStillRead({ rights, dryRun }: CheckInput, { view }: Write) {
  return rights && !dryRun ? passedIf(rights.mayStillRead(view)) : undefined;
}

/** Such as a keep mark inside a Namespace, or a claim's StatefulSet. A step's objects rest on the search before it. */
function nothingKeepsIt({ usageIn }: CheckInput, write: Write) {
  if (write.verb === 'teardown' || write.verb === 'removeNotice') return undefined;
  if (write.verb === 'release' && !write.view.teardownOf(write.entry)) return undefined;
  return usageIn(write.view)
    ?.look(write.entry)
    .then((result) => (result.is === 'done' ? { ...passed(), usage: result.usage } : result));
}

/** A use that this finds keeps the object, so the write is no longer wanted. */
function usersAreFresh({ usesIn }: CheckInput, write: Write) {
  if (write.verb === 'teardown' || write.verb === 'removeNotice') return undefined;
  return usesIn(write.view)
    ?.confirm(write.entry)
    .then(passed, (error: unknown) => failed('unavailable', error));
}

function blockerIsBeyondDoubt({ client, policyViews, dryRun }: CheckInput, write: Write) {
  if (write.verb !== 'release' || dryRun) return undefined;
  return isBeyondDoubt(client, policyViews.views, write.release).then(
    (isSure) =>
      isSure
        ? passed()
        : failed('conflict', new ApiError(409, "it has changed, or the policy's expression fails on it")),
    (error: unknown) => failed('unavailable', error),
  );
}

/** Its labels and its keep mark. */
function namespaceIsUnchanged({ namespaces, dryRun }: CheckInput, { summary: { namespace } }: Write) {
  if (namespace === undefined || dryRun) return undefined;
  return passedIf(namespaces.agreesWithStore(namespace));
}

function extensionIsUnchanged({ namespaces, dryRun }: CheckInput, write: Write) {
  if (dryRun || write.verb === 'teardown' || !takesExtensions(write.view.scope)) return undefined;
  const { name, termination } = write.entry.summary;
  return termination ? undefined : passedIf(namespaces.extensionAgreesWithStore(name));
}

/** No precondition on a write inside a Namespace covers the Namespace, and its watch may have missed an extension. */
function teardownIsStillDue({ client, dryRun }: CheckInput, write: Write) {
  const { kind, policy } = write.view.scope;
  if (dryRun || !policy.teardown || !is(kind, 'Namespace')) return undefined;
  if (write.verb !== 'delete' && write.verb !== 'release') return undefined;
  const { summary } = write.entry;
  if (summary.termination) return undefined;
  return get(client, kind, summary).then(
    (current) =>
      current?.metadata.resourceVersion === summary.resourceVersion
        ? passed()
        : failed('conflict', new ApiError(409, 'it has changed since it was judged, so its teardown waits')),
    (error: unknown) => failed('unavailable', error),
  );
}

/** After the reads that take time. */
function policyIsUnchanged({ policy, dryRun }: CheckInput) {
  if (dryRun) return undefined;
  return policy.confirm().then((until) => (until === undefined ? notYet() : passed(until)));
}

/** Last, since it is good for the shortest time. `isNotFrozen` then goes by what it found. */
function freezesAreFresh(input: CheckInput, write: Write) {
  if (isHarmless(input, write.verb)) return undefined;
  return input.freezes
    .confirm()
    .then((until): Passed | NotYet => (until === undefined ? notYet() : { ...passed(until), isForOneWrite: true }));
}
