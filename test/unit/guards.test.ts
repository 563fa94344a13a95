import { expect } from 'chai';
import { guards } from '../../src/decide/guards.ts';
import { apply, create } from '../simulation/scripts.ts';
import { Simulation } from '../simulation/simulation.ts';
import { kinds } from '../support/fixtures.ts';

const MESSAGE = 'it is too young';
const HELD_FOR = 8000;

describe('a guard that is added to the list, with no other edit', () => {
  afterEach(() => guards.pop());

  /** Holds a Widget for its first seconds. Gives what status and `plan` said meanwhile, and when the operator wrote to it. */
  async function play(answer, { spec, finalizers, steps = [] } = {}) {
    guards.push(({ object }, { clock }) => {
      const until = simulation.clock.start + HELD_FOR;
      const applies = clock.now() < until && (object || !answer.isForOneObject);
      const blocked = { is: 'blocked', reason: 'Halted', message: MESSAGE, ...answer };
      return applies ? { ...blocked, until: answer.knowsItsEnd ? until : undefined } : undefined;
    });
    // A cut watch frees the operator from the model's time limits, which know of no such guard.
    const cut = { wait: 0, do: 'cut', kind: 'CleanupFreeze' };
    const simulation = new Simulation({
      policies: [apply(kinds.Widget, spec)],
      objects: [create('Widget', 'a', { finalizers })],
      faults: [],
      steps: [cut, ...steps],
    });
    let plan, goneAt;
    simulation.clock.after(HELD_FOR - 1000, async () => {
      const [{ plan: made }] = await simulation.plans.plan();
      plan = { objects: [...made.objects()], finalizers: made.finalizers };
    });
    simulation.store.listeners.add(({ type, object }) => {
      if (type === 'DELETED' && object.kind === 'Widget') goneAt = simulation.clock.now - simulation.clock.start;
    });
    await simulation.play();
    const said = simulation.store.log.flatMap(({ object }) => object.status?.conditions?.[0].message ?? []);
    return { plan, goneAt, status: said.join('\n') };
  }

  for (const [name, answer, within] of [
    ['the whole policy', {}, 2000],
    ['one object, until a time', { isForOneObject: true, knowsItsEnd: true }, 2000],
    ['one object, with no end in sight', { isForOneObject: true }, 16_000],
  ]) {
    it(`on ${name}, holds back the DELETE, shows in status and plan, and lets go when it ends`, async () => {
      const { plan, goneAt, status } = await play(answer);
      expect(goneAt).to.be.within(HELD_FOR, HELD_FOR + within);
      expect(status).to.include(MESSAGE);
      expect(plan.objects[0].message).to.include(MESSAGE);
    });

    it(`on ${name}, does the same for the removal of a finalizer`, async () => {
      const finalizer = 'example.com/dead';
      const { plan, goneAt, status } = await play(answer, {
        spec: { ttl: '1h', finalizers: { remove: [{ name: finalizer, after: '1s' }] } },
        finalizers: [finalizer],
        steps: [{ wait: 0, do: 'delete', pick: 1, propagation: 'Background' }],
      });
      expect(goneAt).to.be.within(HELD_FOR, HELD_FOR + within);
      expect(status).to.include(MESSAGE);
      expect(plan.finalizers[0].heldBy).to.equal(MESSAGE);
    });
  }
});
