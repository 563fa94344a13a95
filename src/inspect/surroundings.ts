import type { Scope } from '../decide/scope.ts';
import type { Client } from '../kube/client.ts';
import type { Discovery } from '../kube/discovery.ts';
import { is, type Named } from '../policy/kind.ts';
import { searchContents, type KeptByAnother, type Surroundings } from './contents.ts';
import { findImplicitOwner, mayHaveImplicitOwner } from './implicit-owners.ts';

/** Whether objects that no watch shows can keep one of these: a Namespace's contents, or an owner without a reference. */
export function dependsOnSurroundings(scope: Scope): boolean {
  return is(scope.kind, 'Namespace') || mayHaveImplicitOwner(scope);
}

export async function lookAround(
  client: Client,
  discovery: Discovery,
  scope: Scope,
  object: Named,
  earlier?: KeptByAnother,
): Promise<Surroundings> {
  if (is(scope.kind, 'Namespace')) {
    return searchContents(client, await discovery.read(), scope.policy, object.name, earlier);
  }
  return { kept: await findImplicitOwner(client, scope, object), forbidden: [], impacts: new Set() };
}
