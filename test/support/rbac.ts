import { manifest } from './fixtures.ts';

const GROUP = 'rbac.authorization.k8s.io';

/* Without a namespace, each of these is cluster-scoped. */

export const roleWith = (ns, name, rules, more) => ({
  ...manifest(`${GROUP}/v1`, ns ? 'Role' : 'ClusterRole', ns, name, more),
  rules,
});

/** By default it grants the ClusterRole `view`. */
export const binding = (ns, name, subjects, { kind, metadata } = roleWith(undefined, 'view'), more) => ({
  ...manifest(`${GROUP}/v1`, ns ? 'RoleBinding' : 'ClusterRoleBinding', ns, name, more),
  subjects,
  roleRef: { apiGroup: GROUP, kind, name: metadata.name },
});

export const accountSubject = (namespace, name) => ({ kind: 'ServiceAccount', namespace, name });
