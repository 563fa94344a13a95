import { expect } from 'chai';
import { Account } from '../../src/decide/account.ts';
import { sumUp } from '../../src/decide/counts.ts';
import { claimOf } from '../../src/decide/entry.ts';
import { Ledger } from '../../src/decide/ledger.ts';
import { protectNamespaces } from '../../src/decide/scope.ts';
import { dueAt } from '../../src/decide/verdict.ts';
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

export function accountFor(spec, { kind = WIDGET, byWildcard = false, name = 'test' } = {}) {
  const targets = [{ apiVersion: kind.apiVersion, kind: kind.kind }];
  const { policy, faults } = compilePolicy(name, { targets, namespaces: ['*'], ...spec });
  expect(faults).to.equal(undefined);
  return new Account({
    policy,
    kind,
    byWildcard,
    protectedNamespaces: protectNamespaces('kubesweep-system', ['vault']),
  });
}

/** A ledger with one policy over one kind, which knows the namespace `ci`, and a clock that the test moves. */
export function desk(spec, options) {
  const ledger = new Ledger();
  const account = accountFor(spec, options);
  const { kind } = account.scope;
  const book = ledger.book(kind);
  let now = T0;
  const setNamespace = (name, facts) => ledger.setNamespace(name, { name, keepMark: undefined, ...facts }, now);
  ledger.assign(book, [account], now);
  setNamespace('ci');

  const entryOf = (object) => book.find(object.metadata);
  const standingOf = (object) => entryOf(object) && claimOf(entryOf(object), account)?.standing;
  return {
    ...{ ledger, account, book, setNamespace, entryOf },
    observe: (...objects) => objects.forEach((object) => ledger.observe(book, object, now)),
    forget: (object) => ledger.forget(book, object.metadata, now),
    advanceTo: (offset) => ledger.advance((now = T0 + offset)),
    /** As when a DELETE is accepted. Returns the receipt. */
    ask(object) {
      const receipt = ledger.receiptFor(entryOf(object));
      ledger.asked(account, entryOf(object), receipt, now);
      return receipt;
    },
    /** The reason for which it is kept, or else its state. */
    stateOf: (object) => standingOf(object)?.reason ?? standingOf(object)?.state,
    /** From T0. */
    deadlineOf: (object) => dueAt(entryOf(object).subject, claimOf(entryOf(object), account).verdict) - T0,
    counts: () => sumUp([account.tally]),
  };
}
