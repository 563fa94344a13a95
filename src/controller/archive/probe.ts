import { folderOf } from '../../archive/paths.ts';
import type { ArchiveStore } from '../../archive/store.ts';
import { storeFailure } from '../../archive/writer.ts';
import { NAMESPACE } from '../../api/kind.ts';
import { backoff } from '../../runtime/backoff.ts';
import { monotonic } from '../../runtime/clock.ts';
import { Timer } from '../../runtime/timer.ts';

const LONGEST_BACKOFF = 15_000;
/** No policy can delete it, so its folder is empty. */
const NOWHERE = folderOf(NAMESPACE, { name: 'default' });

/** Tries the store when a policy first needs it, so that a wrong setting shows in status before anything is due. */
export class ArchiveProbe {
  problem: string | undefined;
  readonly #timer = new Timer(monotonic, () => void this.#probe());
  #failures = 0;

  constructor(
    private readonly store: ArchiveStore,
    private readonly isWanted: () => boolean,
    private readonly changed: () => void,
  ) {}

  probeSoon(): void {
    this.#timer.set(monotonic.now());
  }

  stop(): void {
    this.#timer.stop();
  }

  async #probe(): Promise<void> {
    try {
      if (this.isWanted()) await this.store.list(NOWHERE)[Symbol.asyncIterator]().next();
      this.#failures = 0;
      this.#report(undefined);
    } catch (error) {
      this.#timer.set(monotonic.now() + backoff(this.#failures++, LONGEST_BACKOFF));
      this.#report(storeFailure(this.store, 'read', error).message);
    }
  }

  #report(problem: string | undefined): void {
    if (problem === this.problem) return;
    this.problem = problem;
    this.changed();
  }
}
