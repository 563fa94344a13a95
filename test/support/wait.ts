import { setTimeout as sleep } from 'node:timers/promises';

/**
 * How long a wait lasts before it counts as a hang. It asserts nothing: test/unit/time-limits.test.ts checks the limits
 * that the docs promise, on a simulated clock. `PATIENCE=20` in the environment shows a failure after 20 s.
 */
export const PATIENCE = 1000 * Number(process.env.PATIENCE || 180);

const POLL_MS = { shortest: 50, longest: 500 };

/**
 * Retries `check` until it stops throwing, and returns its result. When patience ends, its last failure is thrown.
 * Only the pauses that it asks for count, so it waits longer on a machine that is slow to check, or to wake it.
 */
export async function eventually(check) {
  for (let waited = 0; ;) {
    try {
      return await check();
    } catch (failure) {
      if (waited >= PATIENCE) throw failure;
    }
    // Many waits that poll at full speed would take the processor from what they are waiting for.
    const pause = Math.min(POLL_MS.longest, POLL_MS.shortest + waited / 10);
    waited += pause;
    await sleep(pause);
  }
}

/** Runs `check` again and again for `ms`, and fails as soon as it throws. */
export async function consistently(check, ms) {
  const deadline = performance.now() + ms;
  while (performance.now() < deadline) {
    await check();
    await sleep(POLL_MS.shortest);
  }
  return check();
}
