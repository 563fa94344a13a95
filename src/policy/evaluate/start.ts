import { at, listAt, textAt } from '../../api/json.ts';
import { is, type Kind } from '../../api/kind.ts';
import { valueOf } from '../../api/labels.ts';
import type { KubeObject } from '../../api/object.ts';
import type { Since } from '../since.ts';
import type { Instant } from '../../runtime/duration.ts';
import { parseTime } from '../../runtime/timestamp.ts';
import { volumeOf } from '../../api/volume.ts';
import { asRelease } from '../../api/release.ts';

/** An unreadable start names the place and never the value, which is the object's own data. */
export type Start = Instant | 'not started' | { readonly unreadable: string };

/** The conditions that end a Job. */
export const JOB_ENDINGS = ['Complete', 'Failed'];

export function clockStart(since: Since, kind: Kind, object: KubeObject, createdAt: Instant): Start {
  switch (since.from) {
    case 'creation':
      return createdAt;
    case 'lastDeploy':
      // For any other kind, `redeployed` moves it on.
      return parseTime(asRelease(kind, object)?.status.lastDeployed) ?? createdAt;
    case 'completion':
      return completion(kind, object, createdAt);
    case 'annotation': {
      const text = valueOf(object.metadata.annotations, since.key);
      if (text === undefined) return createdAt;
      const time = parseTime(text.trim());
      if (time === undefined) return notATime(`the annotation ${since.key}`);
      return time > 0 ? Math.max(time, createdAt) : 'not started';
    }
    case 'condition':
      return transition(object, [since.type], since.status);
    case 'field':
      return read(at(object, ...since.path), since.path.join('.'));
  }
}

/** Under `reclaimVolumes`. A volume that does not retain is its provisioner's business already. */
export function afterRelease(start: Start, volume: KubeObject): Start {
  const { phase, reclaimPolicy } = volumeOf(volume);
  if (phase !== 'Released' || reclaimPolicy !== 'Retain' || start === 'not started') return 'not started';
  const released = read(at(volume, 'status', 'lastPhaseTransitionTime'), 'status.lastPhaseTransitionTime');
  return released === 'not started'
    ? { unreadable: 'it does not say since when it is Released' }
    : latest([start, released]);
}

function completion(kind: Kind, object: KubeObject, createdAt: Instant): Start {
  // A failed Job has no completionTime.
  if (is(kind, 'Job', 'batch')) return transition(object, JOB_ENDINGS, 'True');
  if (is(kind, 'Pod')) return podCompletion(object, createdAt);
  const completed = read(at(object, 'status', 'completionTime'), 'status.completionTime');
  return completed === 'not started' ? read(at(object, 'status', 'finishedAt'), 'status.finishedAt') : completed;
}

export function isPodTerminal(pod: KubeObject): boolean {
  return ['Succeeded', 'Failed'].includes(textAt(pod, 'status', 'phase') ?? '');
}

/** A Pod records no time of completion, and an evicted one may have no container statuses at all. */
function podCompletion(pod: KubeObject, createdAt: Instant): Start {
  if (!isPodTerminal(pod)) return 'not started';
  const status = at(pod, 'status');
  const exits = ['containerStatuses', 'initContainerStatuses', 'ephemeralContainerStatuses']
    .flatMap((list) => listAt(status, list))
    .map((container) => read(at(container, 'state', 'terminated', 'finishedAt'), "a container's finishedAt"));
  return latest([createdAt, ...exits, ...listAt(status, 'conditions').map(transitionTime)]);
}

function transition(object: KubeObject, types: readonly string[], status: string): Start {
  const reached = listAt(object, 'status', 'conditions').filter(
    (condition) => types.includes(textAt(condition, 'type') ?? '') && at(condition, 'status') === status,
  );
  return latest(reached.map(transitionTime));
}

function transitionTime(condition: unknown): Start {
  return read(at(condition, 'lastTransitionTime'), "a condition's lastTransitionTime");
}

function latest(starts: readonly Start[]): Start {
  const times = starts.filter((start) => typeof start === 'number');
  return starts.find((start) => typeof start === 'object') ?? (times.length > 0 ? Math.max(...times) : 'not started');
}

/** Go writes an unset time as null or as the year 1, and container runtimes as 1970. */
function read(value: unknown, place: string): Start {
  if (value === undefined || value === null || value === '') return 'not started';
  const time = parseTime(value);
  if (time === undefined) return notATime(place);
  return time > 0 ? time : 'not started';
}

function notATime(place: string): Start {
  return { unreadable: `${place} is not a time with a zone` };
}
