import { expect } from 'chai';
import { builtInKind } from '../../src/api/kind.ts';
import { inventoryOf } from '../../src/graph/blockers/inventory.ts';
import { coversKind } from '../../src/policy/teardown.ts';

describe('a custom kind called Event', () => {
  const own = { ...builtInKind('Event'), verbs: ['list', 'delete'] };
  const custom = { ...own, group: 'example.com', apiVersion: 'example.com/v1' };

  it("is taken by a teardown step that passes over Kubernetes' own", () => {
    expect([own, custom].map((kind) => coversKind({ withFinalizers: true }, kind))).to.eql([false, true]);
  });

  it('is searched for what holds a Namespace', async () => {
    const searched = [];
    const reader = { read: async ({ kinds }) => (searched.push(...kinds), []) };
    await inventoryOf(reader, { kinds: [own, custom], preferred: [own, custom], unavailable: [] }, { namespace: 'ci' });
    expect(searched).to.eql([custom]);
  });
});
