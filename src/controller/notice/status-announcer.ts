import { conditionOf, troubleIn } from '../../api/cleanup-policy.ts';
import { namespaceOf, objectName, resourceName } from '../../api/kind.ts';
import type { Status } from '../../api/status.ts';
import { diagnose, withoutSearch } from '../../graph/blockers/diagnosis.ts';
import { rootsOf, type Explanation } from '../../graph/blockers/explanation.ts';
import type { Markable } from '../../graph/cascade/markable.ts';
import type { Entry, View } from '../../cache/view.ts';
import type { Generation } from '../generation.ts';
import { messageObject } from './message-object.ts';
import type { Lasting } from '../policy-context.ts';

/** Announces what a policy's status has come to show: each object that is stuck, and each reason not to be ready. */
export class StatusAnnouncer {
  #trouble: string | undefined;
  #stuck = new Set<string>();
  /** By name, those that an earlier process showed as stuck, and so told of. */
  #toldBefore: ReadonlySet<string>;

  constructor(
    status: Status | undefined,
    private readonly context: Lasting,
  ) {
    this.#trouble = troubleIn(status)?.reason;
    this.#toldBefore = new Set(status?.stuckObjects?.map((object) => objectName(object, object)));
  }

  note(status: Status | undefined, generation: Generation | undefined): void {
    const trouble = troubleIn(status);
    const isSyncing = conditionOf({ status }, 'Ready')?.reason === 'Syncing';
    if (!isSyncing && trouble?.reason !== this.#trouble) {
      this.#trouble = trouble?.reason;
      this.context.notifier.tellNotReady(trouble);
    }
    if (generation && this.context.notifier.wants('Stuck')) this.#noteStuck(generation);
  }

  #noteStuck(generation: Generation): void {
    const { isComplete } = generation.policyViews;
    const stuck = new Set(isComplete ? [] : this.#stuck);
    for (const { view, entry } of generation.blockers.stuck()) {
      const { summary } = entry;
      stuck.add(summary.uid);
      const isKnown = this.#stuck.has(summary.uid) || this.#toldBefore.has(objectName(view.scope.kind, summary));
      if (!isKnown) this.#tell(view, entry, generation);
    }
    this.#stuck = stuck;
    if (isComplete) this.#toldBefore = new Set();
  }

  #tell(view: View, entry: Entry, { blockers, context }: Generation): void {
    const { store, clock, notifier, tenant } = context;
    const { summary } = entry;
    const explanation = blockers.explanationOf(entry);
    const why = (explanation ? diagnose(explanation) : withoutSearch(summary)).message;
    const since = view.pendingSince(entry) ?? clock.now();
    const object = {
      ...messageObject(view.scope.kind, summary, since, why),
      blocker: explanation && blockerOf(explanation),
    };
    const owner = store.ownerOf(view, entry);
    const tell = () => notifier.tell('Stuck', owner, object, () => this.#stuck.has(summary.uid));
    if (!tenant) return tell();
    // Once forgotten, it is taken up again with the next status.
    const forget = () => void this.#stuck.delete(summary.uid);
    tenant.rights.confirmNews([view]).then((isAllowed) => (isAllowed ? tell() : forget()), forget);
  }
}

/** Its owner may read only their own namespace. */
function blockerOf(stuck: Explanation): Markable | undefined {
  const home = namespaceOf(stuck.kind, stuck.summary);
  const roots = [...rootsOf(stuck)].map(({ explanation }) => explanation);
  const root = roots.find((one) => one !== stuck && one.summary.namespace === home);
  return root && { resource: resourceName(root.kind), namespace: home, name: root.summary.name };
}
