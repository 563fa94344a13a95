import { usable } from '../support/uses.ts';
import { START } from './histories.ts';
import { NOT_BEFORE } from './oracle.ts';
import { USABLE_KINDS } from './references.ts';
import { Simulation } from './simulation.ts';
import { merged, timestamp } from './store.ts';

/* The steps of histories with `keepInUse` that chance seldom finds. */

export const provide = (name, more) => ({ do: 'provide', name, ...more });
export const use = (kind, to, more) => ({ do: 'use', kind, to, ...more });
export const later = (wait, step) => ({ wait, ...step });
export const leave = { do: 'leave', pick: 0 };
export const refuse = (kind, status, lasts) => ({ do: 'refuse', kind, status, lasts });
/** Faults stop nine seconds after the last step. */
export const idle = { do: 'idle' };

/** Plays from the operator's start. `statuses` are those that the policy has shown, and `goneAt` is in seconds. */
export async function playUses(more, parts, target = usable.Secret) {
  const spec = { targets: [target], namespaces: ['pr-*'], ttl: '0s', keepInUse: true, ...more };
  const policies = [{ do: 'apply', name: 'first', spec }];
  const history = { hasUses: true, policies, objects: [provide('a')], faults: [], steps: [], ...parts };
  const simulation = new Simulation(history);
  await simulation.play();
  const { store, figures } = simulation;
  const deletions = store.log.filter(({ type, object }) => type === 'DELETED' && object.kind === target.kind);
  return {
    counts: figures.counts,
    left: USABLE_KINDS.flatMap((kind) => store.snapshot(kind)).map(({ metadata }) => metadata.name),
    goneAt: Object.fromEntries(deletions.map(({ object, at }) => [object.metadata.name, (at - START) / 1000])),
    statuses: store.log.flatMap(({ object }) => object.status ?? []),
  };
}

const SETTLED_AFTER = 70_000;

/** The steps begin once the objects' first minute is over. Each is due `dueIn` seconds after that. */
export function playSettled(spec, { dueIn = 0, objects = [provide('a')], steps = [], ...parts }, target) {
  const held = (step) => {
    const annotations = { [NOT_BEFORE]: timestamp(START + SETTLED_AFTER + 1000 * (step.dueIn ?? dueIn)) };
    return step.do === 'provide' ? { ...step, change: merged(step.change, { metadata: { annotations } }) } : step;
  };
  return playUses(
    spec,
    { ...parts, objects: objects.map(held), steps: [later(SETTLED_AFTER, idle), ...steps] },
    target,
  );
}
