import { readFileSync } from 'node:fs';
import { expect } from 'chai';
import { load } from 'js-yaml';
import { catalog, kubernetesVersion } from '../support/catalog.ts';
import { root } from '../support/kubesweep.ts';

describe('the catalog of programs', () => {
  it("has a patch release for each Kubernetes version in the workflow's matrix", () => {
    const { jobs } = load(readFileSync(`${root}.github/workflows/ci.yaml`, 'utf8'));
    const minors = jobs.test.strategy.matrix.include.map(({ kubernetes }) => kubernetes);
    expect(minors).to.include('1.30');
    for (const minor of minors) expect(kubernetesVersion({ KUBERNETES_VERSION: minor })).to.include(`${minor}.`);
  });

  it('takes a Kubernetes that conda-forge lacks from its makers', () => {
    const sources = catalog({ version: '1.35.9', os: 'linux', arch: 'amd64' });
    const names = ['kube-apiserver', 'kube-controller-manager', 'kubectl', 'kube-scheduler', 'kubelet', 'kube-proxy'];
    for (const name of names) {
      expect(sources[name].conda, name).to.equal(undefined);
      expect(sources[name].release.url).to.equal(`https://dl.k8s.io/release/v1.35.9/bin/linux/amd64/${name}`);
    }
  });
});
