import { monotonic, sleep } from './clock.ts';

/** In milliseconds. A timer cannot wait for less than the first. */
const SHORTEST_REST = 1;
const SLICE = 10;

/** Gives some work no more than a share of the thread, by resting after each piece for as long as that calls for. */
export class TimeShare {
  #turn: Promise<unknown> = Promise.resolve();
  #freeAt = -Infinity;

  /** It waits in `parent` with one piece at a time, so those who share a parent take turns. */
  constructor(
    private readonly share: number,
    private readonly parent?: TimeShare,
  ) {}

  run(work: () => void): Promise<void> {
    const measured = () => {
      const startedAt = monotonic.now();
      work();
      this.#freeAt = Math.max(this.#freeAt, startedAt) + (monotonic.now() - startedAt) / this.share;
    };
    const done = this.#turn.then(async () => {
      const rest = this.#freeAt - monotonic.now();
      if (rest >= SHORTEST_REST) await sleep(rest);
      if (this.parent) await this.parent.run(measured);
      else measured();
    });
    this.#turn = done.catch(() => undefined);
    return done;
  }

  async forEach<Item>(items: readonly Item[], visit: (item: Item) => void): Promise<void> {
    const rest = items.values();
    let next = rest.next();
    while (!next.done) {
      await this.run(() => {
        for (const end = monotonic.now() + SLICE; !next.done && monotonic.now() < end; next = rest.next()) {
          visit(next.value);
        }
      });
    }
  }
}
