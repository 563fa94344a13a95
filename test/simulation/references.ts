/* A naive reading of `keepInUse`, written from the manual. It knows the users that use-steps.ts makes. */

export const USABLE_KINDS = ['Secret', 'PersistentVolumeClaim'];
const GROUPS = {
  Pod: '',
  StatefulSet: 'apps',
  Ingress: 'networking.k8s.io',
  Widget: 'example.com',
  Gadget: 'example.com',
  Gizmo: 'example.org',
};
export const USER_KINDS = Object.keys(GROUPS);
export const AUTH_SECRET = 'example.com/auth-secret';
export const MANAGED_BY = 'app.kubernetes.io/managed-by';

export const groupOf = (kind) => GROUPS[kind] ?? '';
const isCustomGroup = (group) => group.startsWith('example.');
export const isCustom = (kind) => isCustomGroup(groupOf(kind));

/** With the kind `*`, whether it ignores a whole group. */
export function ignores({ ignoreUsesBy = [] }, group, kind) {
  return ignoreUsesBy.some((entry) => {
    if (entry.apiVersion === '*') return isCustomGroup(group);
    const named = entry.apiVersion === 'v1' ? '' : entry.apiVersion.split('/')[0];
    return named === group && [kind, '*'].includes(entry.kind);
  });
}

/** The kinds that must be read before such an object goes. */
export function kindsThatCount(spec, { kind: target }) {
  if (spec.keepInUse === undefined) return USABLE_KINDS.includes(target) ? ['Pod', 'StatefulSet'] : [];
  const possible = {
    Secret: USER_KINDS,
    PersistentVolumeClaim: USER_KINDS.filter((kind) => kind !== 'Ingress'),
    Namespace: [...USER_KINDS, ...USABLE_KINDS],
  }[target];
  return spec.keepInUse && possible ? possible.filter((kind) => !ignores(spec, groupOf(kind), kind)) : [];
}

function mentions({ metadata, spec: { ref = {} } = {} }, { metadata: { name, namespace, uid } }) {
  const reaches = !namespace || !metadata.namespace || [metadata.namespace, ref.namespace].includes(namespace);
  const isItsReport = metadata.ownerReferences?.some((owner) => owner.uid === uid);
  return Object.values(ref).includes(name) && reaches && !isItsReport;
}

function mounts({ kind, metadata, spec }, object) {
  const { volumes = [] } = kind === 'Pod' ? spec : spec.template.spec;
  const { name } = object.metadata;
  if (object.kind === 'Secret') return volumes.some(({ secret }) => secret?.secretName === name);
  const isOwnClaim = (template) => new RegExp(`^${template.metadata.name}-${metadata.name}-\\d+$`).test(name);
  return (
    volumes.some(({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName === name) ||
    (spec.volumeClaimTemplates ?? []).some(isOwnClaim)
  );
}

const isInside = (user, { kind, metadata }) => kind === 'Namespace' && user.metadata.namespace === metadata.name;

export function refersTo(user, object) {
  const { name, namespace } = object.metadata;
  if (isInside(user, object)) return true;
  if (isCustom(user.kind)) return mentions(user, object);
  if (object.kind !== 'Namespace' && user.metadata.ownerReferences?.[0].uid === object.metadata.uid) return true;
  if (user.kind === 'Ingress') return user.metadata.annotations?.[AUTH_SECRET] === `${namespace}/${name}`;
  return object.kind !== 'Namespace' && user.metadata.namespace === namespace && mounts(user, object);
}

/** It lies in this Namespace, and is of a kind that only a search of the Namespace finds there. */
export function isOnlyInside(user, object) {
  return isInside(user, object) && (user.kind === 'Ingress' || (isCustom(user.kind) && !mentions(user, object)));
}

/** In a world without `users`, only what the object shows of itself counts. */
export function isInUse(spec, object, { users = [] }) {
  const counting = kindsThatCount(spec, object);
  if (!spec.keepInUse) return users.some((user) => counting.includes(user.kind) && refersTo(user, object));
  if (object.metadata.labels?.[MANAGED_BY]?.endsWith('operator') || object.metadata.ownerReferences) return true;
  const isItsWorkload = ({ kind, metadata }) =>
    ['Pod', 'StatefulSet'].includes(kind) && metadata.ownerReferences?.[0].uid === object.metadata.uid;
  if (users.some(isItsWorkload)) return true;
  const isNamed = ({ kind }) => (spec.ignoreUsesBy ?? []).some((entry) => entry.kind === kind);
  return users.some(
    (user) => (counting.includes(user.kind) && refersTo(user, object)) || (isInside(user, object) && !isNamed(user)),
  );
}
