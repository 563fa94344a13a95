import { at, listAt, textAt } from './json.ts';
import type { KubeObject } from './object.ts';

/**
 * Who last wrote the field at this path, or anything in the object without one. The API server keeps that in
 * `managedFields`, but not for an object that was created with nothing but a name.
 */
export function managersOf(object: KubeObject, ...path: readonly string[]): string[] {
  return listAt(object, 'metadata', 'managedFields')
    .filter((entry) => path.length === 0 || at(entry, 'fieldsV1', ...path) !== undefined)
    .flatMap((entry) => textAt(entry, 'manager') ?? []);
}

/** The path of a label or an annotation, as `managedFields` writes it. */
export function metadataField(place: 'labels' | 'annotations', key: string): string[] {
  return ['f:metadata', `f:${place}`, `f:${key}`];
}
