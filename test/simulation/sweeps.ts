import { duration, openRequest, policyKindOf, shownReason, tickAfter } from './oracle.ts';
import { LATE_BY } from './timeline.ts';

/** A sweep starts within this time, unless its policy is halted or still reading its lists. */
const START_WITHIN = 2000;

/** Knows what a policy's sweeps may have taken: what was due as each started. */
export class Sweeps {
  /** `{ uid, generation, cause, tick, isApproval, heldAt, isOpen, taken }`, with the uids of objects in `taken`. */
  #sweeps = [];

  constructor(store, timeline) {
    Object.assign(this, { store, timeline });
    timeline.on('moment', (states, { now }) => states.forEach((state) => this.#follow(state, now)));
  }

  /** A sweep that allows this DELETE. After a fault there is no telling when one started, but it needs a cause. */
  taking({ metadata }, object, sent) {
    if (!this.timeline.hasEnded) {
      const sweep = this.#of(metadata).findLast(({ taken }) => taken.has(object.metadata.uid));
      return sweep && { cause: sweep.cause, isInterrupted: sweep.generation < metadata.generation };
    }
    const versions = this.#versions(metadata, 0, sent);
    const createdAt = Date.parse(metadata.creationTimestamp);
    if (versions.some(({ spec }) => tickAfter(spec, createdAt - LATE_BY) <= sent.at)) return { cause: 'tick' };
    return versions.some(openRequest) ? { cause: 'request' } : undefined;
  }

  /** The window of a request opens when a process hears of it, unless status says that an earlier one has. */
  isInWindow({ metadata, spec }, sent) {
    if (!spec.window) return true;
    const opened = sent.at - duration(spec.window) - LATE_BY;
    if (tickAfter(spec, opened) <= sent.at) return true;
    const versions = this.#versions(metadata, sent.knowledge.firstVersion, sent);
    return versions.some((policy, index) => {
      const isNew = openRequest(policy) && (index === 0 || openRequest(policy) !== openRequest(versions[index - 1]));
      return isNew && sent.knowledge.heardOf(policy) > opened;
    });
  }

  /** An approval is for one spec. */
  mayHaveApproved({ metadata }, object, sent) {
    if (!this.timeline.hasEnded) {
      return this.#of(metadata).some(
        ({ isApproval, generation, taken }) =>
          isApproval && generation === metadata.generation && taken.has(object.metadata.uid),
      );
    }
    return this.#versions(metadata, 0, sent).some(
      (policy) =>
        policy.metadata.generation === metadata.generation && openRequest(policy) && shownReason(policy) === 'Halted',
    );
  }

  #of({ uid }) {
    return this.#sweeps.filter((sweep) => sweep.uid === uid);
  }

  #versions({ uid, namespace }, from, sent) {
    return this.store
      .between(policyKindOf({ namespace }), from, sent.version)
      .filter(({ metadata }) => metadata.uid === uid);
  }

  #follow({ policy, isRequested, isApproval, hasStarted, mayBeHalted, mayBeDue }, now) {
    const { uid, generation } = policy.metadata;
    const open = (more) => this.#sweeps.push({ uid, generation, heldAt: now, isOpen: true, taken: new Set(), ...more });
    const tick = tickAfter(policy.spec, now - LATE_BY);
    if (tick <= now && !this.#of(policy.metadata).some((sweep) => sweep.tick === tick)) open({ cause: 'tick', tick });
    if (isRequested) open({ cause: 'request', isApproval });

    for (const sweep of this.#of(policy.metadata)) {
      if (['DryRun', 'Suspended', 'InvalidSpec'].includes(shownReason(policy)) && !sweep.isOpen) sweep.taken.clear();
      sweep.isOpen &&= sweep.isHeld || now - sweep.heldAt < START_WITHIN;
      if (!sweep.isOpen) continue;
      const wasHeld = sweep.isHeld;
      sweep.isHeld = !hasStarted || (mayBeHalted && !sweep.isApproval);
      if (wasHeld || sweep.isHeld) sweep.heldAt = now;
      for (const { metadata } of mayBeDue) sweep.taken.add(metadata.uid);
    }
  }
}
