import { isRecord, pathOf, walk, type Field } from '../../api/json.ts';
import type { KubeObject } from '../../api/object.ts';
import { parseName, type Referent } from './reference.ts';

/** These say what a custom resource is, and where. Its name counts: many operators look for a Secret of that name. */
const IDENTITY = new Set(['namespace', 'uid', 'resourceVersion', 'managedFields', 'ownerReferences']);
/** Istio looks for this Secret beside its gateway's Pods, wherever those run. */
const ANYWHERE = new Set(['credentialName']);
const LONGEST_FIELD = 200;

/**
 * No schema says which fields of a custom resource are references, so any string that is an object's name counts as one.
 * `wanted` gives the objects of a name. Nothing else of the resource is kept.
 */
export function findMentions<Wanted extends Referent & { readonly uid: string }>(
  resource: KubeObject,
  wanted: (name: string) => Iterable<Wanted>,
  found: (referent: Wanted, field: () => string) => void,
): void {
  const { namespace: home, ownerReferences = [] } = resource.metadata;
  walk(resource, (field) => {
    const { key, value, parent } = field;
    if (parent?.value === resource.metadata && IDENTITY.has(String(key))) return false;
    if (typeof value !== 'string') return true;
    const { namespace: stated, name } = (/[/:]/.test(value) && parseName(value)) || { name: value };
    let nearby: ReadonlySet<unknown> | undefined;
    const reaches = (namespace: string) =>
      home === undefined ||
      namespace === home ||
      ANYWHERE.has(String(key)) ||
      (nearby ??= valuesAround(field)).has(namespace);
    for (const referent of wanted(name)) {
      const { namespace, uid } = referent;
      const isMeant = stated === undefined ? namespace === undefined || reaches(namespace) : namespace === stated;
      // Such as a scanner's report on it.
      const isItsOwn = ownerReferences.some((owner) => owner.uid === uid);
      if (isMeant && !isItsOwn) found(referent, () => pathOf(field).slice(0, LONGEST_FIELD));
    }
    return true;
  });
}

/** Operators name what they keep for a resource after it, as in NAME-credentials. Gives each NAME that would fit. */
export function* stemsOf(name: string): Generator<string> {
  for (let dash = name.indexOf('-'); dash >= 0; dash = name.indexOf('-', dash + 1)) yield name.slice(0, dash);
}

/** What stands beside a field, or beside one of its parents, alone or in a list. */
function valuesAround({ parent }: Field): Set<unknown> {
  const values = new Set<unknown>();
  for (let here = parent; here; here = here.parent) {
    for (const value of isRecord(here.value) ? Object.values(here.value).flat() : []) values.add(value);
  }
  return values;
}
