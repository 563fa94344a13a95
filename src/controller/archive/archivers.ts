import type { Entry } from '../../cache/view.ts';
import type { Deletion } from '../delete/deletion.ts';
import type { PolicyContext } from '../policy-context.ts';
import type { Archiver } from './archiver.ts';
import { CascadeArchiver } from './cascade-archiver.ts';
import { Copier } from './copier.ts';
import { ObjectArchiver } from './object-archiver.ts';

export function archives({ policy, dryRun }: PolicyContext): boolean {
  return policy.spec.archive !== undefined && policy.deletes && !dryRun;
}

/** Nothing if the policy saves no copies. */
export function archiverFor(context: PolicyContext): Archiver | undefined {
  if (!archives(context)) return undefined;
  const { archive, collector, metrics } = context.cluster;
  const copier = new Copier(context.account.client, archive, collector, metrics);
  metrics.expectArchiveWrites(context.policy.name);
  const [alone, withCascade] = [new ObjectArchiver(copier), new CascadeArchiver(copier, context.teardowns)];
  /** Once an object has had something to take along, its copies are of the one sort. */
  const hasMembers = new WeakSet<Entry>();
  function takesAny({ entry, permit: { inspection } }: Deletion): boolean {
    if (inspection?.contents ?? inspection?.beyond.length) hasMembers.add(entry);
    return hasMembers.has(entry);
  }
  return {
    save: (deletion) => (takesAny(deletion) ? withCascade : alone).save(deletion),
    catchUp: (deletion) => (takesAny(deletion) ? withCascade.catchUp(deletion) : undefined),
    include: (deletion, contents) => withCascade.include(deletion, contents),
    willLast: (entry) => hasMembers.has(entry) || alone.willLast(entry),
    savedAs: (entry) => (hasMembers.has(entry) ? withCascade : alone).savedAs(entry),
  };
}
