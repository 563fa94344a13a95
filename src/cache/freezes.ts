import { CLEANUP_FREEZE, sameKind } from '../api/kind.ts';
import { freezeFrom } from '../decide/freezes.ts';
import type { Client } from '../kube/client.ts';
import type { Catalog } from '../kube/discovery.ts';
import { objects } from '../kube/list.ts';
import type { Freeze } from '../policy/freeze.ts';

export function servesFreezes({ kinds }: Catalog): boolean {
  return kinds.some((kind) => sameKind(kind, CLEANUP_FREEZE));
}

export async function listFreezes(client: Client, signal?: AbortSignal): Promise<Freeze[]> {
  const freezes: Freeze[] = [];
  for await (const stored of objects(client, CLEANUP_FREEZE, { whole: true, signal })) freezes.push(freezeFrom(stored));
  return freezes;
}
