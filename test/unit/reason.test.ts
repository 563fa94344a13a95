import { expect } from 'chai';
import { whyItGoes } from '../../src/controller/notice/reason.ts';
import { compilePolicy } from '../../src/policy/policy.ts';

const JOB = { apiVersion: 'batch/v1', group: 'batch', kind: 'Job' };
const SECRET = { apiVersion: 'v1', group: '', kind: 'Secret' };
const APPLICATION = { apiVersion: 'argoproj.io/v1alpha1', group: 'argoproj.io', kind: 'Application' };

describe('the reason in a message', () => {
  for (const [kind, spec, words, cause = 'ttl'] of [
    [SECRET, { ttl: '1w' }, 'older than 7 days'],
    [SECRET, { ttl: '36h', keepInUse: true }, 'not used or changed for 1 day and 12 hours'],
    [SECRET, { ttl: '0s', keepInUse: true }, 'not in use'],
    [SECRET, { ttl: '1h', since: 'annotation:example.com/last-used' }, 'last used more than 1 hour ago'],
    [SECRET, { ttl: '1h', maxTtl: '2w' }, 'it has had the longest life that the policy allows, 14 days', 'maxTtl'],
    [SECRET, { ttl: '1h' }, 'its extension is over', 'kubesweep.io/not-before'],
    [JOB, { ttl: '90s', since: 'completion' }, 'finished more than 1 minute and 30 seconds ago'],
    [JOB, { ttl: '7d', since: 'condition:Failed=True' }, 'failed for 7 days'],
    [{ apiVersion: 'helm.sh/v1', group: 'helm.sh', kind: 'Release' }, { ttl: '3d' }, 'not deployed for 3 days'],
    [APPLICATION, { ttl: '2d', since: 'lastDeploy' }, 'not deployed for 2 days'],
    [APPLICATION, { ttl: '2d', since: 'field:status.operationState.finishedAt' }, 'not deployed for 2 days'],
    [
      APPLICATION,
      { ttl: '2d', since: 'field:status.health.lastTransitionTime' },
      'its last transition time was more than 2 days ago',
    ],
  ]) {
    it(`is "${words}" under ${JSON.stringify(spec)}`, () => {
      const targets = [{ apiVersion: kind.apiVersion, kind: kind.kind }];
      const { policy } = compilePolicy('one', { targets, namespaces: ['*'], ...spec });
      expect(whyItGoes({ policy, kind }, { cause })).to.equal(words);
    });
  }
});
