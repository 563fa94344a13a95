import { expect } from 'chai';
import { releaseFrom } from '../../src/kube/release-record.ts';
import { asReleases } from '../../src/kube/releases.ts';
import { releaseRecord } from '../support/releases.ts';

const creationTimestamp = '2027-01-02T10:00:00Z';

function stored(options) {
  const { metadata, ...secret } = releaseRecord('dev', 'web', [], options);
  return { ...secret, metadata: { ...metadata, creationTimestamp, uid: metadata.name } };
}

describe("Helm's record", () => {
  const read = (options) => releaseFrom(stored(options), 'web');
  const named = (manifest) =>
    read({ manifest }).record.objects.map(
      ({ group, kind, namespace, name, stays }) => `${group}/${kind} ${namespace}/${name}${stays ? ' stays' : ''}`,
    );
  const settings = 'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\n';

  it('gives what expressions see, and none of its values', () => {
    const release = read({ labels: { team: 'shop' }, revision: 3, manifest: `${settings}data: {key: hunter2}` });
    expect(release).to.deep.include({
      chart: { name: 'shop', version: '1.2.3' },
      status: { status: 'deployed', revision: 3, lastDeployed: creationTimestamp },
    });
    expect(release.metadata).to.deep.include({ name: 'web', labels: { team: 'shop' } });
    expect(JSON.stringify(release)).not.to.include('hunter2');
  });

  it('can put its last deploy later than its creation', () => {
    const { status } = read({ info: { last_deployed: '2027-01-02T13:00:00.5+01:00' } });
    expect(Date.parse(status.lastDeployed)).to.be.closeTo(Date.parse('2027-01-02T12:00:00Z'), 1000);
  });

  for (const [form, manifest] of Object.entries({
    'comments and empty documents': `---\n# Source: a\n---\n\n--- # b\n${settings}---\n`,
    'Windows line ends': `---\n${settings}---\n`.replaceAll('\n', '\r\n'),
    JSON: '---\n# Source: a\n{"apiVersion": "v1",\n"kind": "ConfigMap", "metadata": {"name": "settings"}}',
    'an indented document': `---\n${settings.replace(/^/gm, '  ')}`,
    'a manifest inside its data': `data:\n  file: |\n    ---\n    kind: Secret\n    metadata: {name: no}\n${settings}`,
    'an alias of another field': 'data: {a: &name settings}\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: *name}',
    'a key that is given twice': `${settings}  labels: {a: b}\n  labels: {a: c}\n`,
    'an empty namespace': `${settings}  namespace:\n`,
    'a List': `apiVersion: v1\nkind: List\nitems:\n- ${settings.replaceAll('\n', '\n  ')}`,
  })) {
    it(`names its objects in spite of ${form}`, () => expect(named(manifest)).to.eql(['/ConfigMap dev/settings']));
  }

  it('knows what an uninstall leaves, and what lies elsewhere', () => {
    const manifests = [
      `${settings}  annotations: {helm.sh/resource-policy: anything}`,
      'apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: a.b.c}',
      'apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: 123, namespace: other}',
    ];
    expect(named(manifests.join('\n---\n'))).to.eql([
      '/ConfigMap dev/settings stays',
      'apiextensions.k8s.io/CustomResourceDefinition dev/a.b.c stays',
      'apps/Deployment other/123',
    ]);
  });

  it('says why it cannot be read, and quotes nothing', () => {
    const defects = [
      releaseFrom({ ...stored(), data: { release: btoa('hunter2') } }, 'web'),
      read({ manifest: 'kind: [hunter2' }),
      read({ manifest: 'password: hunter2' }),
      read({ config: 'x'.repeat(33 * 2 ** 20) }),
    ].map(({ record }) => record.defect.replace('its record sh.helm.release.v1.web.v1 ', ''));
    expect(defects).to.eql([
      'is damaged',
      'is damaged',
      'has a manifest with an object that lacks a kind or a name',
      'unpacks to more than 32 MiB',
    ]);
  });

  it('stands for its release while it is the newest', () => {
    const heard = [];
    const hear = (verb) => (release) => heard.push(`${verb} ${release.status.revision} ${release.status.status}`);
    const sink = asReleases({ put: hear('put'), remove: hear('remove') });
    sink.beginList();
    sink.put(stored({ revision: 10, status: 'failed' }));
    sink.put(stored({ revision: 9 }));
    sink.endList();
    sink.put(stored({ revision: 11, status: 'pending-upgrade' }));
    sink.remove(stored({ revision: 9 }));
    sink.put(stored({ revision: 11 }));
    sink.remove(stored({ revision: 10 }));
    sink.remove(stored({ revision: 11 }));
    expect(heard).to.eql([
      'put 10 failed',
      'remove 10 failed',
      'put 11 pending-upgrade',
      'put 11 deployed',
      'remove 11 deployed',
    ]);
  });
});
