import { readFileSync } from 'node:fs';
import { expect } from 'chai';
import { formatNotice, noticeKey, noticesOn } from '../../src/api/notice.ts';
import { forecast } from '../../src/decide/forecast.ts';
import { audienceOf, Issuer } from '../../src/policy/evaluate/issuer.ts';
import { Pauses } from '../../src/policy/evaluate/pauses.ts';
import { compileFreeze } from '../../src/policy/freeze.ts';
import { DAY, HOUR, SECOND } from '../../src/runtime/duration.ts';
import { storeWith, stored, T0, timeAt } from '../support/store.ts';

const V1 = JSON.parse(readFileSync(new URL('../fixtures/formats/notice-v1.json', import.meta.url), 'utf8'));
const [[KEY, TEXT]] = Object.entries(V1);
const SPEC = { ttl: '1d', maxTtl: '1w', notice: '12h' };
const issuer = (withdrawn) =>
  new Issuer('uid-policy', '2026-12-01T00:00:00Z', { channels: [] }, new Pauses(Date), withdrawn);
const writtenBy = (manager, key = KEY) => [
  { manager, fieldsV1: { 'f:metadata': { 'f:annotations': { [`f:${key}`]: {} } } } },
];
const altered = (change) => ({ [KEY]: JSON.stringify({ ...JSON.parse(TEXT), ...change }) });

function judge(annotations, spec, own = issuer(), managedFields = undefined) {
  const store = storeWith({ ...SPEC, ...spec }, { issuer: own });
  const object = stored('w', { annotations, managedFields });
  store.observe(object);
  return {
    ...store,
    entry: store.entryOf(object),
    at(offset) {
      store.advanceTo(offset);
      return store.view.noticeOf(store.entryOf(object)) ?? store.stateOf(object);
    },
  };
}

describe('a notice', () => {
  it('of version 1 counts, and is what is written today', () => {
    const { at } = judge(V1);
    expect([at(13 * HOUR), at(DAY - 1), at(DAY)]).to.eql(['given', 'given', 'due']);
    expect(formatNotice(noticesOn(stored('w', { annotations: V1 }))[KEY])).to.equal(TEXT);
  });

  it('is owed from its length before the deadline, and for ever after', () => {
    const { at, view } = judge({});
    expect([at(12 * HOUR - 1), at(12 * HOUR), view.count(['overdue'])]).to.eql(['waiting', 'owed', 0]);
    expect([at(100 * DAY), view.count(['overdue'])]).to.eql(['owed', 1]);
  });

  it('that came late puts the deletion off', () => {
    const { at, store, view } = judge(altered({ placedAt: timeAt(3 * DAY), deleteAt: timeAt(3.5 * DAY) }));
    expect([at(3.5 * DAY - 1), store.nextDeadline(view) - T0, at(3.5 * DAY)]).to.eql(['given', 3.5 * DAY, 'due']);
  });

  it('never cuts the ttl short', () => {
    const early = altered({ placedAt: timeAt(-DAY), deleteAt: timeAt(-12 * HOUR), expiresAt: timeAt(9 * DAY) });
    for (const annotations of [early, altered({ placedAt: timeAt(-DAY) })]) {
      expect(judge(annotations).at(DAY - 1)).not.to.equal('due');
    }
  });

  it('is void if it is for something else, cannot be read, or is no longer true', () => {
    for (const [why, ...input] of [
      ['a copy', altered({ uid: 'uid-other' })],
      ['an earlier policy', altered({ policyUid: 'uid-earlier' })],
      ['a break', altered({ noticesSince: '2026-11-01T00:00:00Z' })],
      ['a later format', altered({ version: 2 })],
      ['no time', altered({ placedAt: 'noon' })],
      ...['', 'null', '[]', TEXT.slice(0, -9)].map((text) => [text, { [KEY]: text }]),
      ['an extension', { ...V1, 'kubesweep.io/not-before': timeAt(DAY + SECOND) }],
      ['a longer notice', V1, { notice: '13h' }],
      ['a new schedule', V1, { schedule: '0 3 * * *' }],
      ['a withdrawal', V1, {}, issuer([{ uid: 'uid-w', placedAt: timeAt(12 * HOUR) }])],
      ['the withdrawal of a later one', V1, {}, issuer([{ uid: 'uid-w', placedAt: timeAt(13 * HOUR) }])],
      ['a withdrawal that status had no room for', V1, {}, issuer([{ placedAt: timeAt(12 * HOUR) }])],
      ['written back', V1, {}, issuer(), writtenBy('kubectl-rollout')],
      ['written back beside another of ours', V1, {}, issuer(), writtenBy('kubesweep', 'kubesweep.io/not-before')],
    ]) {
      expect(judge(...input).at(5 * DAY), why).to.equal('owed');
    }
  });

  it('counts if the operator wrote it, whoever else has applied the same text', () => {
    const managers = [...writtenBy('kubectl'), ...writtenBy('kubesweep')];
    expect(judge(V1, {}, issuer([{ uid: 'uid-other', placedAt: timeAt(DAY) }]), managers).at(DAY)).to.equal('due');
  });

  it('holds its object until the tick that it names', () => {
    const { at } = judge(altered({ deleteAt: timeAt(365 * DAY) }), { schedule: '0 0 1 1 *' });
    expect([at(2 * DAY), at(365 * DAY - 1), at(365 * DAY)]).to.eql(['given', 'given', 'due']);
  });

  it('stays withdrawn across a restart, however many are', () => {
    const notices = Array.from({ length: 150 }, (_, index) => ({
      ...noticesOn(stored('w', { annotations: V1 }))[KEY],
      ...{ uid: `uid-${index}`, placedAt: T0 + index * SECOND },
    }));
    const before = issuer();
    for (const notice of notices) before.withdraw(notice, T0 + DAY);
    const { withdrawnNotices } = before.status;
    expect(withdrawnNotices).to.have.length(100);
    const after = issuer(withdrawnNotices);
    expect(notices.filter((notice) => !after.hasWithdrawn(notice))).to.eql([]);
    expect(after.hasWithdrawn({ ...notices[149], uid: 'uid-other' })).to.equal(false);
    expect(after.status).to.eql(before.status);
  });

  describe('under an edit of who is told', () => {
    const chat = { notify: [{ channel: 'chat' }] };
    const afterwards = { notify: [{ channel: 'chat', events: ['Deleted'] }] };
    const both = { notify: [{ channel: 'audit' }, { channel: 'chat' }] };
    for (const [what, stands, older, newer] of [
      ['a first channel', false, {}, chat],
      ['a second channel', false, chat, both],
      ['the event Notice', false, afterwards, chat],
      ['an owner', false, chat, { ...chat, owner: 'label:team' }],
      ['a channel less', true, both, chat],
      ['a channel for other events', true, {}, afterwards],
      ['an owner and no channel', true, {}, { owner: 'label:team' }],
    ]) {
      it(`${stands ? 'stands' : 'starts afresh'} with ${what}`, () => {
        expect(Object.assign(issuer(), { audience: audienceOf(older) }).hasTold(newer)).to.equal(stands);
      });
    }
  });

  it("has a key that Kubernetes takes, however long the policy's name", () => {
    const names = ['a'.repeat(63), ...['a', 'b'].map((end) => 'a.'.repeat(126) + end)];
    const keys = names.map((name) => noticeKey({ name }));
    for (const key of keys) expect(key).to.match(/^notice\.kubesweep\.io\/[a-z0-9][a-z0-9.-]{0,61}[a-z0-9]$/);
    expect(new Set(keys).size).to.equal(3);
    expect(noticeKey({ name: 'x'.repeat(64) })).to.equal(`notice.kubesweep.io/${'x'.repeat(46)}-b96a5acbb56db825`);
  });
});

