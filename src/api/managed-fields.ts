import type { Instant } from '../runtime/duration.ts';
import { parseTime } from '../runtime/timestamp.ts';
import { at, listAt, textAt } from './json.ts';
import type { KubeObject } from './object.ts';

/** `restore` writes under this name, and then hands each field back to the manager that had it. */
export const RESTORE_MANAGER = 'kubesweep-restore';

/**
 * Who last wrote the field at this path, or anything in the object without one. The API server keeps that in
 * `managedFields`, but not for an object that was created with nothing but a name.
 */
export function managersOf(object: KubeObject, ...path: readonly string[]): string[] {
  // `flatMap` is several times slower, and this runs for every listed object.
  return entriesFor(object, path)
    .map((entry) => textAt(entry, 'manager'))
    .filter((name) => name !== undefined);
}

/** The field had its present value by the end of this second. Infinite if the server has kept no record. */
export function writtenBy(object: KubeObject, ...path: readonly string[]): Instant {
  return Math.min(...entriesFor(object, path).map((entry) => parseTime(at(entry, 'time')) ?? Infinity));
}

/** Nothing at or below this path has been added or changed since. A removal leaves no trace. */
export function lastWritten(object: KubeObject, ...path: readonly string[]): Instant | undefined {
  const times = entriesFor(object, path).flatMap((entry) => parseTime(at(entry, 'time')) ?? []);
  return times.length > 0 ? Math.max(...times) : undefined;
}

/** When anybody but this manager last added or changed something. */
export function lastWrittenByOthers(object: KubeObject, manager: string): Instant {
  const others = entriesFor(object, []).filter((entry) => at(entry, 'manager') !== manager);
  return Math.max(...others.map((entry) => parseTime(at(entry, 'time')) ?? -Infinity));
}

function entriesFor(object: KubeObject, path: readonly string[]): unknown[] {
  return listAt(object, 'metadata', 'managedFields').filter(
    (entry) => path.length === 0 || at(entry, 'fieldsV1', ...path) !== undefined,
  );
}

/** The path of a label or an annotation, as `managedFields` writes it. */
export function metadataField(place: 'labels' | 'annotations', key: string): string[] {
  return ['f:metadata', `f:${place}`, `f:${key}`];
}
