export interface Clock {
  now(): number;
}

/** For waits between this process's own actions, which no correction of a clock should stretch. */
export const monotonic: Clock = { now: () => performance.now() };

/** Whether the condition has come true within this time. */
export async function until(condition: () => boolean, limit: number): Promise<boolean> {
  const end = monotonic.now() + limit;
  while (!condition()) {
    if (monotonic.now() >= end) return false;
    await sleep(25);
  }
  return true;
}

/** Resolves early, and quietly, if the signal is aborted. */
export function sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve();
    const wake = () => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', wake);
      resolve();
    };
    const timer = setTimeout(wake, milliseconds);
    signal?.addEventListener('abort', wake);
  });
}
