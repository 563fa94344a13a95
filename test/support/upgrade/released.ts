import { readFileSync } from 'node:fs';
import { loadAll } from 'js-yaml';
import { outputOf, tool } from '../install/manifests.ts';
import { root } from '../kubesweep.ts';

export const RELEASED = `${root}test/fixtures/released`;

export const recorded = (name) => JSON.parse(readFileSync(`${RELEASED}/${name}.json`, 'utf8'));

/** What the released chart installs, its CRD included. */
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
