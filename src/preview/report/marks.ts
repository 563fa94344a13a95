import { managersOf, metadataField, writtenBy } from '../../api/managed-fields.ts';
import type { KubeObject } from '../../api/object.ts';
import { identityKey } from '../../cache/collection.ts';
import { keepMarkOf, readMarks, toolOf } from '../../policy/evaluate/marks.ts';
import type { Instant } from '../../runtime/duration.ts';

/** The API server's words for a manager that it does not know. */
const NAMELESS = ['unknown', 'before-first-apply'];

/** A keep mark, or a ttl of `forever`. */
export interface LastingMark {
  /** When its manager last wrote to the object, so the mark is at least that old. Infinite without a record. */
  readonly since: Instant;
  readonly setBy: string | undefined;
}

/** The store keeps no `managedFields`, so what they say of such marks is noted as the objects are listed. */
export class LastingMarks {
  readonly #byObject = new Map<string, LastingMark>();

  note(object: KubeObject): void {
    const key = keepMarkOf(object) ?? foreverMarkOf(object);
    if (key === undefined) return;
    const { metadata } = object;
    const field = metadataField(metadata.annotations?.[key] === undefined ? 'labels' : 'annotations', key);
    const mark = {
      since: writtenBy(object, ...field),
      setBy: managersOf(object, ...field).find((name) => !NAMELESS.includes(name)),
    };
    this.#byObject.set(identityKey(metadata), mark);
  }

  /** By the object's `identityKey`. */
  on(key: string): LastingMark | undefined {
    return this.#byObject.get(key);
  }
}

function foreverMarkOf(object: KubeObject): string | undefined {
  if (!Object.keys(object.metadata.annotations ?? {}).some(toolOf)) return undefined;
  return readMarks(object).deadlines.find((mark) => 'ttl' in mark && mark.ttl === Infinity)?.key;
}
