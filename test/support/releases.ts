import { gzipSync } from 'node:zlib';
import { dump } from 'js-yaml';
import { manifest } from './fixtures.ts';

export const RELEASE = { apiVersion: 'helm.sh/v1', kind: 'Release' };

/** The same object, as Helm installs it. */
export function memberOf(ns, release, { metadata, ...object }) {
  const own = { 'meta.helm.sh/release-name': release, 'meta.helm.sh/release-namespace': ns };
  return { ...object, metadata: { ...metadata, annotations: { ...metadata.annotations, ...own } } };
}

/** A record as Helm writes it. `more` is laid over what is packed into it. */
export function releaseRecord(ns, name, objects = [], { revision = 1, status = 'deployed', labels, ...more } = {}) {
  const documents = objects.map(({ apiVersion, kind, metadata: { name, namespace, annotations }, ...body }) =>
    dump(JSON.parse(JSON.stringify({ apiVersion, kind, metadata: { name, namespace, annotations }, ...body }))),
  );
  const release = {
    ...{ name, namespace: ns, version: revision, config: { password: 'hunter2' } },
    info: { status, last_deployed: '2020-01-01T00:00:00.123456789+01:00' },
    chart: { metadata: { name: 'shop', version: '1.2.3' } },
    manifest: documents.map((document) => `---\n# Source: shop/templates/all.yaml\n${document}`).join(''),
    ...more,
  };
  return {
    ...manifest('v1', 'Secret', ns, `sh.helm.release.v1.${name}.v${revision}`, {
      labels: { owner: 'helm', name, status, version: `${revision}`, ...labels },
    }),
    type: 'helm.sh/release.v1',
    data: { release: btoa(gzipSync(JSON.stringify(release)).toString('base64')) },
  };
}

/** Makes the members and the record of a release, without Helm. Gives them in that order. */
export async function installRelease(api, ns, name, objects, options) {
  const members = await api.createAll(objects.map((object) => memberOf(ns, name, object)));
  return [...members, await api.create(releaseRecord(ns, name, objects, options))];
}
