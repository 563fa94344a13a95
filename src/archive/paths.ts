import { sha256 } from '../runtime/hash.ts';
import { namespaceOf, resourceName, type Kind, type Named } from '../api/kind.ts';
import { parseDuration, type Instant } from '../runtime/duration.ts';
import { PARTIAL } from './store.ts';

/*
 * NAMESPACE/RESOURCE/NAME/TIME_UID_KEEPFOR.ROLE. A list alone tells which records an object has, and when they expire.
 * This is a stored format: docs/reference/formats.md.
 */

/**
 * `record`: an object that goes as soon as it is deleted. `pending`: one that may stay terminating, until a `gone` says
 * when it went. `contents`: a share of what is inside a Namespace. `partial`: what a write that was cut off has left.
 */
export type Role = 'record' | 'pending' | 'contents' | 'gone' | 'partial';

export interface RecordFile {
  readonly path: string;
  readonly folder: string;
  readonly time: Instant;
  readonly uid: string;
  /** As the policy wrote it. */
  readonly keepFor: string;
  readonly role: Role;
}

/** No namespace has a dot in its name. */
const NO_NAMESPACE = 'cluster.scoped';
const PATH =
  /^((?:[^/]+\/){3})(\d{4})(\d\d)(\d\dT\d\d)(\d\d)(\d\d\.\d{3}Z)_([^/]+)_([0-9smhdw]+)\.(record|pending|contents|gone)$/;
const ROLES: readonly Role[] = ['record', 'pending', 'contents', 'gone'];

/** A name that a file system or a URL could take amiss is shortened, and told apart by a hash. */
function segment(name: string): string {
  if (/^[a-z0-9][a-z0-9.-]{0,119}$/.test(name)) return name;
  const readable = name.toLowerCase().replace(/[^a-z0-9-]/g, '-');
  return `${readable.slice(0, 100)}_${sha256(name).slice(0, 16)}`;
}

export function namespacePrefix(namespace: string): string {
  return `${segment(namespace)}/`;
}

/** Nothing for a cluster-scoped object other than a Namespace. */
export function namespaceIn({ folder }: RecordFile): string | undefined {
  const [home] = folder.split('/');
  return home === NO_NAMESPACE ? undefined : home;
}

/** A Namespace lies with what was in it. */
export function folderOf(kind: Omit<Kind, 'apiVersion'>, object: Named): string {
  const home = namespaceOf(kind, object) ?? NO_NAMESPACE;
  return `${namespacePrefix(home)}${segment(resourceName(kind))}/${segment(object.name)}/`;
}

export function nameFile(file: Omit<RecordFile, 'path'>): RecordFile {
  const { folder, time, keepFor, role } = file;
  const uid = /^[\w-]{1,120}$/.test(file.uid) ? file.uid : segment(file.uid);
  const stamp = new Date(time).toISOString().replace(/[-:]/g, '');
  return { folder, time, uid, keepFor, role, path: `${folder}${stamp}_${uid}_${keepFor}.${role}` };
}

/** Nothing for a file that is not kubesweep's. */
export function parsePath(path: string): RecordFile | undefined {
  const isPartial = path.endsWith(PARTIAL);
  const [, folder = '', year, month, dayAndHour, minute, second, uid = '', keepFor = '', ending] =
    PATH.exec(isPartial ? path.slice(0, -PARTIAL.length) : path) ?? [];
  const time = Date.parse(`${[year, month, dayAndHour].join('-')}:${[minute, second].join(':')}`);
  const role = isPartial ? 'partial' : ROLES.find((known) => known === ending);
  if (!role || Number.isNaN(time) || parseDuration(keepFor) === undefined) return undefined;
  return { path, folder, time, uid, keepFor, role };
}

export function baseName({ path, folder }: RecordFile): string {
  return path.slice(folder.length);
}
