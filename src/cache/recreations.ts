import type { Kind, Named } from '../api/kind.ts';
import type { Scope } from '../policy/evaluate/scope.ts';
import { MINUTE, type Instant } from '../runtime/duration.ts';

const STRIKES = 3;
const REMEMBERED = 10_000;
/** Longer than Argo CD's back-off and Flux's usual interval. A name that returns after this is simply used again. */
const PROMPTLY = 15 * MINUTE;

interface Deletion {
  readonly policy: string;
  readonly at: Instant;
  readonly strikes: number;
}

/**
 * Notices a fight with some other controller: a name that comes back promptly, and already due under the policy that
 * deleted it, deletion after deletion. A schedule bounds its deletions, so that is a rotation and never a fight.
 */
export class Recreations {
  /** Names deleted lately. The older half is dropped whole when the newer is full. */
  #deleted = new Map<string, Deletion>();
  #deletedEarlier = new Map<string, Deletion>();
  /** The strikes of names that came back already due, and have not been deleted since. */
  readonly #back = new Map<string, number>();

  isRecreated({ kind, policy }: Scope, object: Named): boolean {
    return this.#back.size > 0 && !policy.schedule && (this.#back.get(keyOf(kind, object)) ?? 0) >= STRIKES;
  }

  deleted({ kind, policy }: Scope, object: Named, at: Instant): void {
    const key = keyOf(kind, object);
    if (this.#deleted.size >= REMEMBERED) {
      [this.#deletedEarlier, this.#deleted] = [this.#deleted, new Map<string, Deletion>()];
    }
    if (!policy.schedule) this.#deleted.set(key, { policy: policy.name, at, strikes: this.#back.get(key) ?? 0 });
    this.#back.delete(key);
  }

  /** A new uid has appeared under this name, and is already due under these policies. */
  appeared(kind: Kind, object: Named, dueUnder: readonly string[], now: Instant): void {
    if (this.#deleted.size + this.#deletedEarlier.size === 0) return;
    const key = keyOf(kind, object);
    const last = this.#deleted.get(key) ?? this.#deletedEarlier.get(key);
    this.#deleted.delete(key);
    this.#deletedEarlier.delete(key);
    if (last && dueUnder.includes(last.policy) && now - last.at < PROMPTLY) this.#back.set(key, last.strikes + 1);
  }
}

function keyOf({ group, kind }: Kind, { namespace = '', name }: Named): string {
  return `${group}/${kind}/${namespace}/${name}`;
}
