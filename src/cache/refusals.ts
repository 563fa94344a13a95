import { Loop } from '../queue/loop.ts';
import { DONE, requeueAfter, type Result } from '../queue/result.ts';
import type { Reflector } from '../kube/reflector.ts';

/** Up to this many keep their own back-off. */
const FEW = 4;
const BETWEEN_TRIES = 2000;

/**
 * A policy that searches every kind may be refused hundreds. Their watches then take turns to try again. Rights come
 * together, so when one is granted all try at once.
 */
export class Refusals {
  /** In the order of their turns. */
  readonly #refused = new Set<Reflector>();
  readonly #turns = new Loop(() => this.#takeTurn());

  get areMany(): boolean {
    return this.#refused.size > FEW;
  }

  /** Its sync has changed, or it has been stopped. */
  note(reflector: Reflector, isRefused: boolean): void {
    if (isRefused) {
      this.#refused.add(reflector);
      this.#turns.runSoon(BETWEEN_TRIES);
    } else if (this.#refused.delete(reflector) && reflector.synced) this.retryAll();
  }

  /** Each that is not trying already. */
  retryAll(): void {
    for (const reflector of [...this.#refused]) if (reflector.isResting) reflector.retryNow();
  }

  stop(): void {
    this.#turns.stop();
  }

  #takeTurn(): Result {
    const next = [...this.#refused].find(({ isResting }) => isResting);
    if (next) {
      this.#refused.delete(next);
      this.#refused.add(next);
      next.retryNow();
    }
    return this.#refused.size > 0 ? requeueAfter(BETWEEN_TRIES) : DONE;
  }
}
