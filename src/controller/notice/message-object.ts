import { resourceName, type Kind } from '../../api/kind.ts';
import { describeCause, type Timed } from '../../policy/evaluate/expiry.ts';
import { referenceTo, type ObjectSummary } from '../../policy/evaluate/summary.ts';
import type { MessageObject } from '../../notify/message.ts';
import type { Policy } from '../../policy/policy.ts';
import type { Instant } from '../../runtime/duration.ts';

export function messageObject(kind: Kind, summary: ObjectSummary, deleteAt: Instant, message: string): MessageObject {
  // Thousands can wait for a channel, and a spread would give each its own hidden class.
  return Object.assign(referenceTo(kind, summary), {
    uid: summary.uid,
    resource: resourceName(kind),
    deleteAt,
    message,
  });
}

/** `its ttl of 7d since completion ends`. */
export function whyItGoes({ spec }: Policy, { cause }: Timed, isPast: boolean): string {
  const verb = isPast ? 'ended' : 'ends';
  const unused = spec.keepInUse ? `nothing ${isPast ? 'used' : 'uses'} it, and ` : '';
  if (cause !== 'ttl' && cause !== 'maxTtl') return `${unused}the time set by ${describeCause(cause)} ${verb}`;
  return `${unused}its ${cause} of ${spec[cause] ?? ''}${spec.since ? ` since ${spec.since}` : ''} ${verb}`;
}
