import { is } from '../../api/kind.ts';
import { isBeyondDoubt, type Release } from '../../cache/releases.ts';
import type { PolicyViews } from '../../cache/policy-views.ts';
import type { Entry, View } from '../../cache/view.ts';
import { isHarmless, type Action } from '../../decide/guards.ts';
import { takesExtensions } from '../../policy/evaluate/extension.ts';
import type { Item } from '../../policy/evaluate/summary.ts';
import type { Client } from '../../kube/client.ts';
import { ApiError } from '../../kube/errors.ts';
import { get } from '../../kube/list.ts';
import { monotonic } from '../../runtime/clock.ts';
import type { Usage } from '../../graph/uses/usage.ts';
import type { RightsReader } from '../tenants/rights-reader.ts';
import type { UseChecker } from '../uses/use-checker.ts';
import type { FreezeReader } from './freeze-reader.ts';
import type { NamespaceReader } from './namespace-reader.ts';
import type { PolicyReader } from './policy-reader.ts';
import { failed, NOT_YET, type FailedResult, type Requeue } from '../../queue/result.ts';

/** Looks for what keeps an object among the objects that no watch shows. */
interface Searcher {
  look(entry: Entry): Promise<{ is: 'done'; usage: Usage } | Requeue | FailedResult>;
}

/** What the checks may ask about one generation of one policy. */
export interface CheckInput {
  readonly client: Client;
  readonly dryRun: boolean;
  readonly isLeading: () => boolean;
  readonly policy: PolicyReader;
  readonly policyViews: PolicyViews;
  readonly namespaces: NamespaceReader;
  readonly freezes: FreezeReader;
  /** Present for a team's own policy. */
  readonly rights: RightsReader | undefined;
  readonly usageIn: (view: View) => Searcher | undefined;
  readonly usesIn: (view: View) => UseChecker | undefined;
}

/** A write that a policy wants to make, for the sake of an object in this view. */
export type Write = Item & { readonly view: View; readonly isStillWanted: () => boolean } & (
    | { readonly verb: 'delete'; readonly entry: Entry; readonly endsTeardown: boolean }
    | { readonly verb: 'giveNotice' | 'removeNotice'; readonly entry: Entry }
    | { readonly verb: 'teardown' }
    | { readonly verb: 'release'; readonly entry: Entry; readonly release: Release }
  );

export function actionOf(write: Write): Action {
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

/** Whether this process may act on what it has in memory. Asked before a write takes its turn, and again as it leaves. */
export const standing: readonly ((input: CheckInput, view: View) => boolean)[] = [
  policyIsCurrent,
  isLeader,
  timeIsKnown,
  isInSync,
];

/** Asks the API server, since any watch may be behind. Nothing means that it does not apply. */
type Check = (input: CheckInput, write: Write) => Promise<Passed | Requeue | FailedResult> | undefined;

/** What is read again just before a write, in order. The object itself is guarded by its uid and resourceVersion. */
export const checks: readonly Check[] = [
  teamMayStillRead,
  nothingKeepsIt,
  usersAreFresh,
  blockerIsBeyondDoubt,
  namespaceIsUnchanged,
  extensionIsUnchanged,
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
  return policy.confirm().then((until) => (until === undefined ? NOT_YET : passed(until)));
}

/** Last, since it is good for the shortest time. The guard `isFrozen` then goes by what it found. */
function freezesAreFresh(input: CheckInput, write: Write) {
  if (isHarmless(write.verb, input)) return undefined;
  return input.freezes
    .confirm()
    .then((until): Passed | Requeue => (until === undefined ? NOT_YET : { ...passed(until), isForOneWrite: true }));
}
