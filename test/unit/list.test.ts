import { expect } from 'chai';
import { Client } from '../../src/kube/client.ts';
import { listIfSmall, visitAll } from '../../src/kube/list.ts';
import { WIDGET } from '../support/store.ts';

describe('a long list', () => {
  const widget = (name) => ({ metadata: { name, uid: name } });
  const added = (name) => ({ type: 'ADDED', object: widget(name) });
  const bookmark = (annotations) => ({ type: 'BOOKMARK', object: { metadata: { resourceVersion: '9', annotations } } });
  const end = bookmark({ 'k8s.io/initial-events-end': 'true' });

  /** Its pages are `first` and `second`. Its stream has these events, or else this status. */
  function serverWith(events, remainingItemCount = 100_000) {
    const watches = [];
    async function exchange({ verb, path, onLine }) {
      if (verb === 'watch') {
        watches.push(path);
        if (typeof events === 'number') return { status: events, body: '{}' };
        for (const event of events) onLine(JSON.stringify(event));
        return { status: 200, body: '' };
      }
      const more = path.includes('continue') ? undefined : { continue: 'next', remainingItemCount };
      const list = { metadata: { resourceVersion: '7', ...more }, items: [widget(more ? 'first' : 'second')] };
      return { status: 200, body: JSON.stringify(list) };
    }
    const client = new Client({ exchange });
    async function list() {
      const names = [];
      const version = await visitAll(client, WIDGET, {}, ({ metadata }) => names.push(metadata.name));
      return `${names} at ${version}`;
    }
    return { watches, list: () => list().catch(({ message }) => message) };
  }

  it('is streamed, no older than its first page, up to the bookmark that ends it', async () => {
    const { list, watches } = serverWith([added('a'), bookmark(), added('b'), end, added('later')]);
    expect(await list()).to.equal('a,b at 9');
    expect(watches[0]).to.include('resourceVersion=7&resourceVersionMatch=NotOlderThan');
  });

  it('is paged if the server refuses that, in its status or in the stream, or takes it for a plain watch', async () => {
    const change = { type: 'MODIFIED', object: widget('a') };
    for (const refusal of [403, 422, [{ type: 'ERROR', object: { code: 500 } }], [], [change]]) {
      expect(await serverWith(refusal).list()).to.equal('first,second at 7');
    }
  });

  it('fails if its stream ends early, and is paged the next time', async () => {
    const { list } = serverWith([added('a'), bookmark()]);
    expect([await list(), await list()]).to.eql(['the list ended before it was complete', 'first,second at 7']);
  });

  it('is one of over 5,000 objects', async () => {
    expect(await serverWith([added('a'), end], 5000).list()).to.equal('first,second at 7');
  });
});

describe('a reply to a list with no items', () => {
  const listOf = (kind) => {
    const body = JSON.stringify({ kind, metadata: { resourceVersion: '7' } });
    return listIfSmall(new Client({ exchange: async () => ({ status: 200, body }) }), WIDGET).catch(String);
  };

  it('is an empty list if it says that it is a list of that kind', async () => {
    expect(await listOf('WidgetList')).to.eql([]);
  });

  it('is otherwise a failure', async () => {
    for (const kind of ['Status', 'Widget', undefined]) expect(await listOf(kind)).to.match(/is not a list/);
  });
});
