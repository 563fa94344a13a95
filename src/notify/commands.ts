import { noticeKey } from '../api/notice.ts';
import { parsePolicyKey } from '../api/cleanup-policy.ts';
import type { Markable } from '../graph/cascade/markable.ts';
import { NOT_BEFORE } from '../policy/evaluate/marks.ts';
import { DAY, type Instant, MINUTE } from '../runtime/duration.ts';
import { formatTime } from '../runtime/timestamp.ts';
import type { MessageObject, Restore } from './message.ts';

/* The commands that a message gives. Its reader may have nothing but kubectl, and the role `admin` in one namespace. */

/** A name that a shell takes as it is, and that `literal` leaves alone. Those of RBAC objects can hold anything. */
const PLAIN_NAME = /^(?=.{1,253}$)[\w.:-]+(\b@[\w.:-]+)?$/;

export function argumentsFor({ resource, name, namespace }: Markable): string {
  return `${resource}/${PLAIN_NAME.test(name) ? name : 'NAME'}${namespace ? ` -n ${namespace}` : ''}`;
}

/** Gives an object another day, or as long as its cap allows. `markable` is the object to mark, as from `markableFor`. */
export function extensionCommand(markable: Markable, deleteAt: Instant, extendUpTo = Infinity): string {
  const until = Math.min(Math.ceil((deleteAt + DAY) / MINUTE) * MINUTE, extendUpTo);
  const annotate = `kubectl annotate ${argumentsFor(markable)} --overwrite ${NOT_BEFORE}=${formatTime(until)}`;
  return markable.isMissing
    ? `kubectl create configmap ${markable.name} -n ${markable.namespace ?? ''}; ${annotate}`
    : annotate;
}

/** Shows the notice on each object of this one's kind and namespace. */
export function noticesCommand(policy: string, { resource, namespace }: MessageObject): string {
  const key = noticeKey(parsePolicyKey(policy)).replaceAll('.', '\\.');
  const what = resource === 'releases.helm.sh' ? 'secrets -l owner=helm' : resource;
  const columns = `NAME:.metadata.name,NOTICE:.metadata.annotations.${key}`;
  return `kubectl get ${what}${namespace ? ` -n ${namespace}` : ''} -o 'custom-columns=${columns}'`;
}

export function restoreCommand(object: MessageObject, { flags }: Restore): string {
  return ['kubesweep restore', argumentsFor(object), ...flags].join(' ');
}
