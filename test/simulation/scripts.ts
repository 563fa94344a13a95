import { kinds } from '../support/fixtures.ts';
import { Simulation } from './simulation.ts';

/* The parts of histories that are written by hand. */

export const create = (kind, name, more) => ({ do: 'create', kind, namespace: 'pr-1', name, ...more });
export const apply = (target, spec) => ({
  do: 'apply',
  name: 'first',
  spec: { targets: [target], namespaces: ['pr-*'], ttl: '0s', ...spec },
});

export const widgets = (...names) => names.map((name) => create('Widget', name));
export const edit = (wait, spec) => ({ wait, do: 'edit', name: 'first', spec });
export const sweepNow = (wait, spec) => ({ wait, do: 'sweepNow', pick: 0, spec });
/** No history lasts until its tick. */
export const LATER = '30 * * * *';
/** Its tick is seven seconds into a history. */
export const SOON = '1 * * * *';
export const marked = (key, value) => ({ metadata: { annotations: { [`kubesweep.io/${key}`]: value } } });
export const disturb = (verb, times, fault, kind) => ({ do: 'disturb', verb, times, fault, kind });
export const crash = (wait, downFor = 0) => ({ wait, do: 'restart', clean: false, downFor });
export const freeze = (wait, more) => ({ wait, do: 'freeze', name: 'incident', ...more });
export const inOrder = (more, spec) =>
  apply(kinds.Namespace, {
    teardown: { steps: [{ targets: [kinds.Widget] }, { targets: [kinds.Gadget] }], ...more },
    ...spec,
  });
export const held = (finalizer) => [create('Widget', 'early', { finalizers: [finalizer] }), create('Gadget', 'late')];

/** Plays a history that chance seldom finds, and gives its figures and the names of the objects that are left. */
export async function play(parts) {
  const simulation = new Simulation({ policies: [], objects: [], faults: [], steps: [], ...parts });
  await simulation.play();
  const left = ['Widget', 'Gadget'].flatMap((kind) => simulation.store.snapshot(kind));
  const { reasons } = simulation;
  return { counts: simulation.figures.counts, left: left.map(({ metadata }) => metadata.name), reasons };
}
