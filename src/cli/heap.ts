import { PerformanceObserver } from 'node:perf_hooks';
import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';

/** Both halves together. */
const YOUNG_GENERATION = 8 * 2 ** 20;

/**
 * V8 sizes its heap for the machine, and on a large one lets garbage grow to several times what is in use. The store
 * is long-lived and a page of objects is garbage at once, so a tight heap costs little time.
 */
export function keepHeapTight(): void {
  setFlagsFromString('--heap-growing-percent=20 --semi-space-growth-factor=1');
}

/**
 * Requests in flight outlive the smallest young generation, and collecting them then takes a fifth of a deletion's CPU
 * time. A running process cannot set that size, only whether it may grow.
 */
export function makeRoomForRequests(): void {
  let factor = 1;
  new PerformanceObserver(() => {
    const young = getHeapSpaceStatistics().find(({ space_name }) => space_name === 'new_space');
    const wanted = young && young.space_size < YOUNG_GENERATION ? 2 : 1;
    if (wanted !== factor) setFlagsFromString(`--semi-space-growth-factor=${(factor = wanted)}`);
  }).observe({ type: 'gc' });
}
