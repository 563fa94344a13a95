import { expect } from 'chai';
import { manifest } from './fixtures.ts';
import { channelSecret } from './messages.ts';
import { eventually } from './wait.ts';

export const freeze = (name, spec) => manifest('kubesweep.io/v1', 'CleanupFreeze', undefined, name, { spec });

/** A channel in the operator's namespace. */
export const channel = (name, values) => channelSecret(values, { name, namespace: 'kubesweep-system' });

/** A policy's notice on an object, parsed. */
export function noticeOn({ metadata }, policy) {
  const text = metadata.annotations?.[`notice.kubesweep.io/${policy}`];
  return text && JSON.parse(text);
}

/** Waits until an object carries a notice that was written for it, and returns that. */
export function noticed({ api }, ref, policy) {
  return eventually(async () => {
    const object = await api.get(ref);
    expect(noticeOn(object, policy)?.uid, `the notice on ${ref.metadata.name}`).to.equal(object.metadata.uid);
    return noticeOn(object, policy);
  });
}

export function unnoticed({ api }, ref, policy) {
  return eventually(async () => expect(noticeOn(await api.get(ref), policy)).to.equal(undefined));
}

/** When the API server received a request of its audit log. */
export const receivedAt = ({ requestReceivedTimestamp }) => Date.parse(requestReceivedTimestamp);
