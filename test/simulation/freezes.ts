import { fitsGlobs, fitsSelector, isNamespace, isOutOfBounds, onlyReports } from './oracle.ts';

/* A naive reading of CleanupFreeze, written from the manual. */

function holds({ spec: { from, until, namespaces } }, namespace, now) {
  const [start, end] = [from ? Date.parse(from) : -Infinity, until ? Date.parse(until) : Infinity];
  if (Number.isNaN(start) || Number.isNaN(end)) return true;
  return start <= now && now < end && (!namespaces || (namespace !== undefined && fitsGlobs(namespaces, namespace)));
}

export function isFrozen({ metadata: { name, namespace = name } }, { freezes, now }) {
  return freezes.some((freeze) => holds(freeze, namespace, now));
}

/** There is no namespace in which the policy may act. */
export function isWhollyFrozen(spec, world) {
  if (onlyReports(spec)) return false;
  const reach = world.objects.filter(
    (object) =>
      isNamespace(object) &&
      (!spec.namespaces || fitsGlobs(spec.namespaces, object.metadata.name)) &&
      fitsSelector(spec.namespaceSelector, object) &&
      !isOutOfBounds(spec, object.metadata.name),
  );
  if (reach.length === 0) return world.freezes.some((freeze) => holds(freeze, undefined, world.now));
  return reach.every((namespace) => isFrozen(namespace, world));
}
