import { finalizersOf } from './store.ts';

const REACTION_TIME = 300;
/** The one finalizer whose controller is alive. */
export const WORKING = 'example.com/working';
export const ARGO_CD = 'resources-finalizer.argocd.argoproj.io';
export const CRD_CLEANUP = 'customresourcecleanup.apiextensions.k8s.io';
const CLEANUP_TIME = 1500;

/** Runs the garbage collector, and the controllers of namespaces, volumes, CRDs and Applications, a moment after each change. */
export function startControllers(store, clock) {
  let planned;
  store.listeners.add(({ object }) => {
    if (object.kind === 'CleanupPolicy') return;
    if (endsWith(object, WORKING)) clock.after(CLEANUP_TIME, () => cleanUp(store, object));
    planned ??= clock.after(REACTION_TIME, () => {
      planned = undefined;
      for (const control of [collectGarbage, emptyNamespace, reclaimVolume, removeInstances, removeResources]) {
        for (const seen of store.all()) if (store.get(seen) === seen) control(store, seen);
      }
    });
  });
}

const referencesOf = ({ metadata }) => metadata.ownerReferences ?? [];
const isTerminating = ({ metadata }) => metadata.deletionTimestamp !== undefined;
const endsWith = (object, finalizer) => isTerminating(object) && finalizersOf(object).includes(finalizer);
const withUid = (store, uid) => store.all().find(({ metadata }) => metadata.uid === uid);

function drop(store, object, finalizer) {
  store.patch(object, { metadata: { finalizers: finalizersOf(object).filter((name) => name !== finalizer) } });
}

function cleanUp(store, seen) {
  const object = store.get(seen);
  if (object?.metadata.uid === seen.metadata.uid) drop(store, object, WORKING);
}

function collectGarbage(store, object) {
  const referenceIn = (other) => referencesOf(other).find(({ uid }) => uid === object.metadata.uid);
  const dependents = () => store.all().filter(referenceIn);
  const disown = (dependent, isDropped) =>
    store.patch(dependent, { metadata: { ownerReferences: referencesOf(dependent).filter((one) => !isDropped(one)) } });

  if (endsWith(object, 'orphan')) {
    for (const dependent of dependents()) disown(dependent, ({ uid }) => uid === object.metadata.uid);
    drop(store, store.get(object), 'orphan');
  } else if (endsWith(object, 'foregroundDeletion')) {
    if (!dependents().some((one) => referenceIn(one).blockOwnerDeletion)) drop(store, object, 'foregroundDeletion');
  } else if (referencesOf(object).length > 0 && !isTerminating(object)) {
    const isWaiting = ({ uid }) => withUid(store, uid) && endsWith(withUid(store, uid), 'foregroundDeletion');
    const isLost = (reference) => !withUid(store, reference.uid) || isWaiting(reference);
    if (!referencesOf(object).every(isLost)) disown(object, isLost);
    else store.delete(object, referencesOf(object).some(isWaiting) && dependents()[0] ? 'Foreground' : 'Background');
  }
}

/** Returns whether none is left. */
function deleteAll(store, isMeant) {
  const objects = store.all().filter(isMeant);
  for (const object of objects) if (!isTerminating(object)) store.delete(object);
  return objects.length === 0;
}

function emptyNamespace(store, namespace) {
  if (namespace.kind !== 'Namespace' || !isTerminating(namespace)) return;
  const isEmpty = deleteAll(store, ({ metadata }) => metadata.namespace === namespace.metadata.name);
  if (isEmpty) store.patch(namespace, { spec: { finalizers: null } });
}

function reclaimVolume(store, volume) {
  const { claimRef, persistentVolumeReclaimPolicy } = volume.kind === 'PersistentVolume' ? volume.spec : {};
  // One with a status has a disk, and is the business of disks.ts.
  if (!volume.status && persistentVolumeReclaimPolicy === 'Delete' && !withUid(store, claimRef.uid)) {
    store.delete(volume);
  }
}

function removeInstances(store, crd) {
  if (crd.kind !== 'CustomResourceDefinition' || !endsWith(crd, CRD_CLEANUP)) return;
  if (deleteAll(store, ({ kind }) => kind === crd.spec.names.kind)) drop(store, crd, CRD_CLEANUP);
}

function removeResources(store, application) {
  if (application.kind !== 'Application' || !endsWith(application, ARGO_CD)) return;
  const isListed = ({ kind, metadata: { namespace, name } }) =>
    application.status.resources?.some((one) => one.kind === kind && one.namespace === namespace && one.name === name);
  const isSpared = ({ metadata }) => metadata.annotations?.['argocd.argoproj.io/sync-options'] === 'Delete=false';
  if (deleteAll(store, (object) => isListed(object) && !isSpared(object))) drop(store, application, ARGO_CD);
}
