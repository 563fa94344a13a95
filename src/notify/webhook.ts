import { parsePolicyKey, policyKind } from '../api/cleanup-policy.ts';
import { objectPath } from '../kube/resource.ts';
import { formatTime } from '../runtime/timestamp.ts';
import { restoreCommand } from './commands.ts';
import type { Message, MessageObject } from './message.ts';

export const CLOUD_EVENT = 'application/cloudevents+json';

/** A CloudEvent 1.0 in the JSON format, with its attributes beside its data. */
export function cloudEvent({ id, time, policy, cluster, contact, event, owner, objects, problem }: Message) {
  const address = parsePolicyKey(policy);
  return {
    specversion: '1.0',
    id,
    source: objectPath(policyKind(address), address),
    type: `io.kubesweep.${event.toLowerCase()}`,
    time: formatTime(time),
    datacontenttype: 'application/json',
    data: {
      policy,
      ...(cluster && { cluster }),
      ...(contact && { contact }),
      owner,
      objects: objects.map(describe),
      ...(problem && { reason: problem.reason, message: problem.message }),
    },
  };
}

function describe(object: MessageObject) {
  const { apiVersion, kind, namespace, name, uid, deleteAt, message, cascade, restore } = object;
  return {
    apiVersion,
    kind,
    namespace,
    name,
    uid,
    deleteAt: formatTime(deleteAt),
    message,
    ...(cascade && { cascade }),
    ...(restore && { restore: restoreCommand(object, restore), restoreUntil: formatTime(restore.until) }),
  };
}
