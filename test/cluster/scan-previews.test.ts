import { expect } from 'chai';
import { application } from '../support/argocd.ts';
import { misdate } from '../support/faults/faults.ts';
import { configMap, crd, manifest, namespace, ownedBy } from '../support/fixtures.ts';
import { kubesweep } from '../support/kubesweep.ts';
import { startPlane } from '../support/plane.ts';
import { startProxy } from '../support/proxy.ts';
import { binding, roleWith } from '../support/rbac.ts';
import { installRelease } from '../support/releases.ts';

const DAY = 24 * 3600_000;
const ARGO_CD = 'argoproj.io/v1alpha1';
const RECIPES = ['preview-namespaces', 'stale-releases', 'stale-applications'];

describe('kubesweep scan, on the three kinds of preview', () => {
  let plane, proxy;
  after(() => {
    proxy?.stop();
    return plane?.stop();
  });
  before(async () => {
    plane = await startPlane({ crds: [crd(ARGO_CD, 'Application'), crd(ARGO_CD, 'ApplicationSet')] });
    const { api } = plane;
    const account = await plane.user('auditor');
    await api.createAll(['pr-1', 'dev', 'shop', 'argocd'].map((name) => namespace(name)));
    for (const ns of ['pr-1', 'dev', 'shop']) await installRelease(api, ns, 'web', [configMap(ns, 'settings')]);
    const set = await api.create(manifest(ARGO_CD, 'ApplicationSet', 'argocd', 'previews'));
    const finalizers = ['resources-finalizer.argocd.argoproj.io'];
    await api.createAll([
      application('pr-2', { finalizers }),
      application('pr-3', { finalizers, ownerReferences: [ownedBy(set)] }),
      application('shop', { finalizers }),
      binding(undefined, 'auditor', [{ kind: 'User', name: account.name }], roleWith(undefined, 'cluster-admin')),
    ]);
    proxy = await startProxy({ ...plane, account });
  });

  /** Time is the API server's, so a proxy can move it. */
  async function scanAfter(days) {
    const fault = proxy.inject({}, misdate(days * DAY));
    const { code, stdout, stderr } = await kubesweep(['scan', '-o', 'json'], { kubeconfig: proxy.kubeconfig });
    fault.lift();
    expect(code, stderr).to.equal(0);
    const { findings, staleApplications: generated, gaps } = JSON.parse(stdout);
    expect(gaps).to.eql([]);
    const previews = findings
      .filter(({ name }) => RECIPES.includes(name))
      .map(({ name, objects }) => [name, objects.map(({ namespace = '', name }) => `${namespace}/${name}`)]);
    return { previews: Object.fromEntries(previews), generated };
  }

  it('finds none that was deployed a day ago', async () => {
    expect(await scanAfter(1)).to.eql({ previews: {}, generated: [] });
  });

  it('finds the Namespace after two days', async () => {
    expect(await scanAfter(3)).to.eql({ previews: { 'preview-namespaces': ['/pr-1'] }, generated: [] });
  });

  it("finds the release and the Application after a week, and names an ApplicationSet's apart", async () => {
    const { previews, generated } = await scanAfter(8);
    expect(previews).to.eql({
      'preview-namespaces': ['/pr-1'],
      'stale-releases': ['dev/web'],
      'stale-applications': ['argocd/pr-2'],
    });
    expect(generated).to.have.length(1);
    expect(generated[0]).to.include({ name: 'pr-3', applicationSet: 'previews' });
  });
});
