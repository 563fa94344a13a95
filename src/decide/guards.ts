import { policyArguments, SWEEP_NOW } from '../api/cleanup-policy.ts';
import { CLEANUP_FREEZE, resourceName, type Kind } from '../api/kind.ts';
import type { Readiness } from '../api/status.ts';
import { describeFreeze, freezeOver, frozenPartOf } from './freezes.ts';
import type { Item } from '../policy/evaluate/summary.ts';
import type { Instant } from '../runtime/duration.ts';
import type { Facts } from './facts.ts';

/** `teardown` is a write inside a Namespace, or the DELETE that ends its teardown. */
export type Action =
  'delete' | 'teardown' | 'removeFinalizers' | 'giveNotice' | 'removeNotice' | 'warn' | 'inspect' | 'recordTime';

/** What a guard is asked: may the policy do this to objects of this kind? */
export interface Question {
  readonly action: Action;
  readonly kind: Kind;
  /** Present if the policy reads that kind in this namespace alone. */
  readonly place?: string | undefined;
  /** Present if it is asked about one object. */
  readonly object?: Item;
  /** Present if it is asked for the Ready condition: the namespaces in which the policy can act. */
  readonly reach?: () => readonly (string | undefined)[];
}

/** The action is held back for a cause that people must hear of. Its reason and message are those of Ready. */
export interface Blocked extends Readiness {
  readonly is: 'blocked';
  /** What is said beside one object, if the message is too long for that. */
  readonly brief?: string;
  /** The policy's other objects may still go. */
  readonly isForOneObject?: true;
  /** Absent if nobody can say when it will end. A guard on one object is then asked again every 15 s. */
  readonly until?: Instant;
}

/** The action is held back for a cause that passes by itself. */
export interface NotNow {
  readonly is: 'wait';
  readonly reason: 'Syncing' | 'OutsideWindow';
}

type Guard = (question: Question, facts: Facts) => Blocked | NotNow | undefined;

/**
 * All that can hold back an action on an object that nothing keeps. The first that applies gives the reason, in status,
 * `plan`, `why` and `run --once` alike.
 */
export const guards: readonly Guard[] = [
  cannotLookInside,
  freezesAreUnknown,
  isFrozen,
  isHalted,
  archiveIsDown,
  isOutsideWindow,
  yieldsToArchive,
  mayJustHaveBeenUsed,
];

/** What holds back the whole policy comes before what holds back one object. */
export function heldBack(question: Question, facts: Facts): Blocked | NotNow | undefined {
  let forOneObject: Blocked | undefined;
  for (const guard of guards) {
    const answer = guard(question, facts);
    if (answer?.is === 'blocked' && answer.isForOneObject) forOneObject ??= answer;
    else if (answer) return answer;
  }
  return forOneObject;
}

/** What holds back this object in particular, whatever holds back the whole policy. */
export function heldAlone(action: Action, object: Item, facts: Facts): Blocked | undefined {
  for (const guard of guards) {
    const answer = guard({ action, kind: object.kind, object }, facts);
    if (answer?.is === 'blocked' && answer.isForOneObject) return answer;
  }
  return undefined;
}

/** The Ready condition, while a guard blocks the deletion of any of these kinds. */
export function readinessUnder(kinds: readonly Kind[], reach: Question['reach'], facts: Facts): Readiness | undefined {
  for (const guard of guards) {
    for (const kind of kinds) {
      const answer = guard({ action: 'delete', kind, reach }, facts);
      if (answer?.is === 'blocked') return { reason: answer.reason, message: answer.message };
    }
  }
  return undefined;
}

/** It takes no object closer to its end than time does. */
export function isHarmless(action: Action, { dryRun }: Pick<Facts, 'dryRun'>): boolean {
  return dryRun || action === 'warn' || action === 'removeNotice' || action === 'inspect' || action === 'recordTime';
}

const ASK_AGAIN_AFTER = 2000;
const SYNCING: NotNow = { is: 'wait', reason: 'Syncing' };
const OUTSIDE_WINDOW: NotNow = { is: 'wait', reason: 'OutsideWindow' };

