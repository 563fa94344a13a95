/* What Kubernetes removes with an object, worked out from the ownerReferences of a world. Objects have one owner at most. */

/** The kinds in which every policy of the platform looks. A team's looks in its targets alone. */
const ALWAYS_SEARCHED = ['Pod', 'PersistentVolumeClaim', 'StatefulSet'];

const isOwner = (owner, { metadata }) => metadata.ownerReferences?.[0]?.uid === owner.metadata.uid;

/** As far as the policy can see. `namesKind` says whether a kind is among its targets. */
export function cascadeOf(spec, root, { objects, users = [] }, namesKind) {
  const isSearched = ({ kind }) => namesKind(kind) || (spec.isBarred === undefined && ALWAYS_SEARCHED.includes(kind));
  const visible = [...new Set([...objects, ...users])].filter(isSearched);
  if (root.kind === 'Namespace') return visible.filter(({ metadata }) => metadata.namespace === root.metadata.name);

  const orphans = ({ metadata }) => metadata.finalizers?.includes('orphan');
  const taken = new Set(spec.propagationPolicy === 'Orphan' ? [] : [root]);
  for (const owner of taken) {
    if (!orphans(owner)) for (const other of visible) if (isOwner(owner, other)) taken.add(other);
  }
  return [...taken].filter(({ metadata }) => metadata.uid !== root.metadata.uid);
}
