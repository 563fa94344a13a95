import { expect } from 'chai';
import { ledgerOn } from '../../src/api/deploy-ledger.ts';
import { SCAN_FORMATS } from '../../src/cli/scan-output.ts';
import { protectNamespaces } from '../../src/policy/evaluate/scope.ts';
import { staleAmong } from '../../src/preview/generated.ts';
import { recipesFor } from '../../src/preview/scan/recipes.ts';
import { deployOf, withDeploys } from '../../src/policy/evaluate/deploys.ts';

const APPLICATION = { group: 'argoproj.io', kind: 'Application' };
const day = (number) => `2027-01-0${number}T00:00:00Z`;
const at = (number) => Date.parse(day(number));

describe('the last deploy', () => {
  const synced = (revision, number, source = { path: 'web' }) => ({ revision, source, deployedAt: day(number) });
  const attempt = (revision, operation = {}) => ({
    ...{ operation, startedAt: day(7) },
    syncResult: { revision, source: { path: 'web' } },
  });
  const selfHeal = { initiatedBy: { automated: true }, sync: { resources: [{ kind: 'Deployment' }] } };

  for (const [what, number, history, operationState] of [
    ['its creation, before any sync', 1, []],
    ['a new revision', 3, [synced('a', 2), synced('b', 3)]],
    ['new parameters', 3, [synced('a', 2), synced('a', 3, { path: 'web', helm: { values: 'tag: 2' } })]],
    ['a rollback', 4, [synced('a', 2), synced('b', 3), synced('a', 4)]],
    ['not the same revision again', 2, [synced('a', 2), synced('a', 3)], attempt('a')],
    ['a new revision that failed', 7, [synced('a', 2)], attempt('b')],
    ['not self-heal after that', 2, [synced('a', 2)], attempt('b', selfHeal)],
  ]) {
    it(`of an Application is ${what}`, () => {
      const application = { metadata: { name: 'web', creationTimestamp: day(1) }, status: { history, operationState } };
      expect(deployOf(APPLICATION, application)).to.eql({ at: at(number) });
    });
  }

  it("is named by scan, with its set, for a stale Application that the recipe's policy must keep", () => {
    const { policy } = recipesFor(undefined).find((recipe) => recipe.policy.name === 'stale-applications');
    const scope = { policy, kind: APPLICATION, protectedNamespaces: protectNamespaces('kubesweep-system', []) };
    const ownerReferences = [{ apiVersion: 'argoproj.io/v1alpha1', kind: 'ApplicationSet', name: 'previews' }];
    const generated = [];
    const { put } = staleAmong(scope, undefined, at(9), generated).begin();
    const old = { namespace: 'argocd', creationTimestamp: day(1), ownerReferences };
    put({ metadata: { ...old, name: 'pr-1' } });
    put({ metadata: { ...old, name: 'pr-2' }, status: { history: [synced('a', 5)] } });
    put({ metadata: { ...old, name: 'pr-3', ownerReferences: [] } });
    put({ metadata: { ...old, name: 'shop' } });
    const lines = [
      ...SCAN_FORMATS.table({ at: at(9), findings: [], terminating: [], held: [], gaps: [], generated }, ''),
    ];
    expect(generated).to.eql([{ namespace: 'argocd', name: 'pr-1', applicationSet: 'previews', lastDeploy: day(1) }]);
    expect(JSON.stringify(lines)).to.match(/argocd\/pr-1.*previews.*the way out is in Git/);
  });

  const ledger = { at: at(3), templates: { web: 'old' } };
  for (const [what, number, deploy] of [
    ['stays if the template is the same, whatever was written', 3, { at: at(5), template: { of: 'web', hash: 'old' } }],
    ['is when a new template was written', 5, { at: at(5), template: { of: 'web', hash: 'new' } }],
    ['is now if a template only lost a field', 9, { at: at(2), template: { of: 'web', hash: 'new' } }],
    ['is now if nothing tells', 9, { at: undefined, template: { of: 'other', hash: 'new' } }],
    ['does not move back', 3, { at: at(1) }],
  ]) {
    it(what, () => expect(withDeploys(ledger, [deploy], at(9)).at).to.equal(at(number)));
  }

  describe('in version 1 of its annotation', () => {
    const text = '{"at":"2027-01-03T00:00:00Z","uid":"one","templates":{"web":"old"},"version":1}';
    const fieldsV1 = { 'f:metadata': { 'f:annotations': { 'f:kubesweep.io/last-deploy': {} } } };
    const on = (uid, manager) => ({
      metadata: {
        uid,
        annotations: { 'kubesweep.io/last-deploy': text },
        managedFields: [{ manager, time: day(6), fieldsV1 }],
      },
    });

    it('is read', () => expect(ledgerOn(on('one', 'kubesweep'))).to.eql(ledger));
    it('means nothing on another object', () => expect(ledgerOn(on('two', 'kubesweep'))).to.equal(undefined));
    it('counts as a deploy if somebody wrote it back', () => {
      expect(ledgerOn(on('one', 'kubectl'))).to.eql({ at: at(6), templates: {} });
    });
  });
});
