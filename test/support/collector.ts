import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { eventually } from './wait.ts';

/**
 * Waits until the garbage collector has heard of every object of a namespaced kind. Until then, it lets an owner go
 * without them. It hears of a kind's objects in order, so a newer piece of garbage that it has collected is the proof.
 */
export async function collectorCaughtUp(api, { apiVersion, kind }) {
  const uid = randomUUID();
  const ownerReferences = [{ apiVersion, kind, name: 'absent', uid }];
  const metadata = { namespace: 'kube-system', name: `garbage-${uid}`, ownerReferences };
  const garbage = await api.create({ apiVersion, kind, metadata });
  await eventually(async () => assert(!(await api.get(garbage)), `the garbage collector does not follow ${kind}`));
}
