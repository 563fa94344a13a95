import { inspect } from 'node:util';
import fc from 'fast-check';
import { Figures } from './figures.ts';
import { anyHistory } from './histories.ts';
import { Simulation } from './simulation.ts';

/** Plays the first `count` histories of a seed. `failure` tells of the first broken promise, in its shrunk history. */
export async function explore({ seed, count, shrink = true, histories = anyHistory }) {
  const figures = new Figures();
  const holds = fc.asyncProperty(histories, async (generated) => {
    const simulation = new Simulation(generated);
    await simulation.play();
    figures.merge(simulation.figures);
  });
  const options = { seed, numRuns: count, unbiased: true, endOnFailure: !shrink };
  // Every fault and abort would record a stack. The replay below has them.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  const { failed, counterexample, numRuns } = await fc.check(holds, options);
  Error.stackTraceLimit = stackTraceLimit;
  if (!failed) return { figures };

  const simulation = new Simulation(counterexample[0]);
  const error = await simulation.play().catch((thrown) => thrown);
  const failure = [
    error?.code === 'ERR_ASSERTION' ? error.message : (error?.stack ?? 'the history failed, but not when replayed'),
    ...(histories === anyHistory ? [`Replay it with: make soak SEED=${seed} HISTORIES=${numRuns} MINUTES=0`] : []),
    inspect(counterexample[0], { depth: null, breakLength: 160, compact: 6 }),
    ...simulation.story,
  ];
  return { figures, failure: failure.join('\n') };
}
