import pMap from 'p-map';
import { groupOf } from '../api/kind.ts';
import type { Reference } from '../api/status.ts';
import { fateOf, type Fate } from '../archive/fate.ts';
import { Unreadable, type Defect, type Description } from '../archive/format.ts';
import type { ArchiveReader, Found } from '../archive/reader.ts';
import { expiryOf } from '../archive/record.ts';
import type { Client } from '../kube/client.ts';
import type { Catalog } from '../kube/discovery.ts';
import { formatTime } from '../runtime/timestamp.ts';
import { formatBytes } from '../api/quantity.ts';
import { isClaim, isVolume } from '../api/volume.ts';
import { heldVolumes, type HeldVolume } from './held-volumes.ts';

/** One record, without its contents. Of one whose header cannot be read, there is only what its path tells. */
export interface HistoryEntry extends Partial<Reference> {
  readonly resource?: string;
  readonly uid: string;
  readonly savedAt: string;
  readonly policy?: string;
  readonly reason?: string;
  readonly state: Fate;
  readonly keepFor: string;
  /** Absent until the operator has seen that the object is gone. */
  readonly expiresAt?: string;
  readonly encrypted?: boolean;
  /** How many objects were saved with it. */
  readonly objects?: number;
  /** The volumes that keep the data of its claims. `until` is when the first of those holds may end. */
  readonly held?: { readonly volumes: number; readonly bytes: number; readonly until: string };
  readonly notes: readonly string[];
  readonly file: string;
  readonly problem?: { readonly reason: Defect; readonly message: string };
}

const AT_ONCE = 8;

export async function historyOf(
  found: readonly Found[],
  reader: ArchiveReader,
  client: Client,
  catalog: Catalog,
): Promise<HistoryEntry[]> {
  let volumes: Promise<HeldVolume[] | undefined> | undefined;

  async function dataOf({ object, contents }: Description): Promise<Pick<HistoryEntry, 'held' | 'notes'>> {
    const kind = { kind: object.kind, group: groupOf(object.apiVersion) };
    if (isVolume(kind)) return { notes: ['its data is not saved'] };
    if (!contents?.claims && !isClaim(kind)) return { notes: [] };
    const all = await (volumes ??= heldVolumes(client));
    if (!all) return { notes: ['you may not list volumes, to see whether its data is held'] };
    const own = all.filter(({ record, until }) => record?.uid === object.uid && until !== undefined);
    if (own[0]?.until === undefined) return { notes: ['no volume is held for it now'] };
    const held = {
      volumes: own.length,
      bytes: own.reduce((sum, one) => sum + one.storageBytes, 0),
      until: own[0].until,
    };
    const end =
      Date.parse(held.until) > client.clock.now() ? `held until ${held.until}` : `still held: ${own[0].message}`;
    return { held, notes: [`${formatBytes(held.bytes)} of its data is ${end}`] };
  }

  async function entryOf({ record, latest }: Found): Promise<HistoryEntry> {
    const expiry = expiryOf(record);
    const fromPath = {
      uid: latest.uid,
      savedAt: formatTime(latest.time),
      keepFor: latest.keepFor,
      ...(expiry !== undefined && { expiresAt: formatTime(expiry) }),
      file: latest.path,
    };
    try {
      const { record: description, encrypted, defect } = await reader.describe(latest);
      const { object, resource, policy, reason, contents } = description;
      return {
        ...{ ...object, resource, ...fromPath, policy, reason, encrypted },
        state: (await fateOf(client, catalog, object).catch(() => undefined)) ?? 'unknown',
        ...(contents && { objects: contents.objects }),
        ...(await dataOf(description)),
        ...(defect && { problem: problemOf(defect) }),
      };
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
      return { ...fromPath, state: 'unknown', notes: [], problem: problemOf(error) };
    }
  }

  const entries = await pMap(found, entryOf, { concurrency: AT_ONCE });
  // One can expire between the list and the read.
  return entries.filter(({ problem }) => problem?.reason !== 'Missing');
}

function problemOf({ defect, message }: Unreadable) {
  return { reason: defect, message };
}
