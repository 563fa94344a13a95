import { namespace, teamPolicy } from '../support/fixtures.ts';
import { CONTENT_KINDS, isTerminating } from './oracle.ts';
import { accountOf } from './rights.ts';
import { replacing } from './store.ts';

/** The steps of histories with teams' own policies, and with Roles. */
export const TEAM_STEPS = {
  /** A team applies a policy. */
  enforce(simulation, { namespace: ns = 'pr-1', name = 'first', spec }) {
    const { store } = simulation;
    const home = store.namespace(ns) ?? store.create(namespace(ns, { labels: { env: 'test' } }));
    const old = store.get(teamPolicy(ns, name));
    if (!old) return void (isTerminating(home) || store.create(teamPolicy(ns, name, spec)));
    if (JSON.stringify(old.spec.targets) !== JSON.stringify(spec.targets)) simulation.mayUndercount = true;
    store.patch(old, { spec: replacing(old.spec, spec) });
  },

  /** A team edits one of its policies, or else deletes it. */
  revise({ store }, { pick, spec }) {
    const policies = store.snapshot('NamespacedCleanupPolicy');
    const old = policies[pick % policies.length];
    if (old && spec) store.patch(old, { spec });
    else if (old) store.delete(old);
  },

  /** A team's account loses rights. Without `kinds` or `verbs` it loses all, and without `lasts` for good. */
  revoke(simulation, { namespace: ns = 'pr-1', kinds, verbs, lasts }) {
    simulation.withhold({ as: accountOf(ns), namespace: ns, kinds, verbs, lasts });
    if (lasts === undefined) simulation.mayUndercount = true;
  },

  /** The operator is left with a Role in each namespace. With `namespace`, that one goes too. */
  confine(simulation, { namespace: ns, lasts }) {
    const gap = { namespace: ns, kinds: CONTENT_KINDS, lasts };
    // From the start and for good, that is how it was installed.
    if (lasts === undefined) return void simulation.server.rights.withhold(gap);
    simulation.withhold(gap);
    // A policy that turns to its Roles forgets what it had deleted and not yet seen go.
    if (simulation.clock.now > simulation.clock.start) simulation.mayUndercount = true;
  },
};
