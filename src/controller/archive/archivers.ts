import { is, type Kind } from '../../api/kind.ts';
import type { PolicyContext } from '../policy-context.ts';
import type { Archiver } from './archiver.ts';
import { Copier } from './copier.ts';
import { NamespaceArchiver } from './namespace-archiver.ts';
import { ObjectArchiver } from './object-archiver.ts';

export function archives({ policy, dryRun }: PolicyContext): boolean {
  return policy.spec.archive !== undefined && policy.deletes && !dryRun;
}

/** Nothing if the policy saves no copies. */
export function archiverFor(kind: Kind, context: PolicyContext): Archiver | undefined {
  if (!archives(context)) return undefined;
  const { archive, collector, metrics } = context.cluster;
  const copier = new Copier(context.account.client, archive, collector, metrics);
  metrics.expectArchiveWrites(context.policy.name);
  return is(kind, 'Namespace') ? new NamespaceArchiver(copier) : new ObjectArchiver(copier);
}
