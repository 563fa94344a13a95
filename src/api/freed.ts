import { at, listAt, textAt } from './json.ts';
import type { KubeObject } from './object.ts';
import { parseQuantity } from './quantity.ts';
import type { Freed } from './status.ts';

export const NOTHING_FREED: Freed = { storageBytes: 0, cpuMillis: 0, memoryBytes: 0 };

/** Field by field. */
export function combineFreed(a: Freed, b: Freed, combine = (x: number, y: number) => x + y): Freed {
  return {
    storageBytes: combine(a.storageBytes, b.storageBytes),
    cpuMillis: combine(a.cpuMillis, b.cpuMillis),
    memoryBytes: combine(a.memoryBytes, b.memoryBytes),
  };
}

/** What a Pod asks for while it runs: its own requests, or else those of its containers and sidecars. */
export function requestsOf(pod: KubeObject): Freed {
  const sidecars = listAt(pod, 'spec', 'initContainers').filter((one) => at(one, 'restartPolicy') === 'Always');
  const containers = [...listAt(pod, 'spec', 'containers'), ...sidecars];
  const requested = (resource: string, unit: number) => {
    const of = (part: unknown) =>
      Math.round((parseQuantity(textAt(part, 'resources', 'requests', resource) ?? '') ?? 0) * unit);
    return of(at(pod, 'spec')) || containers.reduce<number>((sum, container) => sum + of(container), 0);
  };
  return { storageBytes: 0, cpuMillis: requested('cpu', 1000), memoryBytes: requested('memory', 1) };
}
