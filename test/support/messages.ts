import { CHANNEL_LABEL } from '../../src/api/channel.ts';
import { MAX_OBJECTS } from '../../src/notify/message.ts';

/** A channel's Secret, from the plain values of its keys. */
export function channelSecret(values, metadata = {}) {
  const encoded = Object.entries(values).map(([key, value]) => [key, Buffer.from(value).toString('base64')]);
  return {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: 'team', labels: { [CHANNEL_LABEL]: 'true' }, ...metadata },
    data: Object.fromEntries(encoded),
  };
}

export const job = (name, more) => ({
  apiVersion: 'batch/v1',
  kind: 'Job',
  resource: 'jobs.batch',
  namespace: 'ci',
  name,
  uid: '0b5e7c1a-52d4-4f0e-9a57-3d1c8e6f2b90',
  deleteAt: Date.parse('2030-03-02T09:30:00Z'),
  message: 'older than 7 days',
  ...more,
});

export const preview = (name, more) =>
  job(name, { apiVersion: 'v1', kind: 'Namespace', resource: 'namespaces', namespace: undefined, ...more });

export const message = (more) => ({
  id: '5f1c9a7e3b2d4c68',
  time: Date.parse('2030-03-01T09:30:00Z'),
  policy: 'old-jobs',
  event: 'Notice',
  owner: 'payments',
  objects: [job('build-7')],
  ...more,
});

export const notReady = (text = 'cannot list jobs.batch') =>
  message({ event: 'NotReady', owner: undefined, objects: [], problem: { reason: 'Forbidden', message: text } });

/** As many objects as a message holds, with the longest names, and `letter` wherever any text can stand. */
export function largest(event, letter = 'x', more = {}) {
  const object = job('n'.repeat(253), {
    resource: `${'r'.repeat(63)}.${'g'.repeat(253)}`,
    namespace: 's'.repeat(63),
    message: letter.repeat(2000),
    extendUpTo: Date.parse('2030-04-01T00:00:00Z'),
    cascade: { kinds: { ['K'.repeat(200)]: 1 }, storageBytes: 2e12, held: { bytes: 1e12, keepFor: '7d' } },
    ...more,
  });
  const [objects, text] = [Array.from({ length: MAX_OBJECTS }, () => object), letter.repeat(256)];
  return message({ event, policy: 'p'.repeat(253), owner: text, cluster: text, contact: text, objects });
}
