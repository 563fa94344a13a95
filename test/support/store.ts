import { expect } from 'chai';
import { sumUp } from '../../src/cache/counts.ts';
import { Store } from '../../src/cache/store.ts';
import { evaluationOf, View } from '../../src/cache/view.ts';
import { dueAt } from '../../src/policy/evaluate/expiry.ts';
import { protectNamespaces } from '../../src/policy/evaluate/scope.ts';
import { compilePolicy } from '../../src/policy/policy.ts';

/** When every object of `stored` was created, unless it says otherwise. */
export const T0 = Date.UTC(2027, 0, 1);
export const timeAt = (offset) => new Date(T0 + offset).toISOString();

export const WIDGET = {
  group: 'example.com',
  apiVersion: 'example.com/v1',
  kind: 'Widget',
  plural: 'widgets',
  namespaced: true,
};

/** An object as the API server would give it. */
export function stored(name, { status, ...metadata } = {}) {
  const given = { namespace: 'ci', uid: `uid-${name}`, resourceVersion: '1', creationTimestamp: timeAt(0) };
  return { metadata: { name, ...given, ...metadata }, status };
}

export function viewFor(spec, { kind = WIDGET, byWildcard = false, name = 'test', issuer, enqueue } = {}) {
  const targets = [{ apiVersion: kind.apiVersion, kind: kind.kind }];
  const { policy, faults } = compilePolicy(name, { targets, namespaces: ['*'], ...spec });
  expect(faults).to.equal(undefined);
  const protectedNamespaces = protectNamespaces('kubesweep-system', ['vault']);
  return new View({ policy, kind, byWildcard, protectedNamespaces, issuer }, { synced: true }, undefined, enqueue);
}

/** A store with one policy over one kind, which knows the namespace `ci`, and a clock that the test moves. */
export function storeWith(spec, options) {
  const store = new Store();
  const view = viewFor(spec, options);
  const { kind } = view.scope;
  const collection = store.collection(kind);
  let now = T0;
  const setNamespace = (name, facts) => store.setNamespace(name, { name, keepMark: undefined, ...facts }, now);
  store.assign(collection, [view], now);
  setNamespace('ci');

  const entryOf = (object) => collection.find(object.metadata);
  const objectStateOf = (object) => entryOf(object) && evaluationOf(entryOf(object), view)?.objectState;
  return {
    ...{ store, view, collection, setNamespace, entryOf },
    observe: (...objects) => objects.forEach((object) => store.observe(collection, object, now)),
    forget: (object) => store.forget(collection, object.metadata, now),
    advanceTo: (offset) => store.advance((now = T0 + offset)),
    /** As when a DELETE is accepted. Returns the expectation. */
    ask(object) {
      const expectation = store.expectationFor(entryOf(object));
      store.asked(view, entryOf(object), expectation, now);
      return expectation;
    },
    /** The reason for which it is kept, or else its state. */
    stateOf: (object) => objectStateOf(object)?.reason ?? objectStateOf(object)?.state,
    /** From T0. */
    deadlineOf: (object) => dueAt(entryOf(object).summary, evaluationOf(entryOf(object), view).expiry) - T0,
    counts: () => sumUp([view.counters]),
  };
}
