import { expect } from 'chai';
import { load } from 'js-yaml';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { kinds, namespace, teamPolicy } from '../fixtures.ts';
import { roleBinding } from '../teams.ts';
import { eventually } from '../wait.ts';
import { workloads } from '../workloads.ts';
import { blocksUnder, commandsUnder } from './guide.ts';

const HOUR = 3600;
const OPERATOR = 'system:serviceaccount:kubesweep-system:kubesweep';
const TENANT = 'system:serviceaccount:shop:kubesweep-tenant';
const POLICIES = '/apis/kubesweep.io/v1/namespaces/shop/namespacedcleanuppolicies';
const MERGE = { 'content-type': 'application/merge-patch+json' };

/** Gives a suite with a clone the team of docs/guides/teams.md: the namespace `shop`, with an `admin`, an `edit` and a `view`. */
export function useShop(clone) {
  const people = {};
  before(async () => {
    await clone.plane.api.create(namespace('shop'));
    for (const role of ['admin', 'edit', 'view']) {
      people[role] = await clone.plane.user(role);
      await clone.plane.api.create(roleBinding('shop', role, people[role].name));
    }
  });

  async function codeFor({ token }, method, path, { body, headers } = {}) {
    const own = { ...headers, authorization: `Bearer ${token}` };
    return (await clone.plane.api.request(method, path, { body, headers: own })).status;
  }
  const trial = teamPolicy('shop', 'trial', { targets: [kinds.Job] });
  const codeForCreating = (person) => codeFor(person, 'POST', `${POLICIES}?dryRun=All`, { body: trial });
  async function codeForActingAs(user, more) {
    const operator = await clone.plane.serviceAccount('kubesweep-system', 'kubesweep');
    return codeFor(operator, 'GET', '/api', { headers: { 'impersonate-user': user, ...more } });
  }

  /** Waits until only the Pod of the latest settings runs, and gives its arguments. */
  async function argsOfOperator() {
    await clone.shell('kubectl -n kubesweep-system rollout status deployment/kubesweep');
    return eventually(() => {
      const alive = clone.kubelet.started.filter(({ exitCode, signalCode }) => exitCode === null && !signalCode);
      expect(alive.length).to.equal(1);
      return alive[0].spawnargs;
    });
  }

  /** Aggregation and the authorizer both lag behind a change of roles. */
  const expectCodes = (actingAsTenant, creating) =>
    eventually(async () => {
      const codes = [codeForActingAs(TENANT), codeForCreating(people.admin), codeForCreating(people.edit)];
      expect(await Promise.all(codes)).to.eql([actingAsTenant, creating, creating]);
    });

  return {
    /** After an uninstall there is no operator to ask about. */
    expectClosedToTeam: () => eventually(async () => expect(await codeForCreating(people.admin)).to.equal(403)),

    async expectOff() {
      expect((await argsOfOperator()).join(' ')).to.not.include('--tenant');
      await expectCodes(403, 403);
    },

    async expectOn(...flags) {
      expect(await argsOfOperator()).to.include.members(['--tenants', ...flags]);
      await expectCodes(200, 201);
    },

    /** The `admin` follows "Start" with their own credentials, and the expired Job of `shop` alone goes. */
    async expectServed() {
      const { plane, shell, names, path } = clone;
      const { endedJob } = workloads(plane);
      await Promise.all([
        endedJob('shop', 'old', 'Complete', 25 * HOUR),
        endedJob('shop', 'recent', 'Complete', 23 * HOUR),
        endedJob('default', 'old', 'Complete', 25 * HOUR),
      ]);
      const [file] = blocksUnder('guides/teams.md', 'Start', 'yaml');
      mkdirSync(join(path, 'shop'));
      writeFileSync(join(path, 'shop', 'finished-jobs.yaml'), file);
      const asAdmin = `cd shop; export HOME="$PWD" KUBECONFIG="${people.admin.kubeconfig}"`;
      const printed = await shell(`${asAdmin}\n${commandsUnder('guides/teams.md', 'Start')}`);
      expect(printed)
        .to.match(/\bold\b/)
        .and.match(/^finished-jobs /m);

      await eventually(async () => {
        const { status } = await plane.api.get(load(file));
        expect(status, JSON.stringify(status)).to.nested.include({ deleted: 1, waiting: 1, matched: 1 });
        expect(status.conditions.find(({ type }) => type === 'Ready')).to.include({ reason: 'Active' });
      });
      expect([await names(kinds.Job, 'shop'), await names(kinds.Job, 'default')]).to.eql([['recent'], ['old']]);
      const deletes = plane.audit(({ verb, objectRef }) => verb === 'delete' && objectRef.namespace === 'shop');
      expect(deletes.map(({ user, impersonatedUser }) => [user.username, impersonatedUser?.username])).to.eql([
        [OPERATOR, TENANT],
      ]);
    },

    async expectOneNameImpersonated() {
      expect(await codeForActingAs(TENANT)).to.equal(200);
      const others = ['system:serviceaccount:shop:default', `${TENANT}-2`, 'kubesweep-tenant', people.admin.name];
      for (const user of others) expect(await codeForActingAs(user), user).to.equal(403);
      for (const header of ['impersonate-group', 'impersonate-uid', 'impersonate-extra-scopes']) {
        expect(await codeForActingAs(TENANT, { [header]: 'other' }), header).to.equal(403);
      }
    },

    /** Needs the policy that `expectServed` leaves. */
    async expectRightsByRole() {
      const stored = `${POLICIES}/finished-jobs`;
      const patch = (person, path, body) => codeFor(person, 'PATCH', `${path}?dryRun=All`, { body, headers: MERGE });
      const codesOf = async (person) => ({
        list: await codeFor(person, 'GET', POLICIES),
        get: await codeFor(person, 'GET', stored),
        create: await codeForCreating(person),
        patch: await patch(person, stored, { spec: { suspend: true } }),
        delete: await codeFor(person, 'DELETE', `${stored}?dryRun=All`),
        status: await patch(person, `${stored}/status`, { status: { deleted: 9 } }),
        replaceStatus: await codeFor(person, 'PUT', `${stored}/status?dryRun=All`, { body: trial }),
        elsewhere: await codeFor(person, 'GET', POLICIES.replace('shop', 'default')),
      });
      const { view, admin, edit } = people;
      const none = await codesOf(view);
      expect([...new Set(Object.values(none))], JSON.stringify(none)).to.eql([403]);
      const allowed = { ...none, list: 200, get: 200, create: 201, patch: 200, delete: 200 };
      expect([await codesOf(admin), await codesOf(edit)]).to.eql([allowed, allowed]);
    },
  };
}
