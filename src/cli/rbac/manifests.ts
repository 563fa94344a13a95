import { dump } from 'js-yaml';
import type { Named } from '../../api/kind.ts';
import type { Grant } from '../../policy/rights.ts';

const GROUP = 'rbac.authorization.k8s.io';
const apiVersion = `${GROUP}/v1`;

export interface Role {
  readonly name: string;
  readonly comment: readonly string[];
  readonly rules: readonly Grant[];
  /** Roles in the policy's namespaces would not do. */
  readonly isClusterWide?: boolean;
  /** The policy can do without, if only by a waiver. */
  readonly isWaivable?: boolean;
  /** The policy asks for it in status if it ever does need it. */
  readonly isSeldomNeeded?: boolean;
}

export function commented(comment: readonly string[], manifest: object): string {
  return comment.map((line) => `# ${line}\n`).join('') + dump(manifest, { noRefs: true });
}

/** Its label adds it to the operator's rights. */
export function clusterRole({ name, comment, rules }: Role): string {
  const metadata = { name, labels: { 'kubesweep.io/aggregate-to-operator': 'true' } };
  return commented(comment, { apiVersion, kind: 'ClusterRole', metadata, rules });
}

/** With its binding. Without a namespace, it holds everywhere. */
export function boundRole(namespace: string | undefined, { name, comment, rules }: Role, account: Named): string {
  const kind = namespace === undefined ? 'ClusterRole' : 'Role';
  const metadata = { name, ...(namespace !== undefined && { namespace }) };
  const binding = { roleRef: { apiGroup: GROUP, kind, name }, subjects: [{ kind: 'ServiceAccount', ...account }] };
  return [
    commented(comment, { apiVersion, kind, metadata, rules }),
    commented([], { apiVersion, kind: `${kind}Binding`, metadata, ...binding }),
  ].join('---\n');
}
