import { conditionOf, troubleIn } from '../../api/cleanup-policy.ts';
import { objectName } from '../../api/kind.ts';
import type { Status } from '../../api/status.ts';
import { diagnose } from '../../graph/blockers/diagnosis.ts';
import type { Store } from '../../cache/store.ts';
import { evaluationOf, type Entry, type View } from '../../cache/view.ts';
import type { Clock } from '../../runtime/clock.ts';
import type { Generation } from '../generation.ts';
import type { RightsReader } from '../tenants/rights-reader.ts';
import { messageObject } from './message-object.ts';
import type { Notifier } from './notifier.ts';

/** Announces what a policy's status has come to show: each object that is stuck, and each reason not to be ready. */
export class StatusAnnouncer {
  #trouble: string | undefined;
  #stuck = new Set<string>();
  /** By name, those that an earlier process showed as stuck, and so told of. */
  #toldBefore: ReadonlySet<string>;

  constructor(
    status: Status | undefined,
    private readonly notifier: Notifier,
    private readonly store: Store,
    private readonly clock: Clock,
    /** Present for a team's own policy. */
    private readonly rights?: RightsReader,
  ) {
    this.#trouble = troubleIn(status)?.reason;
    this.#toldBefore = new Set(status?.stuckObjects?.map((object) => objectName(object, object)));
  }

  note(status: Status | undefined, generation: Generation | undefined): void {
    const trouble = troubleIn(status);
    const isSyncing = conditionOf({ status }, 'Ready')?.reason === 'Syncing';
    if (!isSyncing && trouble?.reason !== this.#trouble) {
      this.#trouble = trouble?.reason;
      this.notifier.tellNotReady(trouble);
    }
    if (generation && this.notifier.wants('Stuck')) this.#noteStuck(generation);
  }

  #noteStuck(generation: Generation): void {
    const { counted, isComplete } = generation.policyViews;
    const stuck = new Set(isComplete ? [] : this.#stuck);
    for (const view of counted) {
      for (const entry of view.terminating) {
        const { summary } = entry;
        if (evaluationOf(entry, view)?.objectState?.state !== 'stuck') continue;
        stuck.add(summary.uid);
        const isKnown = this.#stuck.has(summary.uid) || this.#toldBefore.has(objectName(view.scope.kind, summary));
        if (!isKnown) this.#tell(view, entry, generation);
      }
    }
    this.#stuck = stuck;
    if (isComplete) this.#toldBefore = new Set();
  }

  #tell(view: View, entry: Entry, { blockers }: Generation): void {
    const { summary } = entry;
    const explanation = blockers.explanationOf(entry);
    const finalizers = summary.termination?.finalizers.join(', ');
    const unexplained = finalizers ? `it has the finalizers ${finalizers}` : 'it is still terminating';
    const why = explanation ? diagnose(explanation).message : unexplained;
    const object = messageObject(view.scope.kind, summary, view.pendingSince(entry) ?? this.clock.now(), why);
    const owner = this.store.ownerOf(view, entry);
    const tell = () => this.notifier.tell('Stuck', owner, object, () => this.#stuck.has(summary.uid));
    if (!this.rights) return tell();
    // Once forgotten, it is taken up again with the next status.
    const forget = () => void this.#stuck.delete(summary.uid);
    this.rights.confirmNews([view]).then((isAllowed) => (isAllowed ? tell() : forget()), forget);
  }
}
