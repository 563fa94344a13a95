/* What Kubernetes removes with an object, worked out from the ownerReferences of a world. Objects have one owner at most. */

const ALWAYS_SEARCHED = ['Pod', 'PersistentVolumeClaim', 'StatefulSet'];
const SEARCHES_EVERY_KIND = ['Namespace', 'Widget', 'Gadget', '*'];

const isOwner = (owner, { metadata }) => metadata.ownerReferences?.[0]?.uid === owner.metadata.uid;

export function searches({ targets, cascadeKinds, keepInUse }, kind) {
  const names = (list, ...wanted) => list.some((target) => wanted.includes(target.kind));
  if (ALWAYS_SEARCHED.includes(kind) || names(targets, kind, '*')) return true;
  if (cascadeKinds) return names(cascadeKinds, kind, '*');
  return names(targets, ...SEARCHES_EVERY_KIND) || (keepInUse === true && ['ConfigMap', 'Secret'].includes(kind));
}

/** As far as the policy can see. */
export function cascadeOf(spec, root, { objects, users = [], configMaps = [] }) {
  const mayGo = ({ metadata }) => root.kind === 'Namespace' || metadata.ownerReferences;
  const candidates = new Set([objects, users, configMaps].flatMap((some) => some.filter(mayGo)));
  const visible = [...candidates].filter(({ kind }) => searches(spec, kind));
  if (root.kind === 'Namespace') return visible.filter(({ metadata }) => metadata.namespace === root.metadata.name);

  const orphans = ({ metadata }) => metadata.finalizers?.includes('orphan');
  const taken = new Set(spec.propagationPolicy === 'Orphan' ? [] : [root]);
  for (const owner of taken) {
    if (!orphans(owner)) for (const other of visible) if (isOwner(owner, other)) taken.add(other);
  }
  return [...taken].filter(({ metadata }) => metadata.uid !== root.metadata.uid);
}
