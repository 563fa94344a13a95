import type { Kind } from '../../api/kind.ts';
import { Globs } from '../glob.ts';
import type { Policy } from '../policy.ts';
import type { Issuer } from './issuer.ts';
import type { Item } from './summary.ts';
import { UseWatches } from './use-watches.ts';

/** One policy, applied to one kind, by one operator. */
export interface Scope {
  readonly policy: Policy;
  readonly kind: Kind;
  /** Present if the kind is read in this namespace alone. The policy then has a scope for each of its namespaces. */
  readonly namespace?: string | undefined;
  /** The policy reaches this kind only through its wildcard target. */
  readonly byWildcard: boolean;
  readonly protectedNamespaces: Globs;
  /** Absent while the policy gives no notice, as in a dry run. */
  readonly issuer?: Issuer | undefined;
  readonly useWatches?: UseWatches | undefined;
  /** The namespaces in which the deletion of an object takes something along. */
  readonly cascades?: { namespacesTakenWith(object: Item): string[] };
}

export function protectNamespaces(own: string, further: readonly string[]): Globs {
  return new Globs(['kube-system', 'kube-public', 'kube-node-lease', own, ...further]);
}

/** No glob or selector reaches into a protected namespace. Its exact name does. */
export function isOutOfBounds({ policy, protectedNamespaces }: Scope, namespace: string): boolean {
  return protectedNamespaces.matches(namespace) && !policy.namespaces?.spellsOut(namespace);
}
