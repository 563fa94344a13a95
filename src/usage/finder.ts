import { is, type Named } from '../api/kind.ts';
import type { Scope } from '../evaluate/scope.ts';
import type { Client } from '../kube/client.ts';
import type { Discovery } from '../kube/discovery.ts';
import { findImplicitOwner, mayHaveImplicitOwner } from './implicit-owners.ts';
import { searchContents, type KeptByAnother, type Usage } from './namespace.ts';

/** Whether objects that no watch shows can keep one of these: a Namespace's contents, or an owner without a reference. */
export function dependsOnUsage(scope: Scope): boolean {
  return is(scope.kind, 'Namespace') || mayHaveImplicitOwner(scope);
}

export async function findUsage(
  client: Client,
  discovery: Discovery,
  scope: Scope,
  object: Named,
  earlier?: KeptByAnother,
): Promise<Usage> {
  if (is(scope.kind, 'Namespace')) {
    return searchContents(client, await discovery.read(), scope.policy, object.name, earlier);
  }
  return { kept: await findImplicitOwner(client, scope, object), forbidden: [], impacts: new Set() };
}
