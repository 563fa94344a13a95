import { NAMESPACE, objectName, type Kind, type Named } from '../../api/kind.ts';
import { folderOf } from '../../archive/paths.ts';
import type { ArchiveReader, Found } from '../../archive/reader.ts';
import { kindNamed } from '../../cache/targets.ts';
import type { Catalog } from '../../kube/discovery.ts';
import { otherArchiveHint, type ArchiveOptions } from '../archive-options.ts';
import { locate, type ObjectArgument } from '../object-argument.ts';

/** One object that the user asks about, and where it may have been saved. Records are newest first. */
export interface Subject {
  readonly kind: Omit<Kind, 'apiVersion'>;
  /** If not, its kind is known only as the user typed it. */
  readonly isServed: boolean;
  readonly address: Named;
  readonly own: readonly Found[];
  /** Those of its Namespace, with which it may have gone. In the default store each search is a scan of all records. */
  readonly around: () => Promise<readonly Found[]>;
}

export interface ServedSubject extends Subject {
  readonly kind: Kind;
}

export async function findSubject(
  argument: ObjectArgument,
  catalog: Catalog,
  contextNamespace: string | undefined,
  reader: ArchiveReader,
): Promise<Subject> {
  const unserved = kindNamed(argument.kind, catalog)
    ? undefined
    : await findUnserved(argument, contextNamespace, reader);
  if (unserved) return unserved;
  const { kind, address } = locate(argument, catalog, contextNamespace);
  return findServed(kind, address, reader);
}

export async function findServed(kind: Kind, address: Named, reader: ArchiveReader): Promise<ServedSubject> {
  const own = await reader.find(folderOf(kind, address));
  const { namespace: name } = address;
  const around = async () => (name === undefined ? [] : reader.find(folderOf(NAMESPACE, { name })));
  return { kind, isServed: true, address, own, around };
}

export async function nearestRecords({ own, around }: Subject): Promise<readonly Found[]> {
  return own.length > 0 ? own : around();
}

export function noRecord(
  { kind, address }: Subject,
  argument: ObjectArgument,
  reader: ArchiveReader,
  options: ArchiveOptions & { readonly uid?: string },
): string {
  const which = options.uid === undefined ? '' : ' with that uid';
  const check = kind.namespaced && !argument.namespace ? 'Give its namespace with -n' : 'Check the name';
  return (
    `${objectName(kind, address)} has no record${which} in ${reader.store.name}. ${check}; a record also goes when its ` +
    `keepFor ends. What went with its owner or its CRD is in the record of that.${otherArchiveHint(options)}`
  );
}

/** A record outlasts its CRD. Its kind is then named as `history` shows it: `widgets.example.com`. */
async function findUnserved(argument: ObjectArgument, contextNamespace = 'default', reader: ArchiveReader) {
  const [plural = '', ...group] = argument.kind.toLowerCase().split('.');
  for (const namespace of [argument.namespace ?? contextNamespace, undefined]) {
    const kind = { group: group.join('.'), kind: argument.kind, plural, namespaced: !!namespace };
    const address = { name: argument.name, namespace };
    const own = await reader.find(folderOf(kind, address));
    if (own.length > 0) return { kind, isServed: false, address, own, around: () => Promise.resolve([]) };
  }
  return undefined;
}
