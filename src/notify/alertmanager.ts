import { HOUR, MINUTE, type Instant } from '../runtime/duration.ts';
import { formatTime } from '../runtime/timestamp.ts';
import type { Message, MessageObject } from './message.ts';
import { wordingOf } from './wording.ts';

const PATH = '/api/v2/alerts';

/** An alert that ends within its route's `group_wait` reaches nobody. The minute is for the way there. */
const SHORTEST_LIFE = HOUR + MINUTE;

export function alertsUrl(base: URL): URL {
  const url = new URL(base);
  const path = url.pathname.replace(/\/+$/, '');
  url.pathname = path.endsWith(PATH) ? path : path + PATH;
  return url;
}

/** The part of a message that is about one namespace, as routes go by namespace. */
export interface Alert {
  readonly message: Message;
  readonly namespace: string | undefined;
  readonly startsAt: Instant;
  readonly endsAt: Instant;
}

/** On a retry, `now` can be long after the message's time. */
export function alertsIn(message: Message, now: Instant): Alert[] {
  const { time, event } = message;
  return [...byNamespace(message.objects)].map(([namespace, objects]) => {
    const deadlines = event === 'Notice' ? objects.map(({ deleteAt }) => deleteAt) : [];
    const endsAt = Math.max(Math.max(time, now) + SHORTEST_LIFE, ...deadlines);
    return { message: { ...message, objects }, namespace, startsAt: Math.min(time, now), endsAt };
  });
}

export function formatAlert({ message, namespace, startsAt, endsAt }: Alert) {
  const { id, policy, cluster, event, owner } = message;
  return {
    // Alerts with the same labels are one alert: `digest` lets a retry replace its own, and no other.
    labels: {
      alertname: `Kubesweep${event}`,
      policy,
      ...(cluster && { cluster }),
      event,
      owner,
      namespace,
      digest: id,
    },
    annotations: wordingOf(message),
    // Left out, it would be taken to equal `endsAt`.
    startsAt: formatTime(startsAt),
    endsAt: formatTime(endsAt),
  };
}

function byNamespace(objects: readonly MessageObject[]): Map<string | undefined, MessageObject[]> {
  if (objects.length === 0) return new Map([[undefined, []]]);
  const groups = new Map<string | undefined, MessageObject[]>();
  for (const object of objects) {
    const namespace = object.apiVersion === 'v1' && object.kind === 'Namespace' ? object.name : object.namespace;
    groups.set(namespace, [...(groups.get(namespace) ?? []), object]);
  }
  return groups;
}
