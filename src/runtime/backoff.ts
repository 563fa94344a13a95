/** The wait after this many failures in a row. It doubles up to `longest`, with jitter, so that clients spread out. */
export function backoff(failures: number, longest: number, retryAfter = 0): number {
  const full = Math.min(longest, 500 * 2 ** failures);
  return retryAfter + full * (0.5 + Math.random() / 2);
}
