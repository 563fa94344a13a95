import assert from 'node:assert/strict';
import { configMap } from '../../support/fixtures.ts';
import { refuseDeletes, times } from '../../support/isolation.ts';
import { receivedAt } from '../../support/requests.ts';
import { eventually } from '../../support/wait.ts';
import { rounds, row } from '../row.ts';
import { quick, size } from '../size.ts';
import { sweepingPolicy } from '../stage.ts';

const REFUSED = quick ? 60 : 300;
/** Slow enough that the retries always have a queue. */
const PER_MINUTE = 1200;
const KEEP = 'kubesweep.io/keep';

/**
 * An object falls due by losing its keep mark. A deadline would add the lag of the operator's reading of the server's
 * clock. A DELETE's time is when the API server received it, by its audit log.
 */
export async function refusals(stage) {
  const cluster = await stage.hold(0);
  const { api } = cluster;
  const [sample] = await api.createAll(times(REFUSED, (index) => configMap('timed', `refused-${index}`)));
  const marked = await api.createAll(
    times(size.rounds, (round) => configMap('timed', `due-${round}`, { annotations: { [KEEP]: 'true' } })),
  );
  const admission = await refuseDeletes(api, sample);
  await api.create(sweepingPolicy('timed', { ttl: '0s', limits: { deletesPerMinute: PER_MINUTE } }));
  cluster.startOperator();
  await cluster.expectStatus('timed', { failed: REFUSED });

  const { ahead, wait } = await rounds(async (round) => {
    const { metadata } = await api.patch(marked[round], { metadata: { annotations: { [KEEP]: null } } });
    const since = Date.now();
    return eventually(() => {
      const deletes = stage.requestsSince(0).of('delete', 'configmaps');
      const own = deletes.find(({ objectRef }) => objectRef.name === metadata.name);
      assert(own, `${metadata.name} has had no DELETE`);
      const ahead = deletes.filter((event) => receivedAt(event) >= since && receivedAt(event) < receivedAt(own));
      return { ahead: ahead.length, wait: receivedAt(own) - since };
    });
  });

  await stage.clear();
  await admission.lift();
  const what = `One more object falls due among ${REFUSED} refused`;
  // One retry may have taken its turn before the watch showed the object.
  return [row(`${what}: retries before it`, ahead, '', { atMost: 1 }), row(`${what}: until its DELETE`, wait, 'ms')];
}
