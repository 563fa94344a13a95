import { valueOf } from '../../api/labels.ts';
import type { KubeObject } from '../../api/object.ts';
import { PROPAGATIONS, type Propagation } from '../../api/schema.ts';
import type { Policy } from '../policy.ts';

const KYVERNO = 'cleanup.kyverno.io/propagation-policy';

/** What becomes of an object's dependents when this policy deletes it. */
export function propagationOf(policy: Policy, { metadata }: KubeObject): Propagation | { unreadable: string } {
  const written = policy.trusted.has('kyverno') ? valueOf(metadata.annotations, KYVERNO) : undefined;
  const asked = PROPAGATIONS.find((propagation) => propagation === written);
  if (written && !asked) {
    return { unreadable: `${KYVERNO} is ${JSON.stringify(written.slice(0, 64))}; write ${PROPAGATIONS.join(', or ')}` };
  }
  if (asked === 'Orphan' || metadata.finalizers?.includes('orphan')) return 'Orphan';
  // The server would take this finalizer off first, and the preconditions would then fail every time.
  if (metadata.finalizers?.includes('foregroundDeletion')) return 'Foreground';
  // No mark takes dependents that the policy spares.
  return policy.propagation === 'Orphan' ? 'Orphan' : (asked ?? policy.propagation);
}
