import { isDeepStrictEqual } from 'node:util';
import { releaseFrom } from './release-record.ts';
import { RECORD, recordSelector, releaseKey, releaseTagOf, type Release } from '../api/release.ts';
import type { Sink } from './sink.ts';
import type { ApiObject } from './resource.ts';

/** Most records are superseded, and those are never fetched. */
export function currentRecords(release?: string): string {
  return `${recordSelector(release)},status!=superseded`;
}

/** Turns records into releases. Several are current at once during an upgrade, and after one that failed. */
export class Releases {
  /** By release, and then by the name of the record. */
  readonly #revisions = new Map<string, Map<string, Release>>();

  get all(): Release[] {
    return [...this.#revisions.values()].flatMap((revisions) => newestOf(revisions) ?? []);
  }

  /** Takes in a version of a record, or its end. Gives the release as it was, and as it is. */
  update(secret: ApiObject, isThere: boolean): [before: Release | undefined, after: Release | undefined] {
    const tag = releaseTagOf(RECORD, secret);
    if (tag?.role !== 'record') return [undefined, undefined];
    const revisions = this.#revisions.get(releaseKey(tag)) ?? new Map<string, Release>();
    const before = newestOf(revisions);
    if (isThere) revisions.set(secret.metadata.name, releaseFrom(secret, tag.name));
    else revisions.delete(secret.metadata.name);
    if (revisions.size > 0) this.#revisions.set(releaseKey(tag), revisions);
    else this.#revisions.delete(releaseKey(tag));
    return [before, newestOf(revisions)];
  }
}

/** An upgrade that has not succeeded leaves what the deployed revision made, so that is part of the release too. */
function newestOf(revisions: ReadonlyMap<string, Release>): Release | undefined {
  const all = [...revisions.values()].sort((a, b) => b.status.revision - a.status.revision);
  const inForce = all.slice(0, all.findIndex(({ status }) => status.status === 'deployed') + 1 || undefined);
  const [newest] = all;
  if (!newest || inForce.length === 1) return newest;
  const records = inForce.map(({ record }) => record);
  const objects = new Map(
    records
      .toReversed()
      .flatMap((one) => one.objects)
      .map((one) => [[one.group, one.kind, one.namespace, one.name].join(), one]),
  );
  const defect = records.find((record) => record.defect)?.defect;
  const hasDeleteHooks = records.some((record) => record.hasDeleteHooks);
  return {
    ...newest,
    record: { ...newest.record, objects: [...objects.values()], hasDeleteHooks, ...(defect && { defect }) },
  };
}

/** Hears of records, and tells `sink` of releases. A new revision is a new object, since it has a new uid. */
export function asReleases(sink: Sink): Sink {
  let releases = new Releases();
  let isListing = false;
  function update(secret: ApiObject, isThere: boolean): void {
    const [before, after] = releases.update(secret, isThere);
    if (isListing || isDeepStrictEqual(before, after)) return;
    if (before && before.metadata.uid !== after?.metadata.uid) sink.remove(before);
    if (after) sink.put?.(after);
  }
  return {
    ...sink,
    beginList: () => {
      [releases, isListing] = [new Releases(), true];
      sink.beginList?.();
    },
    put: (secret) => update(secret, true),
    remove: (secret) => update(secret, false),
    endList: () => {
      isListing = false;
      for (const release of releases.all) sink.put?.(release);
      sink.endList?.();
    },
  };
}
