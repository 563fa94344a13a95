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

/** One alert for each namespace, as routes go by namespace. On a retry, `now` can be long after the message's time. */
export function alertsFor(message: Message, now: Instant) {
  const { id, time, policy, event, owner } = message;
  return [...byNamespace(message.objects)].map(([namespace, objects]) => {
    const deadlines = event === 'Notice' ? objects.map(({ deleteAt }) => deleteAt) : [];
    return {
      // Alerts with the same labels are one alert: `digest` lets a retry replace its own, and no other.
      labels: { alertname: `Kubesweep${event}`, policy, event, owner, namespace, digest: id },
      annotations: wordingOf({ ...message, objects }),
      // Left out, it would be taken to equal `endsAt`.
      startsAt: formatTime(Math.min(time, now)),
      endsAt: formatTime(Math.max(Math.max(time, now) + SHORTEST_LIFE, ...deadlines)),
    };
  });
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
