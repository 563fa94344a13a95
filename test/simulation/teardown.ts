import { controllerOf, duration, endingSince, isTerminating } from './oracle.ts';
import { finalizersOf, KINDS } from './store.ts';

/* A naive reading of `teardown`, written from the manual. `contents` are the objects inside one Namespace. */

const isKubernetesOwn = (name) => ['orphan', 'foregroundDeletion'].includes(name) || name.startsWith('kubernetes.io/');
const names = ({ targets = [] }, object) => targets.some(({ kind }) => kind === object.kind);

function takes(step, object) {
  const fitsKind = !step.targets || names(step, object) || names(step, { kind: '*' });
  return fitsKind && (!step.withFinalizers || !finalizersOf(object).every(isKubernetesOwn));
}

/** The object, and then its owners up to the topmost. */
function lineOf(object, contents) {
  const owner = contents.find(({ metadata }) => metadata.uid === controllerOf(object)?.uid);
  return [object, ...(owner ? lineOf(owner, contents) : [])];
}

export const contentsOf = ({ metadata: { name } }, objects) =>
  objects.filter(({ metadata }) => metadata.namespace === name);

export const namesUnservedKind = ({ steps }) =>
  steps.some(({ targets = [] }) =>
    targets.some(({ kind }) => kind !== '*' && !KINDS.some((served) => served.kind === kind)),
  );

/** The first step that has something left, if there is one. `tops` are what it may send a DELETE for. */
export function runningStep({ steps, timeout }, contents) {
  const index = steps.findIndex((step) => contents.some((object) => takes(step, object)));
  if (index < 0) return undefined;
  const lines = contents.filter((object) => takes(steps[index], object)).map((object) => lineOf(object, contents));
  const isForLater = (owner) =>
    steps.slice(index + 1).some((step) => names(step, owner)) &&
    !steps.slice(0, index + 1).some((step) => names(step, owner) || takes(step, owner));
  const tops = lines.map((line) => line.at(-1));
  return {
    number: index + 1,
    tops,
    isMisordered: lines.some((line) => !isTerminating(line.at(-1)) && line.slice(1).some(isForLater)),
    endsAt:
      Math.max(...tops.map((top) => (isTerminating(top) ? endingSince(top) : Infinity))) +
      (timeout ? duration(timeout) : Infinity),
  };
}

/** By anybody's doing. */
export const hasLostContents = ({ metadata: { name } }, log) =>
  log.some(({ type, object }) => object.metadata.namespace === name && (type === 'DELETED' || isTerminating(object)));

/** Three objects have been made in it since its first deletion, which is the least that can pass for coming back. */
export function mayBeRefilled({ metadata: { name } }, { log }) {
  const changes = log.filter(({ object }) => object.metadata.namespace === name);
  const first = changes.findIndex(({ type, object }) => type === 'DELETED' || isTerminating(object));
  return first >= 0 && changes.slice(first).filter(({ type }) => type === 'ADDED').length >= 3;
}

/**
 * Whether the operator may be waiting in this Namespace. It does not look again while it waits, so what it waits for
 * need no longer be a step's: an object that is terminating, or an owner that a later step names.
 */
export function mayWait({ teardown }, namespace, store) {
  const contents = contentsOf(namespace, store.all());
  const past = contentsOf(
    namespace,
    store.log.map(({ object }) => object),
  );
  const isForLater = (object) =>
    teardown.steps.slice(1).some((step) => names(step, object)) && !names(teardown.steps[0], object);
  const hasOwned = ({ metadata }) => past.some((object) => controllerOf(object)?.uid === metadata.uid);
  const isPatient = !teardown.timeout || duration(teardown.timeout) > 60_000;
  const isHeld = contents.some(isTerminating) || (contents.length > 0 && mayBeRefilled(namespace, store));
  return (isPatient && isHeld) || contents.some((one) => isForLater(one) && hasOwned(one));
}
