import { expect } from 'chai';
import { idle, later, leave, playUses, provide, refuse, use } from '../simulation/use-scripts.ts';
import { kinds } from '../support/fixtures.ts';

/* An object that is made at 0 s is recorded as unused at about 62 s, so under this ttl it goes at about 262 s. */
const spec = { ttl: '200s' };
const play = (steps, more, parts) => playUses({ ...spec, ...more }, { steps, lingers: 400_000, ...parts });
const brief = use('Pod', 'a', { lasts: 1000 });
const change = (annotations) => ({ do: 'handle', pick: 0, change: { metadata: { annotations } } });
const restart = (downFor) => ({ do: 'restart', clean: false, downFor });
const suspend = (lasts) => ({ do: 'interrupt', name: 'first', spec: { suspend: true }, lasts });

describe('the time for which an object is unused, in a simulated cluster', () => {
  it('begins a minute after it was made, and costs one patch', async () => {
    const { goneAt, counts } = await play([]);
    expect(goneAt.a).to.be.within(260, 265);
    expect(counts).to.include({ 'clocks started': 1 }).and.not.have.property('clocks stopped');
  });

  it('needs no patch under a ttl of zero, and still spares the first minute', async () => {
    const steps = [later(100_000, provide('b')), later(59_000, use('Pod', 'b'))];
    const { goneAt, counts } = await play(steps, { ttl: '0s' });
    expect(goneAt).to.have.all.keys('a');
    expect(goneAt.a).to.be.within(60, 64);
    expect(counts).not.to.have.property('clocks started');
  });

  it('begins a minute after a long use ends', async () => {
    const { goneAt } = await play([later(500_000, leave)], {}, { objects: [provide('a'), use('Pod', 'a')] });
    expect(goneAt.a).to.be.within(760, 770);
  });

  it('begins again after a use, which costs one patch as it begins and one as it ends', async () => {
    const { goneAt, counts } = await play([later(200_000, brief)]);
    expect(goneAt.a).to.be.within(460, 470);
    expect(counts).to.include({ 'clocks started': 2, 'clocks stopped': 1 });
  });

  it('tells nobody of a reinstall', async () => {
    const objects = [provide('a'), use('StatefulSet', 'a')];
    const steps = [later(500_000, leave), later(100_000, use('StatefulSet', 'a'))];
    const { left, counts } = await play(steps, { notice: '50s' }, { objects });
    expect(left).to.eql(['a']);
    expect(counts).not.to.have.property('notices');
  });

  it('ends with the notice, which adds nothing to it', async () => {
    const { goneAt, counts } = await play([], { notice: '50s' });
    expect(goneAt.a).to.be.within(260, 266);
    expect(counts).to.include({ notices: 1 });
  });

  it('begins again after an edit, under a new notice', async () => {
    const { goneAt, counts } = await play([later(250_000, change({ note: 'edited' }))], { notice: '50s' });
    expect(goneAt.a).to.be.within(450, 455);
    expect(counts).to.include({ notices: 2, 'clocks started': 1 });
  });

  it('begins again after an edit that leaves no time in the object', async () => {
    const objects = [provide('a', { change: { metadata: { annotations: { note: 'old' } } } })];
    const steps = [later(250_000, change({ note: null })), later(5000, restart(0))];
    expect((await play(steps, {}, { objects })).goneAt.a).to.be.within(450, 456);
  });

  for (const [what, pause] of [
    ['an outage', restart],
    ['a suspension', suspend],
  ]) {
    it(`runs on through ${what} that is shorter than a quarter of the ttl`, async () => {
      const { goneAt, counts } = await play([later(100_000, pause(40_000)), later(40_000, idle)]);
      expect(goneAt.a).to.be.within(260, 265);
      expect(counts).to.include({ 'clocks started': 1 });
    });

    it(`is void after ${what} that is longer`, async () => {
      expect((await play([later(100_000, pause(55_000)), later(55_000, idle)])).goneAt.a).to.be.within(355, 362);
    });
  }

  it('is void after a long time in which a kind of user could not be read', async () => {
    const blind = [later(100_000, refuse('Ingress', 500, 70_000)), later(0, { do: 'expire', kind: 'Ingress' })];
    expect((await play([...blind, later(70_000, idle)])).goneAt.a).to.be.above(370);
  });

  it("is not another policy's of the same name", async () => {
    expect((await play([later(200_000, { do: 'remake', name: 'first' })])).goneAt.a).to.be.within(400, 406);
  });

  it('is not hastened by the annotation of another object', async () => {
    const objects = [provide('a'), provide('b', { isUnlabelled: true }), use('Pod', 'b')];
    const steps = [later(150_000, restart(3000)), later(0, leave), later(1000, { do: 'replay', pick: 0, copyTo: 1 })];
    expect((await play([...steps, later(3000, idle)], {}, { objects })).goneAt.b).to.be.above(350);
  });

  for (const [what, isUnlabelled, hiding] of [
    ['while no operator runs', false, [later(0, restart(3000))]],
    ['on an object that has no managedFields', true, []],
  ]) {
    it(`is not hastened by its own earlier annotation, written back ${what}`, async () => {
      const steps = [later(100_000, brief), later(80_000, idle), ...hiding, later(1000, { do: 'replay', pick: 0 })];
      const objects = [provide('a', { isUnlabelled })];
      const { goneAt, counts } = await play([...steps, later(3000, idle)], {}, { objects });
      expect(goneAt.a).to.be.above(365);
      expect(counts).to.include({ 'clocks started': 3 });
    });
  }

  it('spares a minute after a use that ended while no operator ran', async () => {
    const steps = [later(500_000, restart(3000)), later(1000, leave), later(3000, idle)];
    const { goneAt } = await play(steps, { ttl: '0s' }, { objects: [provide('a'), use('Pod', 'a')] });
    expect(goneAt.a).to.be.within(561, 566);
  });

  it('is taken off an object that no longer matches', async () => {
    const steps = [later(100_000, { do: 'handle', pick: 0, change: { metadata: { labels: { env: 'prod' } } } })];
    const { counts } = await play(steps, { selector: { matchLabels: { env: 'test' } } });
    expect(counts).to.include({ 'clocks started': 1, 'clocks stopped': 1 });
  });

  it('of a Namespace begins when it becomes empty', async () => {
    const parts = {
      objects: [use('Gadget', 'a', { lasts: 300_000 })],
      steps: [later(300_000, idle)],
      lingers: 400_000,
    };
    expect((await playUses(spec, parts, kinds.Namespace)).goneAt['pr-1']).to.be.within(560, 570);
  });

  it('is shown as void once a suspension has lasted too long', async () => {
    const { statuses } = await play([later(250_000, { do: 'edit', name: 'first', spec: { suspend: true } })]);
    expect(statuses.slice(-2).map(({ due }) => due)).to.eql([1, 0]);
  });

  it('spares a minute after a use in a suspension, under a notice from before that', async () => {
    const steps = [later(65_000, suspend(30_000)), later(15_000, brief)];
    const { goneAt } = await play(steps, { ttl: '0s', notice: '9s' });
    expect(goneAt.a).to.be.within(141, 160);
  });

  it('is not kept in a dry run', async () => {
    const { counts, statuses } = await play([], { dryRun: true });
    expect(counts).not.to.have.property('clocks started');
    expect(statuses.at(-1)).to.include({ waiting: 1, due: 0 });
  });
});
