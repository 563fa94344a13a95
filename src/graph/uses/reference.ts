import type { Kind, Named } from '../../api/kind.ts';
import type { Labels } from '../../api/labels.ts';
import type { UsableKind } from '../../api/schema.ts';

/** An object that may be in use. */
export interface Referent extends Named {
  readonly kind: string;
  readonly labels: Labels | undefined;
}

/** What one field of a built-in object says that it needs. */
export interface Reference {
  readonly to: UsableKind;
  /** Without one, it may mean any namespace. */
  readonly namespace: string | undefined;
  /** With `fits`, this only tells one pattern from another. */
  readonly name: string;
  readonly fits?: (referent: Referent) => boolean;
  /** Empty for a Namespace that is used by being the object's own. */
  readonly field: string;
}

/** Who uses an object, and where that is written. */
export interface User extends Named {
  readonly kind: Kind;
  readonly field: string;
  /** What it does, as the rest of a sentence, if it does not simply refer to the object. */
  readonly how?: string;
}

export function refersTo({ to, namespace, name, fits }: Reference, referent: Referent): boolean {
  const isThere = to === referent.kind && (namespace === undefined || namespace === referent.namespace);
  return isThere && (fits?.(referent) ?? name === referent.name);
}

const NAME = /^(?:([a-z0-9-]{1,63})[/:])?([a-z0-9][a-z0-9.-]{0,252})$/;

/** Reads `NAME`, `NAMESPACE/NAME` or, as Rancher writes it, `NAMESPACE:NAME`. */
export function parseName(text: string): Named | undefined {
  const [, namespace, name] = NAME.exec(text) ?? [];
  return name === undefined ? undefined : { namespace, name };
}
