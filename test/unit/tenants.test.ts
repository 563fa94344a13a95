import { expect } from 'chai';
import { InformerManager } from '../../src/cache/informer-manager.ts';
import { PolicyViews } from '../../src/cache/policy-views.ts';
import { PolicyQuota } from '../../src/controller/tenants/quota.ts';
import { protectNamespaces } from '../../src/policy/evaluate/scope.ts';
import { Client } from '../../src/kube/client.ts';
import { compilePolicy } from '../../src/policy/policy.ts';
import { TimeShare } from '../../src/runtime/time-share.ts';
import { stored, timeAt, WIDGET } from '../support/store.ts';
import { eventually } from '../support/wait.ts';

describe("the quota on a namespace's policies", () => {
  const at = (second, reason) => ({
    metadata: { uid: `${second} ${Math.random()}`, creationTimestamp: timeAt(second * 1000) },
    status: { conditions: [{ type: 'Ready', reason }] },
  });

  it('runs the oldest, in whatever order they are listed, and says whose place changed', () => {
    const quota = new PolicyQuota(2);
    expect([quota.set('c', at(3)), quota.set('b', at(2)), quota.set('a', at(1))]).to.eql([['c'], ['b'], ['c', 'a']]);
    expect(quota.set('d', at(4))).to.eql([]);
    expect(quota.set('a', undefined)).to.eql(['a', 'c']);
  });

  it('lets no policy of the same second displace one that runs, after a restart either', () => {
    const quota = new PolicyQuota(1);
    quota.set('a', at(1, 'TooManyPolicies'));
    quota.set('b', at(1, 'Active'));
    quota.set('c', at(1));
    expect(['a', 'b', 'c'].map((key) => quota.runs(key))).to.eql([false, true, false]);
  });

  it('takes a policy that was made again for a new one', () => {
    const quota = new PolicyQuota(1);
    quota.set('a', at(1));
    quota.set('b', at(2));
    expect(quota.set('a', at(3))).to.eql(['a', 'b']);
  });
});

describe("a team's informers", () => {
  /** Over a namespace of this many Widgets, of which they may hold three. */
  function reading(count) {
    const paths = [];
    async function exchange({ verb, path, signal, onHead }) {
      paths.push(path);
      const items = Array.from({ length: count }, (_, index) => stored(`w-${index}`));
      if (verb === 'list') return { status: 200, body: JSON.stringify({ metadata: { resourceVersion: '1' }, items }) };
      onHead({ status: 200 });
      return new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
    }
    const namespaces = () => ({ setViews() {}, stop() {} });
    const limits = { maxObjects: 3, share: new TimeShare(1), watchSeconds: 20 };
    const informers = new InformerManager(
      new Client({ exchange }),
      { pollNow() {} },
      { warn() {}, debug() {} },
      { limits, namespaces },
    );
    const { policy } = compilePolicy('ci/own', {
      targets: [{ apiVersion: WIDGET.apiVersion, kind: 'Widget' }],
      ttl: '1d',
    });
    const views = new PolicyViews(policy, protectNamespaces('kubesweep-system', []), informers.store);
    const kinds = [{ ...WIDGET, verbs: ['list', 'watch'] }];
    views.resolve({ kinds, preferred: kinds, unavailable: [] });
    informers.subscribe(views, views.views);
    return { informers, views, paths };
  }

  it('hold up to their limit, and read their own namespace alone', async () => {
    const { informers, views, paths } = reading(3);
    await eventually(() => expect(views.views[0].synced).to.equal(true)).finally(() => informers.stop());
    expect(views.counts.matched).to.equal(3);
    for (const path of paths) expect(path).to.include('/namespaces/ci/widgets?');
  });

  it('drop the kind that passes it, and say so', async () => {
    const { informers, views } = reading(4);
    await eventually(() => expect(views.problem.reason).to.equal('ListFailed')).finally(() => informers.stop());
    expect(views.problem.message).to.include('may match 3 objects');
    expect(informers.store.size).to.equal(0);
  });
});
