import { readdirSync, readFileSync } from 'node:fs';
import { load, loadAll } from 'js-yaml';
import { outputOf, tool } from '../install/manifests.ts';
import { root } from '../kubesweep.ts';

export const RELEASED = `${root}test/fixtures/released`;
const FORMATS = `${root}test/fixtures/formats`;

const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));

export const recorded = (name) => readJson(`${RELEASED}/${name}.json`);

export const releasedVersion = () => load(readFileSync(`${RELEASED}/chart/Chart.yaml`, 'utf8')).appVersion;

/** What users stored with a release must open in every later one, so each release keeps a file of its own. */
export const storedPath = (version) => `${FORMATS}/stored-${version}.json`;
export const storedBy = (version) => readJson(storedPath(version));
export const storedVersions = () => readdirSync(FORMATS).flatMap((file) => /^stored-(.*)\.json$/.exec(file)?.[1] ?? []);

/** What the released chart installs, its CRDs included. */
export async function releasedManifests(values = {}) {
  const flags = ['--namespace', 'kubesweep-system', '--include-crds', '--kube-version', '1.30.0', '--values', '-'];
  const input = JSON.stringify(values);
  const rendered = await tool('helm', ['template', 'kubesweep', `${RELEASED}/chart`, ...flags], { input });
  return loadAll(outputOf(rendered)).filter(Boolean);
}

export async function installReleased({ api }) {
  await api.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'kubesweep-system' } });
  for (const object of await releasedManifests()) await api.apply(object);
}
