import { expect } from 'chai';
import { FiringAlerts } from '../../src/notify/firing-alerts.ts';
import { HOUR, MINUTE } from '../../src/runtime/duration.ts';
import { FakeClock } from '../simulation/clock.ts';
import { job, message } from '../support/messages.ts';

const { time } = message();
const about = (...names) => message({ objects: names.map((name) => job(name, { uid: name })) });

const withAlerts = (test) => async () => {
  const clock = new FakeClock(time);
  const restore = clock.install();
  const far = { is: 'taken', heard: [] };
  async function repeat(alerts) {
    const shown = ({ endsAt, message }) =>
      endsAt > clock.now ? message.objects.map(({ name }) => name).join() : 'end';
    if (far.is === 'taken') far.heard.push(...alerts.map(shown));
    return { is: far.is };
  }
  await test({ clock, far, alerts: new FiringAlerts(() => ({ repeat })) }).finally(restore);
};

describe('an alert', () => {
  it(
    'is sent again every minute, until its end',
    withAlerts(async ({ clock, far, alerts }) => {
      alerts.add({ ...about('a'), event: 'Deleted' });
      await clock.run(3 * HOUR);
      expect(far.heard).to.eql(Array(60).fill('a'));
    }),
  );

  it(
    'loses each object that is spared or announced again, and ends with the last, even after an outage',
    withAlerts(async ({ clock, far, alerts }) => {
      alerts.add(about('a', 'b'));
      alerts.retract('a');
      await clock.run(MINUTE / 2);
      far.is = 'failed';
      alerts.add(about('b'));
      await clock.run(5 * MINUTE);
      far.is = 'taken';
      await clock.run(2 * MINUTE);
      expect(far.heard).to.eql(['b', 'end', 'b', 'b']);
    }),
  );
});
