import { setTimeout as sleep } from 'node:timers/promises';
import { size } from './size.ts';

/**
 * Gives a function that changes labels for one round, at the wanted rate or as fast as the machine can, and returns the
 * rate reached. Each call goes on from the object where the last one stopped.
 */
export function updater(api, perSecond, objectAt) {
  let updates = 0;
  return async () => {
    const [start, before] = [performance.now(), updates];
    async function work() {
      while (performance.now() - start < size.seconds * 1000) {
        const index = updates++;
        const early = start + ((index - before) * 1000) / perSecond - performance.now();
        if (early > 0) await sleep(early);
        await api.patch(objectAt(index), { metadata: { labels: { update: String(index) } } });
      }
    }
    await Promise.all(Array.from({ length: 16 }, work));
    return (updates - before) / ((performance.now() - start) / 1000);
  };
}
