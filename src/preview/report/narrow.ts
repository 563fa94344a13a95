import type { Store } from '../../cache/store.ts';
import { isApiObject, type ApiObject } from '../../kube/resource.ts';
import { dueAt, expiryOf } from '../../policy/evaluate/expiry.ts';
import { match } from '../../policy/evaluate/match.ts';
import type { Scope } from '../../policy/evaluate/scope.ts';
import { summarize } from '../../policy/evaluate/summary.ts';
import { isDryRun, type Policy } from '../../policy/policy.ts';

/**
 * Finding users is most of a scan's work, and is wasted on an object that a policy has a deadline for. So a recipe that
 * looks for them is made to pass over such objects. One that ranks its objects needs them all.
 */
export function withoutCovered(store: Store, recipe: Policy): Policy {
  if (!recipe.spec.keepInUse || recipe.keepLast) return recipe;
  const test = (object: object) =>
    !isApiObject(object) || !store.cascades.views.some(({ scope }) => surelyCovers(scope, object));
  const expression = { source: 'no policy covers it', readsBody: false, test };
  return { ...recipe, expressions: [...recipe.expressions, { field: 'where', expression }] };
}

/** Only where the object alone tells, as the recipe's list has it. */
function surelyCovers(scope: Scope, object: ApiObject): boolean {
  const { kind, namespace, policy } = scope;
  const sharesList = kind.kind === object.kind && kind.apiVersion === object.apiVersion && namespace === undefined;
  if (!sharesList || policy.namespaceSelector || isDryRun(policy.spec) || match(scope, object) !== true) return false;
  const summary = summarize(kind, object);
  return dueAt(summary, expiryOf(scope, object, summary, true)) < Infinity;
}