function cannotLookInside({ action, place }: Question, { lookInside }: Facts): Blocked | undefined {
  if (action === 'removeFinalizers' || action === 'removeNotice') return undefined;
  const problem = lookInside.problem(place);
  return problem && { is: 'blocked', ...problem };
}

function freezesAreUnknown({ action }: Question, facts: Facts): Blocked | NotNow | undefined {
  const { isKnown, error } = facts.freezes;
  if (isKnown || isHarmless(action, facts) || facts.policy.reportOnly) return undefined;
  if (!error) return SYNCING;
  const what = `cannot list ${resourceName(CLEANUP_FREEZE)}, so nothing is deleted`;
  if (!error.forbidden) return { is: 'blocked', reason: 'ListFailed', message: `${what}: ${error.message}` };
  const message = `${what}: forbidden. Apply the install again, for its role kubesweep:read-freezes`;
  return { is: 'blocked', reason: 'Forbidden', message };
}

function isFrozen({ action, object, reach }: Question, facts: Facts): Blocked | undefined {
  const { freezes, policy, clock } = facts;
  if (freezes.all.length === 0 || isHarmless(action, facts)) return undefined;
  const part = reach && frozenPartOf(policy, reach, freezes.all, clock.now());
  if (part?.isWhole) return { is: 'blocked', reason: 'Frozen', message: part.message };
  const freeze = object && freezeOver(freezes.all, object, clock.now(), facts.cascades);
  if (!freeze) return undefined;
  const message = `it is held by ${describeFreeze(freeze)}`;
  return { is: 'blocked', reason: 'Frozen', message, isForOneObject: true, until: freeze.until };
}

function isHalted({ action }: Question, facts: Facts): Blocked | NotNow | undefined {
  const { backlog, policy, isInCluster } = facts;
  if (isHarmless(action, facts) || backlog.isWithinLimit) return undefined;
  if (!backlog.isHalted) return SYNCING;
  const counted = `${backlog.size} objects are ${policy.notice ? 'expired' : 'due, failed'} or up for release`;
  const request = `kubectl annotate ${policyArguments(policy.name)} ${SWEEP_NOW}="$(date +%s)" --overwrite`;
  const wayOut = isInCluster
    ? `Check them with: kubesweep plan ${policy.name}. Let them go with: ${request}`
    : 'Check them with kubesweep plan, and raise the limit to let them go';
  return {
    is: 'blocked',
    reason: 'Halted',
    message: `${counted}, and limits.haltAbove is ${policy.spec.limits?.haltAbove ?? 0}, so none is touched. ${wayOut}`,
    brief: 'the policy is Halted',
  };
}

function archiveIsDown({ action }: Question, { policy, dryRun, archive }: Facts): Blocked | undefined {
  const needsCopy = policy.spec.archive && !dryRun && (action === 'delete' || action === 'teardown');
  if (!needsCopy || archive.problem === undefined) return undefined;
  const message = `nothing is deleted, for want of a copy: ${archive.problem}`;
  return { is: 'blocked', reason: 'ArchiveFailed', message, brief: 'the policy is ArchiveFailed' };
}

function yieldsToArchive({ action, object }: Question, facts: Facts): Blocked | undefined {
  if (action !== 'delete' || !object || facts.dryRun || facts.policy.spec.archive) return undefined;
  const rival = facts.cascades.archivingRivalOf(object);
  if (rival === undefined) return undefined;
  const message = `the policy ${rival} goes first, since it saves a copy`;
  return { is: 'blocked', reason: 'Active', message, isForOneObject: true, until: facts.clock.now() + ASK_AGAIN_AFTER };
}

function mayJustHaveBeenUsed({ action, object }: Question, facts: Facts): Blocked | undefined {
  if (action !== 'delete' || !object || facts.dryRun || !facts.policy.spec.keepInUse) return undefined;
  const until = facts.uses.surelyUnusedAt(object);
  if (until <= facts.clock.now()) return undefined;
  const message = 'it is watched for a minute first, since a use may only just have ended';
  return { is: 'blocked', reason: 'Active', message, isForOneObject: true, until };
}

function isOutsideWindow({ action }: Question, { sweeps, clock }: Facts): NotNow | undefined {
  return action !== 'delete' || sweeps.isInWindow(clock.now()) ? undefined : OUTSIDE_WINDOW;
}
