import { lanes } from './lanes.ts';

/**
 * Returns an `it` whose tests run at the same time, `count` at once, so that their waits overlap. Each still passes or
 * fails under its own name. They must not depend on one another.
 */
export function together(count = 5) {
  const plays = [];
  let outcomes;

  before(() => {
    const inTurn = lanes(count);
    outcomes = plays.map((play) => Promise.allSettled([inTurn(play)]));
  });
  after(() => Promise.all(outcomes ?? []));

  return (title, play) => {
    const index = plays.push(play) - 1;
    it(title, async () => {
      const [{ status, reason }] = await outcomes[index];
      if (status === 'rejected') throw reason;
    });
  };
}