describe('the forecast of a deletion', () => {
  const NIGHTLY = { schedule: '0 2 * * *', window: '3h' };
  const freeze = (from, until, namespaces) =>
    compileFreeze(
      'f',
      JSON.parse(
        JSON.stringify({ reason: 'r', from: timeAt(from * HOUR), until: until && timeAt(until * HOUR), namespaces }),
      ),
    ).freeze;

  /** In hours, for an object that expires at 24. */
  function goesAt(spec, now, { freezes = [], lastSweep, annotations } = {}) {
    const { view, entry } = judge(annotations, { notice: undefined, ...spec });
    const cascades = { namespacesTakenWith: () => [] };
    const circumstances = { freezes, cascades, now: T0 + now * HOUR, lastSweep: lastSweep && T0 + lastSweep * HOUR };
    return (forecast(view.scope, entry.summary, T0 + DAY, circumstances).deleteAt - T0) / HOUR;
  }

  for (const [what, hours, ...input] of [
    ['its deadline', 24, {}, 0],
    ['the next tick', 26, NIGHTLY, 0],
    ['the window that is open', 26, NIGHTLY, 27, { lastSweep: 26 }],
    ["tomorrow's window, once today's has closed", 50, NIGHTLY, 29, { lastSweep: 26 }],
    ["tomorrow's window, if no sweep started in today's", 50, NIGHTLY, 27],
    ['the end of a freeze', 30, {}, 0, { freezes: [freeze(20, 30)] }],
    ['the end of a run of freezes', 40, {}, 25, { freezes: [freeze(29, 40), freeze(20, 30)] }],
    [
      'its deadline, beside freezes elsewhere and later',
      24,
      {},
      0,
      { freezes: [freeze(0, 30, ['x']), freeze(25, 30)] },
    ],
    ['no time, under a freeze with no end', Infinity, NIGHTLY, 0, { freezes: [freeze(0)] }],
    ['the end of a freeze within the window', 28, NIGHTLY, 0, { freezes: [freeze(0, 28)] }],
    ['the window after a freeze that covers one', 50, NIGHTLY, 0, { freezes: [freeze(0, 29)] }],
    ['the end of a notice that is yet to be given', 42 + 1 / 3600, { notice: '12h' }, 30],
    ['the end of a notice that a freeze puts off', 32 + 1 / 3600, { notice: '12h' }, 0, { freezes: [freeze(10, 20)] }],
    [
      'its deadline, if a freeze came and went during its notice',
      24,
      { notice: '12h' },
      13,
      { freezes: [freeze(13, 20)], annotations: V1 },
    ],
  ]) {
    it(`gives ${what}`, () => expect(goesAt(...input)).to.equal(Math.round(hours * HOUR) / HOUR));
  }
});
