import { readFileSync } from 'node:fs';
import { expect } from 'chai';
import { load } from 'js-yaml';
import { root } from './kubesweep.ts';

export const COOKBOOK = `${root}examples`;

/** The API server sets creationTimestamp itself, so a recipe is given a shorter `ttl` or `notice`. Nothing else is changed. */
export function recipeNamed(name, shortened = {}) {
  const policy = load(readFileSync(`${COOKBOOK}/${name}.yaml`, 'utf8'));
  return { ...policy, spec: { ...policy.spec, ...shortened } };
}

export async function expectOutcome(cluster, name, { goes, stays, status, check }) {
  const settled = { 'Ready.reason': 'Active', deleted: goes.length, due: 0, pending: 0, ...status };
  const { keptBy = {} } = await cluster.expectStatus(name, settled);
  expect(keptBy).not.to.have.property('Unreadable');
  for (const object of goes) expect(await cluster.api.get(object), object.metadata.name).to.equal(undefined);
  for (const { metadata, ...type } of stays) {
    const found = await cluster.api.get({ ...type, metadata });
    expect(found?.metadata.uid, metadata.name).to.equal(metadata.uid);
    expect(found.metadata.deletionTimestamp, metadata.name).to.equal(metadata.deletionTimestamp);
  }
  await check?.();
}
