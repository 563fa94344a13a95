import { at, listAt, textAt } from '../../api/json.ts';
import { NAMESPACE } from '../../api/kind.ts';
import type { ObjectSummary } from '../../policy/evaluate/summary.ts';
import type { Client } from '../../kube/client.ts';
import { toApiError } from '../../kube/errors.ts';
import { get } from '../../kube/list.ts';
import { refusersIn, type Refuser } from './refusals.ts';

/** How far a terminating Namespace has come, from its spec and status. Its metadata shows none of this. */
export interface Finalization {
  /** Kubernetes has taken its own entry out of `spec.finalizers`, and waits for the contents no longer. */
  readonly isEmptied: boolean;
  /** The other entries. */
  readonly finalizers: readonly string[];
  readonly refusers: readonly Refuser[];
  /** The messages of the conditions that are true. */
  readonly complaints: readonly string[];
  /** Why the Namespace could not be read. */
  readonly gap?: string;
}

const NOTHING_KNOWN: Finalization = { isEmptied: false, finalizers: [], refusers: [], complaints: [] };

/** A Namespace that is stuck does not change, so each of its versions is read once. */
const known = new WeakMap<ObjectSummary, Finalization>();

export async function finalizationOf(client: Client, namespace: ObjectSummary): Promise<Finalization> {
  const finalization = known.get(namespace) ?? (await read(client, namespace.name));
  if (finalization.gap === undefined) known.set(namespace, finalization);
  return finalization;
}

async function read(client: Client, name: string): Promise<Finalization> {
  try {
    const namespace = await get(client, NAMESPACE, { name });
    if (!namespace) return NOTHING_KNOWN;
    const entries = listAt(namespace, 'spec', 'finalizers').filter((entry) => typeof entry === 'string');
    const conditions = listAt(namespace, 'status', 'conditions').filter((one) => at(one, 'status') === 'True');
    const failure = conditions.find((one) => at(one, 'type') === 'NamespaceDeletionContentFailure');
    return {
      isEmptied: !entries.includes('kubernetes'),
      finalizers: entries.filter((entry) => entry !== 'kubernetes'),
      refusers: refusersIn(textAt(failure, 'message') ?? ''),
      complaints: conditions.flatMap((one) => textAt(one, 'message') ?? []),
    };
  } catch (error) {
    return { ...NOTHING_KNOWN, gap: `cannot get the Namespace: ${toApiError(error).message}` };
  }
}
