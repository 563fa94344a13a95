import type { Instant } from '../../runtime/duration.ts';
import { rootsOf, type Explanation, type Root } from './explanation.ts';

/**
 * When the grace period ends of the Pod that a root cause is at or beneath. Until then nothing else that holds the Pod
 * is late: the Job controller, for one, may keep its finalizer until the containers have stopped.
 */
export function graceEndAt({ explanation, through }: Root): Instant | undefined {
  const causes = [...through, explanation].flatMap((link) => link.causes);
  return causes.find((cause) => cause.is === 'grace')?.until;
}

/** When the last grace period ends, if Pods in their grace periods are all that the object waits for. */
export function graceEndOf(explanation: Explanation): Instant | undefined {
  let last: Instant | undefined;
  for (const root of rootsOf(explanation)) {
    const end = graceEndAt(root);
    if (end === undefined) return undefined;
    last = Math.max(last ?? end, end);
  }
  return last;
}
