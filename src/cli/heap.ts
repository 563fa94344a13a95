import { setFlagsFromString } from 'node:v8';

/**
 * V8 sizes its heap for the machine, and on a large one lets garbage grow to several times what is in use. The store
 * is long-lived and a page of objects is garbage at once, so a tight heap costs little time.
 */
export function keepHeapTight(): void {
  setFlagsFromString('--heap-growing-percent=20 --semi-space-growth-factor=1');
}
