import type { Entry, View } from '../../cache/view.ts';
import { dueAt, type Timed } from '../../policy/evaluate/expiry.ts';
import type { ObjectSummary } from '../../policy/evaluate/summary.ts';
import type { Fields } from '../../runtime/log.ts';
import { formatTime } from '../../runtime/timestamp.ts';
import { about } from '../worker.ts';
import type { Permit } from './preflight.ts';

/** One version of one due object, on its way out. */
export interface Deletion {
  readonly view: View;
  readonly entry: Entry;
  readonly summary: ObjectSummary;
  readonly expiry: Timed;
  readonly permit: Permit;
}

export function describeDeletion({ view, summary, expiry }: Deletion): Fields {
  const reason = `${expiry.cause} ran out at ${formatTime(dueAt(summary, expiry))}${view.scope.policy.spec.keepInUse ? ', and nothing uses it' : ''}`;
  return { ...about(view.scope.kind, summary), reason, propagation: expiry.propagation };
}
