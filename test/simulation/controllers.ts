import { finalizersOf } from './store.ts';

const REACTION_TIME = 300;
/** The one finalizer whose controller is alive. */
export const WORKING = 'example.com/working';
const CLEANUP_TIME = 1500;

/** Runs the garbage collector and the namespace controller a moment after each change. Objects have one owner at most. */
export function startControllers(store, clock) {
  let planned;
  store.listeners.add(({ object }) => {
    if (object.kind === 'CleanupPolicy') return;
    if (endsWith(object, WORKING)) clock.after(CLEANUP_TIME, () => cleanUp(store, object));
    planned ??= clock.after(REACTION_TIME, () => {
      planned = undefined;
      for (const control of [collectGarbage, emptyNamespace]) {
        for (const seen of store.all()) if (store.get(seen) === seen) control(store, seen);
      }
    });
  });
}

const ownerOf = ({ metadata }) => metadata.ownerReferences?.[0];
const isTerminating = ({ metadata }) => metadata.deletionTimestamp !== undefined;
const endsWith = (object, finalizer) => isTerminating(object) && finalizersOf(object).includes(finalizer);

function cleanUp(store, seen) {
  const object = store.get(seen);
  if (object?.metadata.uid !== seen.metadata.uid) return;
  store.patch(object, { metadata: { finalizers: finalizersOf(object).filter((name) => name !== WORKING) } });
}

function collectGarbage(store, object) {
  const dependents = () => store.all().filter((other) => ownerOf(other)?.uid === object.metadata.uid);
  const drop = (finalizer) =>
    store.patch(object, { metadata: { finalizers: finalizersOf(object).filter((name) => name !== finalizer) } });

  if (endsWith(object, 'orphan')) {
    for (const dependent of dependents()) store.patch(dependent, { metadata: { ownerReferences: null } });
    drop('orphan');
  } else if (endsWith(object, 'foregroundDeletion')) {
    if (!dependents().some((dependent) => ownerOf(dependent).blockOwnerDeletion)) drop('foregroundDeletion');
  } else if (ownerOf(object) && !isTerminating(object)) {
    const owner = store.all().find(({ metadata }) => metadata.uid === ownerOf(object).uid);
    if (!owner) store.delete(object);
    else if (endsWith(owner, 'foregroundDeletion')) {
      store.delete(object, dependents().length > 0 ? 'Foreground' : 'Background');
    }
  }
}

function emptyNamespace(store, namespace) {
  if (namespace.kind !== 'Namespace' || !isTerminating(namespace)) return;
  const contents = store.all().filter(({ metadata }) => metadata.namespace === namespace.metadata.name);
  for (const object of contents) if (!isTerminating(object)) store.delete(object);
  if (contents.length === 0) store.patch(namespace, { spec: { finalizers: null } });
}
