import { LAST_DEPLOY } from '../../api/deploy-ledger.ts';
import { namespaceOf } from '../../api/kind.ts';
import { type Entry, evaluationOf, View } from '../../cache/view.ts';
import { deploysIn } from '../../policy/evaluate/redeployed.ts';
import { isOutOfBounds } from '../../policy/evaluate/scope.ts';
import type { PolicyContext } from '../policy-context.ts';
import { ClockRecorder } from './recorder.ts';

/** Writes each deploy on the object whose clock it moves, so that the clock never moves back. */
export class DeployRecorder extends ClockRecorder {
  readonly write = 'deploy';

  constructor(view: View, context: PolicyContext) {
    super(view, context, LAST_DEPLOY);
  }

  /** Nothing for what is on its way out, or is never deleted. */
  protected owed(entry: Entry): string | undefined {
    const { scope } = this.view;
    const { expiry, objectState } = evaluationOf(entry, this.view) ?? {};
    const isStaying = objectState?.state === 'waiting' || objectState?.state === 'kept';
    return isStaying && !isOutOfBounds(scope, namespaceOf(scope.kind, entry.summary) ?? '')
      ? deploysIn(expiry)?.owed
      : undefined;
  }
}
