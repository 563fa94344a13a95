/*
 * A create makes its sender the manager of every field, whatever `managedFields` it sends. Helm 4 and
 * `kubectl apply --server-side` would then be refused each change.
 */

import { FIELD_MANAGER } from '../../api/annotation.ts';
import { at } from '../../api/json.ts';
import type { Kind } from '../../api/kind.ts';
import { RESTORE_MANAGER } from '../../api/managed-fields.ts';
import type { KubeObject } from '../../api/object.ts';
import type { Client } from '../../kube/client.ts';
import { toApiError } from '../../kube/errors.ts';
import type { Caveat } from './manifest.ts';
import { revise } from './retrying.ts';

type Entry = NonNullable<KubeObject['metadata']['managedFields']>[number];

/** The status does not come back, and neither do notices. */
function entriesOf({ metadata: { managedFields = [] } }: KubeObject): Entry[] {
  return managedFields.filter(
    ({ manager, subresource }) => subresource !== 'status' && manager !== FIELD_MANAGER && manager !== RESTORE_MANAGER,
  );
}

/** If one manager wrote it all, and not by an apply, a create in that name needs no second write. */
export function soleManagerOf(saved: KubeObject): string | undefined {
  const [only, ...others] = entriesOf(saved);
  return others.length === 0 && only?.operation === 'Update' && !only.subresource ? only.manager : undefined;
}

/** Whoever set its owners. */
export function ownersManagerOf(saved: KubeObject): string | undefined {
  return entriesOf(saved).find((entry) => at(entry, 'fieldsV1', 'f:metadata', 'f:ownerReferences'))?.manager;
}

/** The `managedFields` that give what a restore has written back to the managers in the copy. Nothing if it has written none. */
export function handedBack(
  { metadata: { managedFields: present = [] } }: KubeObject,
  saved: KubeObject,
): Entry[] | undefined {
  const identity = ({ manager, operation, subresource }: Entry) => [manager, operation, subresource].join();
  const others = present.filter(({ manager }) => manager !== RESTORE_MANAGER);
  if (others.length === present.length) return undefined;
  const taken = new Set(others.map(identity));
  const entries = [...entriesOf(saved).filter((entry) => !taken.has(identity(entry))), ...others];
  // An empty list means no change, and one empty entry clears it.
  return entries.length > 0 ? entries : [{}];
}

export async function handBack(client: Client, kind: Kind, live: KubeObject, saved: KubeObject): Promise<Caveat[]> {
  try {
    await revise(client, kind, live, (current) => {
      const managedFields = handedBack(current, saved);
      return managedFields && { metadata: { managedFields } };
    });
    return [];
  } catch (error) {
    const text = `its fields were not given back to their managers, so a server-side apply may conflict: ${toApiError(error).message}`;
    return [{ text, ...(entriesOf(saved).some(({ operation }) => operation === 'Apply') && { isLoss: true }) }];
  }
}
