import { expectGuarded } from '../cluster.ts';
import { expectConfined } from '../confinement.ts';
import { startNode } from './node.ts';
import { installOperator } from './operator.ts';

/**
 * Gives a mocha suite a node on which the operator leads. The suite ends by checking the operator's writes, as with
 * `useCluster`. With `operator: false` the node is bare, and the suite installs what it likes.
 */
export function useNode({ operator = true, crds = [] } = {}) {
  const node = {};
  before(async () => {
    Object.assign(node, await startNode({ crds }));
    if (operator) Object.assign(node, await installOperator({ ...node }));
  });
  after(async () => {
    try {
      if (!node.targetWrites) return;
      for (const write of node.targetWrites()) expectGuarded(write);
      expectConfined(node);
    } finally {
      await node.stop?.();
    }
  });
  return node;
}
