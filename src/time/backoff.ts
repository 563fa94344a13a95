/** The wait after this many failures in a row. It doubles up to `longest`, with jitter, so that clients spread out. */
export function backoff(failures: number, longest: number, retryAfter = 0): number {
  const full = Math.min(longest, 500 * 2 ** failures);
  return retryAfter + full * (0.5 + Math.random() / 2);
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
