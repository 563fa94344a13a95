import { expect } from 'chai';
import { CRD } from '../../src/api/kind.ts';
import { stored, storeWith, T0, WIDGET } from '../support/store.ts';

describe('the instances of a CRD that is due', () => {
  const crd = stored('widgets.example.com', { namespace: undefined });

  function stage() {
    const made = storeWith({ ttl: '0s', namespaces: undefined, names: ['*'] }, { kind: CRD });
    const { store, view, collection } = made;
    const widgets = store.collection(WIDGET);
    view.searched = new Set([collection, widgets]);
    function list(...objects) {
      store.beginList(widgets);
      for (const object of objects) store.observe(widgets, object, T0);
      store.endList(widgets, T0);
    }
    return { ...made, list, follow: () => store.cascades.follow([view]) };
  }

  it('keep it while one with no mark lies in a protected namespace', () => {
    const { follow, observe, list, stateOf } = stage();
    follow();
    observe(crd);
    list(stored('a'), stored('b', { namespace: 'vault' }));
    expect(stateOf(crd)).to.equal('Protected');
    list(stored('a'));
    expect(stateOf(crd)).to.equal('due');
  });

  it('keep it until they are listed again, if they were last listed for another policy', () => {
    const { follow, observe, list, stateOf } = stage();
    list(stored('a'));
    follow();
    observe(crd);
    expect(stateOf(crd)).to.equal('Unreadable');
    list(stored('a'));
    expect(stateOf(crd)).to.equal('due');
  });
});
