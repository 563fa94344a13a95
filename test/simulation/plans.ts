import assert from 'node:assert/strict';
import { isDeepStrictEqual } from 'node:util';
import { policyKey } from '../../src/api/cleanup-policy.ts';
import { Client } from '../../src/kube/client.ts';
import { Discovery } from '../../src/kube/discovery.ts';
import { compileStored } from '../../src/policy/policy.ts';
import { plansOf } from '../../src/preview/preview.ts';
import { Snapshot } from '../../src/preview/snapshot.ts';
import { protectedNamespaces } from './operator.ts';
import { isActive, POLICY_KINDS, shownReason } from './oracle.ts';
import { addressOf } from './server.ts';
import { LATE_BY } from './timeline.ts';

/** A change reaches the operator through a watch, or takes hold as a freeze does, within this time. */
const KNOWN_WITHIN = 2500;

const nameOf = ({ kind, namespace = '', name }) => `${kind} ${namespace}/${name}`;

/** Holds `plan` and the operator to each other. A plan takes no time, and meets no fault. */
export class Plans {
  /** The latest plans: when each was made, and by when it deletes each object. */
  #made = [];

  constructor(server, clock, progress, figures) {
    Object.assign(this, { server, clock, progress, figures });
    async function exchange(request) {
      const { body, ...head } = server.answer(request, addressOf(request));
      return { ...head, body: JSON.stringify(body) ?? '' };
    }
    this.client = new Client({ exchange }, undefined, { now: () => clock.now });
    this.discovery = new Discovery(this.client);
  }

  /** After a step: what the operator must delete next, the plan deletes now. */
  async checkOwed() {
    const owed = this.progress.owedDeletes();
    const times = await this.predict();
    for (const { kind, metadata } of owed) {
      const name = nameOf({ kind, ...metadata });
      this.figures.add('planned, and owed');
      assert(times.get(name) <= this.clock.now, `the operator must delete ${name} now, and the plan does not`);
    }
  }

  /** As a DELETE leaves: the plan deletes that object now, or did until a change that the operator cannot know of yet. */
  async checkDelete({ kind, metadata }) {
    const [name, { now }] = [nameOf({ kind, ...metadata }), this.clock];
    // The garbage collector was quicker.
    if (!this.server.store.get({ kind, metadata })) return;
    await this.predict();
    const since = now - KNOWN_WITHIN - this.progress.listTime;
    const recent = this.#made.filter((_, index) => !(this.#made[index + 1]?.at < since));
    this.figures.add('planned, and sent');
    assert(
      recent.some(({ times }) => times.get(name) <= now + LATE_BY),
      `the operator deletes ${name} now, and the plan does not`,
    );
  }

  /** The first way in which the plan differs from what an operator at rest has done and reported, or undefined. */
  async differenceAtRest() {
    for (const { stored, policy, plan } of await this.plan()) {
      const reason = shownReason(stored);
      // A plan reads with the user's rights, and knows nothing of what the operator was refused or has seen come back.
      const isComparable =
        ['Active', 'Halted', 'Frozen', 'DryRun'].includes(reason) && !stored.status.keptBy?.Recreated;
      if (plan.problem || !isComparable) continue;
      this.figures.add('plans compared');
      // Status can lag behind a Namespace's contents, which the operator reads again only before it acts.
      // So too for the dependents of a team's objects.
      const isDependent = ({ metadata }) => metadata.ownerReferences && metadata.namespace === policy.tenant;
      const mayLag = policy.targetsNamespaces || (policy.tenant && this.server.store.all().some(isDependent));
      const difference = !mayLag && differenceFromStatus(plan, stored);
      if (difference) return `the plan of ${policyKey(stored.metadata)} ${difference}`;
      const isNow = ({ state, deleteAt }) => state === 'due' && Date.parse(deleteAt) <= this.clock.now;
      // A teardown that waits before its first DELETE is not recorded, so a plan takes it for one that is about to start.
      const isWaiting = policy.teardown && stored.status.due === 0 && stored.status.pending + stored.status.stuck > 0;
      const next = isActive(stored.spec) && reason !== 'Halted' && !isWaiting && [...plan.objects()].find(isNow);
      if (next) return `the plan of ${policyKey(stored.metadata)} deletes ${next.name} now, and the operator does not`;
    }
    return undefined;
  }

  async predict() {
    const times = new Map();
    for (const { policy, plan } of await this.plan()) {
      for (const object of isActive(policy.spec) ? plan.objects() : []) {
        const time = timeOf(object, policy);
        for (const one of [object, ...(object.teardown ?? []).flatMap(({ objects }) => objects)]) {
          if (time < (times.get(nameOf(one)) ?? Infinity)) times.set(nameOf(one), time);
        }
      }
    }
    this.#made.push({ at: this.clock.now, times });
    return times;
  }

  async plan() {
    const { client, discovery, clock } = this;
    const all = this.server.store.all().filter(({ kind }) => POLICY_KINDS.includes(kind));
    const valid = all
      .map((stored) => ({ stored, policy: compileStored(stored).policy }))
      .filter(({ policy }) => policy);
    const snapshot = new Snapshot(client, discovery, await discovery.read(), () => undefined).remember(all);
    const preview = { snapshot, protectedNamespaces, stored: all, leaders: [], readAt: clock.now };
    const plans = await plansOf(
      preview,
      valid.map(({ policy }) => policy),
      false,
    );
    return valid.map((one, index) => ({ ...one, plan: plans[index] }));
  }
}

function timeOf({ state, reason, dueAt, deleteAt }, { schedule }) {
  if (reason === 'Teardown') return -Infinity;
  // A plan names the next tick, though a request, or a sweep that is still running, may come first.
  return Date.parse(schedule && deleteAt && state === 'due' ? dueAt : deleteAt);
}

function differenceFromStatus({ counts, notes }, policy) {
  const [planned, reported] = [counts, policy.status].map(summed);
  if (!isDeepStrictEqual(planned, reported)) {
    return `has ${JSON.stringify(planned)}, and its status ${JSON.stringify(reported)}`;
  }
  const [halts, reason] = [notes.some((note) => note.includes('would halt')), shownReason(policy)];
  return reason === (halts ? 'Active' : 'Halted') && `${halts ? 'halts' : 'does not halt'}, and it is ${reason}`;
}

/** A plan sends no DELETE, so what was refused is due there. */
function summed({ waiting, kept, due, failed, pending, stuck }) {
  return { waiting, kept, due: due + failed, terminating: pending + stuck };
}
