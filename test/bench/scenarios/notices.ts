import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { configMap, namespace } from '../../support/fixtures.ts';
import { times } from '../../support/isolation.ts';
import { channelSecret } from '../../support/messages.ts';
import { startReceiver } from '../../support/receiver.ts';
import { receivedAt } from '../../support/requests.ts';
import { eventually } from '../../support/wait.ts';
import { peakRss } from '../proc.ts';
import { figure, row } from '../row.ts';
import { quick } from '../size.ts';
import { sweepingPolicy, UNLIMITED } from '../stage.ts';

/** In seconds. Placing the notices at the default rate takes 100 at the full size, and the rest must come before any ends. */
const { OBJECTS, LEAD, NOTICE, REST } = quick
  ? { OBJECTS: 200, LEAD: 10, NOTICE: 20, REST: 3 }
  : { OBJECTS: 10_000, LEAD: 90, NOTICE: 180, REST: 30 };
const OWNERS = 20;
const NAMESPACE = 'owned';
const CHANNEL = 'team';
const TOLD = { notice: `${NOTICE}s`, owner: 'label:team', notify: [{ channel: CHANNEL }] };

const sleepUntil = (time) => sleep(Math.max(0, time - Date.now()));

/** A new cluster and operator, at rest over objects that all expire at `dueAt`, which is `ahead` seconds after `startAt`. */
async function prepare(stage, spec, ahead, others = []) {
  const cluster = await stage.replace({ controllerManagerFlags: UNLIMITED });
  await cluster.api.createAll([namespace(NAMESPACE), ...others]);
  const startAt = (Math.ceil(Date.now() / 1000) + LEAD) * 1000;
  const dueAt = startAt + ahead * 1000;
  const annotations = { 'kubesweep.io/expires': new Date(dueAt).toISOString() };
  await cluster.api.createAll(
    times(OBJECTS, (index) =>
      configMap(NAMESPACE, `object-${index}`, { annotations, labels: { team: `team-${index % OWNERS}` } }),
    ),
  );
  const policy = sweepingPolicy(NAMESPACE, { names: ['object-*'], trustMarks: ['kubesweep'], ...spec });
  await cluster.grant(policy);
  const operator = await stage.operate([policy]);
  assert(Date.now() < startAt, `the objects took more than ${LEAD} s to set up`);
  return { cluster, operator, startAt, dueAt };
}

async function peakWithoutNotices(stage) {
  const { cluster, operator, dueAt } = await prepare(stage, {}, 0);
  await sleepUntil(dueAt);
  await cluster.expectStatus(NAMESPACE, { deleted: OBJECTS });
  return peakRss(operator);
}

async function playWithNotices(stage, receiver) {
  const channel = channelSecret(
    { type: 'webhook', url: receiver.url },
    { namespace: 'kubesweep-system', name: CHANNEL },
  );
  const { cluster, operator, startAt, dueAt } = await prepare(stage, TOLD, NOTICE, [channel]);
  const messages = (event) => receiver.taken().filter(({ type }) => type === `io.kubesweep.${event}`);
  const objectsIn = (event) => new Set(messages(event).flatMap(({ data }) => data.objects.map(({ uid }) => uid))).size;

  await sleepUntil(startAt);
  await eventually(() => assert(messages('notice').length > 0, 'no message has come'));
  const untilFirst = (Date.now() - startAt) / 1000;

  await cluster.expectStatus(NAMESPACE, { noticed: OBJECTS });
  const restFrom = Date.now();
  const restUntil = restFrom + REST * 1000;
  assert(restUntil < dueAt, 'the notices took too long to place, so there is no rest to measure');
  await sleepUntil(dueAt);
  await cluster.expectStatus(NAMESPACE, { deleted: OBJECTS });
  const peak = peakRss(operator);
  // The last digests may wait for minutes. A clean stop sends them.
  await operator.stop();
  for (const event of ['notice', 'deleted']) assert.equal(objectsIn(event), OBJECTS, `objects in ${event} messages`);

  const patches = cluster.targetWrites(({ verb }) => verb === 'patch').map(receivedAt);
  return {
    notice: messages('notice').length,
    deleted: messages('deleted').length,
    untilFirst,
    peak,
    patches: patches.length,
    atRest: patches.filter((time) => time >= restFrom && time < dueAt).length,
  };
}

/** The same objects fall due together twice: under a plain policy, and under one that tells their owners first. */
export async function notices(stage) {
  const plainPeak = await peakWithoutNotices(stage);
  const receiver = await startReceiver();
  const told = await playWithNotices(stage, receiver).finally(receiver.down);

  const what = `${figure(OBJECTS)} objects of ${OWNERS} owners fall due`;
  return [
    row(`${what}: Notice messages`, [told.notice], '', { atMost: 100 }),
    row(`${what}: Deleted messages`, [told.deleted], '', { atMost: 100 }),
    row(`${what}: until the first message`, [told.untilFirst], 's', { atMost: 10 }),
    row(`${what}: peak RSS above a plain policy's`, [told.peak - plainPeak], 'MiB', { atMost: 20 }),
    row('Patches for each object that is given notice', [told.patches / OBJECTS], '', { atLeast: 1, atMost: 1 }),
    row('Patches at rest while those notices stand', [told.atRest], '', { atLeast: 0, atMost: 0 }),
  ];
}
