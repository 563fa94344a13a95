import type { Propagation } from '../../api/schema.ts';
import type { Item } from '../../blockers/inventory.ts';
import type { Client } from '../../kube/client.ts';
import { toApiError, Withdrawn, type ApiError } from '../../kube/errors.ts';
import { deleteVersion, removeFinalizers, type Guarded } from '../../kube/write/guarded.ts';

export interface Write extends Item {
  readonly dryRun: boolean;
  /** Asked again at the last moment before the request leaves. */
  readonly permitted: () => boolean;
}

export type Outcome =
  | { readonly is: 'accepted' | 'rehearsed' | 'withdrawn' }
  /** Nothing is wrong, and nothing can be done until something else changes. */
  | { readonly is: 'postponed' }
  /** The object has changed or gone since it was judged. */
  | { readonly is: 'outdated'; readonly error: ApiError }
  /** The server was busy or silent. The write may or may not have been carried out, so it earns nothing. */
  | { readonly is: 'unanswered'; readonly error: ApiError }
  | { readonly is: 'refused'; readonly error: ApiError };

/** The only code that writes to targets, and the only place where a dry run differs from a real one. */
export class Writer {
  inFlight = 0;
  lastAcceptedAt = -Infinity;

  constructor(private readonly client: Client) {}

  delete(write: Write, propagation: Propagation): Promise<Outcome> {
    return this.#send(write, (guarded) => deleteVersion(this.client, guarded, propagation));
  }

  release(write: Write, finalizers: readonly string[]): Promise<Outcome> {
    const present = write.summary.termination?.finalizers ?? [];
    return this.#send(write, (guarded) => removeFinalizers(this.client, guarded, present, finalizers));
  }

  async #send({ kind, summary, dryRun, permitted }: Write, send: (write: Guarded) => Promise<void>): Promise<Outcome> {
    if (dryRun) return { is: 'rehearsed' };
    if (!permitted()) return { is: 'withdrawn' };
    this.inFlight++;
    try {
      await send({ resource: kind, version: summary, permitted });
      this.lastAcceptedAt = performance.now();
      return { is: 'accepted' };
    } catch (error) {
      return error instanceof Withdrawn ? { is: 'withdrawn' } : outcomeOf(toApiError(error));
    } finally {
      this.inFlight--;
    }
  }
}

function outcomeOf(error: ApiError): Outcome {
  if ((error.status === 404 || error.status === 409) && !error.byAdmission) return { is: 'outdated', error };
  return { is: error.overloaded ? 'unanswered' : 'refused', error };
}
