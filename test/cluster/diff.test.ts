import { readFileSync } from 'node:fs';
import { expect } from 'chai';
import { load } from 'js-yaml';
import { useCluster } from '../support/cluster.ts';
import { job, kinds, manifest, policy } from '../support/fixtures.ts';
import { times } from '../support/isolation.ts';
import { root } from '../support/kubesweep.ts';
import { requestsIn } from '../support/requests.ts';
import { scene } from '../support/scene.ts';
import { together } from '../support/together.ts';
import { eventually } from '../support/wait.ts';

const RBAC = 'rbac.authorization.k8s.io';
const labelled = (tier) => ({ labels: { tier } });
const tiers = (...values) => ({ selector: { matchExpressions: [{ key: 'tier', operator: 'In', values }] } });

describe('plan --diff', () => {
  const cluster = useCluster();
  const it = together(3);

  /** Objects of three tiers, and the policy that the cluster has over them, if any. */
  async function review(stored, options) {
    const { ns, add, apply } = await scene(cluster, options);
    await add({ a: labelled('a'), b: labelled('b'), c: labelled('c') });
    if (stored) await apply(stored);
    const file = (spec) =>
      JSON.stringify(policy(ns, { targets: [options?.kind ?? kinds.Widget], namespaces: [ns], ...spec }));
    const diff = (spec, ...flags) => cluster.kubesweep(['plan', '--diff', '-f', '-', ...flags], { input: file(spec) });
    async function json(spec) {
      const { summary, policies } = JSON.parse((await diff(spec, '-o', 'json')).stdout);
      return {
        summary,
        ...policies[0],
        moves: policies[0].objects.map(({ name, before, after }) => `${name} ${before} ${after}`),
      };
    }
    return { ns, add, diff, json };
  }

  it('shows only the objects whose fate changes, newly due first, under a summary', async () => {
    const { diff, json } = await review({ ttl: '0s', ...tiers('a', 'b') });
    const spec = { ttl: '0s', ...tiers('b', 'c') };
    expect(await json(spec)).to.deep.include({ change: 'changed', moves: ['c unmatched due', 'a due unmatched'] });
    const { code, stdout } = await diff(spec);
    expect([code, stdout.split('\n')[0]]).to.eql([0, '1 object newly due, 1 no longer due.']);
    expect(stdout)
      .to.match(/^unmatched +due +Widget +\S+ +c /m)
      .and.not.match(/ b /);
  });

  it('takes a policy that the cluster lacks for new, and fails past --max-due', async () => {
    const { diff, json } = await review();
    expect(await json({ ttl: '0s' })).to.deep.include({ change: 'new', summary: '3 objects newly due.' });
    const [within, past, dry] = await Promise.all([
      diff({ ttl: '0s' }, '--max-due', '3'),
      diff({ ttl: '0s' }, '--max-due', '2'),
      diff({ ttl: '0s', dryRun: true }, '--max-due', '0'),
    ]);
    expect([within.code, past.code, dry.code]).to.eql([0, 1, 0]);
    expect(past.stdout).to.include('3 objects newly due');
    expect(past.stderr).to.include('3 objects become due, and --max-due is 2');
  });

  it('says that nothing changes for the same spec', async () => {
    const { json } = await review({ ttl: '0s' });
    expect(await json({ ttl: '0s' })).to.deep.include({ change: 'unchanged', moves: [] });
  });

  it('names a shorter notice and a dropped archive, which move no object', async () => {
    const { diff, json } = await review({ ttl: '1w', notice: '1d', archive: { keepFor: '7d' }, owner: 'label:a' });
    const spec = { ttl: '1w', notice: '1h', owner: 'label:b' };
    const { fields, moves, summary } = await json(spec);
    expect([moves, summary]).to.eql([[], '0 objects newly due, 2 guards weakened.']);
    expect(fields.map(({ field, weakens }) => [field, Boolean(weakens)])).to.have.deep.members([
      ['notice', true],
      ['archive.keepFor', true],
      ['owner', false],
    ]);
    expect((await diff(spec)).stdout).to.include('notice: 1d → 1h');
  });

  it('counts what a lifted dry run lets go', async () => {
    const { diff, json } = await review({ ttl: '0s', dryRun: true });
    expect(await json({ ttl: '0s' })).to.deep.nested.include({ moves: [], 'counts.noLongerHeld': 3 });
    expect((await diff({ ttl: '0s' }, '--max-due', '2')).code).to.equal(1);
  });

  it('counts what expires under a notice as newly due, and a deadline that only moves as sooner', async () => {
    const { json } = await review({ ttl: '2w', notice: '1h' });
    expect((await json({ ttl: '0s', notice: '1h' })).counts).to.include({ newlyDue: 3, sooner: 0 });
    const sooner = await json({ ttl: '1w', notice: '1h' });
    expect(sooner).to.deep.nested.include({ moves: [], 'counts.sooner': 3 });
    expect(sooner.notes[0]).to.match(/due sooner is due at \d{4}-/);
  });

  it('shows what a dropped target no longer takes, and one object once under two spellings of its kind', async () => {
    const { ns, json } = await review({ ttl: '0s', since: 'creation', targets: [kinds.Widget, kinds.Job] });
    await cluster.api.create(job(ns, 'build'));
    expect((await json({ ttl: '0s', targets: [{ apiVersion: 'example.com/*', kind: 'widget' }] })).moves).to.eql([
      'build due unmatched',
    ]);
  });

  it('fits a comment at any size, with every weakened guard, and keeps a name from being markup', async () => {
    const kind = { apiVersion: `${RBAC}/v1`, kind: 'Role' };
    const { ns, add } = await review({ ttl: '1w', limits: { haltAbove: 5 } }, { kind });
    await add(Object.fromEntries(times(60, (index) => [`@team|<b>${index}${'*'.repeat(200)}`, {}])));
    const spec = { targets: [kind], namespaces: [ns], ttl: '0s' };
    const input = JSON.stringify([
      ...times(40, (index) => policy(`new-${index}`, spec)),
      policy(ns, { ...spec, ttl: '1w' }),
    ]);
    const { stdout } = await cluster.kubesweep(['plan', '--diff', '-f', '-', '-o', 'markdown'], { input });
    expect(Buffer.byteLength(stdout)).to.be.within(50_000, 61_000);
    expect(stdout).to.include('limits.haltAbove: 5 → none').and.include('does not fit in a comment');
    expect(stdout).to.include('@<!---->team\\|\\<b\\>').and.not.include('@team');
  });

  it('needs only the role of its docs, lists each kind once, and refuses to compare with policies that it cannot see', async () => {
    const { ns } = await review({ ttl: '1w' }, { kind: kinds.ConfigMap });
    await cluster.api.createAll([
      job(ns, 'build'),
      policy(`${ns}-jobs`, { targets: [kinds.Job], namespaces: [ns], ttl: '1w' }),
    ]);
    const { name, kubeconfig } = await cluster.user('reviewer');
    const input = JSON.stringify(
      policy(`${ns}-jobs`, { targets: [kinds.Job], namespaces: [ns], since: 'creation', ttl: '0s' }),
    );
    const diff = () => cluster.kubesweep(['plan', '--diff', '-f', '-'], { input, kubeconfig });
    expect(await diff()).to.include({ code: 1, stdout: '' });

    const blocks = [...readFileSync(`${root}docs/guides/pipelines.md`, 'utf8').matchAll(/```yaml\n(.*?)```/gs)].map(
      ([, text]) => load(text),
    );
    const role = blocks.find(({ kind }) => kind === 'ClusterRole');
    const grant = {
      subjects: [{ kind: 'User', name }],
      roleRef: { apiGroup: RBAC, kind: role.kind, name: role.metadata.name },
    };
    await cluster.api.createAll([
      role,
      { ...manifest(`${RBAC}/v1`, 'ClusterRoleBinding', undefined, 'reviewer'), ...grant },
    ]);
    await eventually(async () => expect((await diff()).stdout).to.match(/^1 object newly due/));
    await eventually(() =>
      expect(requestsIn(cluster.audit(({ user }) => user.username === name)).lists('jobs')).to.have.length(1),
    );
  });
});
