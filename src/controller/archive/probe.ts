import { folderOf } from '../../archive/paths.ts';
import type { ArchiveStore } from '../../archive/store.ts';
import { storeFailure } from '../../archive/writer.ts';
import { NAMESPACE } from '../../api/kind.ts';
import { Loop } from '../../queue/loop.ts';
import { DONE, failed, type Result } from '../../queue/result.ts';

/** No policy can delete it, so its folder is empty. */
const NOWHERE = folderOf(NAMESPACE, { name: 'default' });

/** Tries the store when a policy first needs it, so that a wrong setting shows in status before anything is due. */
export class ArchiveProbe {
  problem: string | undefined;
  /** It has been asked for, and has no answer yet. */
  isAwaited = false;
  readonly #loop = new Loop(() => this.#probe());

  constructor(
    private readonly store: ArchiveStore,
    private readonly isWanted: () => boolean,
    private readonly changed: () => void,
  ) {}

  probeSoon(): void {
    this.isAwaited = true;
    this.#loop.retryNow();
  }

  stop(): void {
    this.#loop.stop();
  }

  async #probe(): Promise<Result> {
    try {
      if (this.isWanted()) await this.store.list(NOWHERE)[Symbol.asyncIterator]().next();
      this.#report(undefined);
      return DONE;
    } catch (error) {
      this.#report(storeFailure(this.store, 'read', error).message);
      return failed('unavailable', error);
    }
  }

  #report(problem: string | undefined): void {
    if (problem === this.problem && !this.isAwaited) return;
    this.isAwaited = false;
    this.problem = problem;
    this.changed();
  }
}
