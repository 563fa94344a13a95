import { readdirSync, readFileSync } from 'node:fs';
import { expect } from 'chai';
import { load } from 'js-yaml';
import { chartObjects, kustomizedObjects } from '../support/install/manifests.ts';
import { kubesweep, program, root } from '../support/kubesweep.ts';
import { buildAt } from '../support/upgrade/build.ts';
import { keysOf, lost } from '../support/upgrade/facts.ts';
import { recorded, RELEASED, releasedManifests, releasedVersion } from '../support/upgrade/released.ts';
import { storedBy, storedVersions } from '../support/upgrade/released.ts';
import { fieldsOf, tightenings } from '../support/upgrade/schema.ts';

/** The operator writes these only at moments, or under roles, that the recording does not have. */
const PASSING = ['teardowns', 'approval', 'withdrawnNotices', 'noticePauses', 'useWatches[].namespace'];

const read = (path) => readFileSync(path, 'utf8');
const schemaOf = (crd) => crd.spec.versions.find(({ name }) => name === 'v1').schema.openAPIV3Schema;

/** What other manifests refer to, and what the API server refuses to change. */
function namesIn({ kind, metadata, spec, roleRef, aggregationRule }) {
  const ports = spec?.ports ?? spec?.template?.spec.containers.flatMap(({ ports }) => ports) ?? [];
  const names = [
    'exists',
    ...(roleRef ? [`binds ${roleRef.kind}/${roleRef.name}`] : []),
    ...(kind === 'Deployment' ? [`selects ${JSON.stringify(spec.selector)}`] : []),
    ...(aggregationRule?.clusterRoleSelectors ?? []).map((selector) => `aggregates ${JSON.stringify(selector)}`),
    ...(spec?.template?.spec.containers ?? []).map(({ name }) => `has the container ${name}`),
    ...ports.map(({ name, port, containerPort }) => `has the port ${name} at ${port ?? containerPort}`),
  ];
  return names.map((name) => `${kind} ${metadata.namespace ?? ''}/${metadata.name} ${name}`);
}

function namesInCrd({ spec: { group, scope, names, versions } }) {
  const ofVersion = ({ name, served, subresources = {}, additionalPrinterColumns }) =>
    [{ served }, ...Object.keys(subresources), ...additionalPrinterColumns].map(
      (part) => `${name} ${JSON.stringify(part)}`,
    );
  return [group, scope, ...Object.values(names).flat(), ...versions.flatMap(ofVersion)];
}

describe('what the last release offered', () => {
  const build = buildAt(program);
  const releasedCrd = (file) => load(read(`${RELEASED}/chart/crds/${file}`));

  it('is recorded with every field of spec and status in use', () => {
    const used = storedBy(releasedVersion()).flatMap((one) => keysOf(one, '').map((fact) => fact.split(/[: ]/)[0]));
    const { spec, status } = schemaOf(releasedCrd('cleanuppolicies.kubesweep.io.yaml')).properties;
    const lasting = fieldsOf(status, '.status').filter(
      (field) => !PASSING.some((name) => field.startsWith(`.status.${name}`)),
    );
    expect(lost([...fieldsOf(spec, '.spec'), ...lasting], used)).to.eql([]);
  });

  for (const file of readdirSync(`${RELEASED}/chart/crds`)) {
    const [released, current] = [releasedCrd(file), load(read(`${root}crds/${file}`))];
    const { kind } = released.spec.names;

    it(`keeps every field of a ${kind}, and no schema of one is tighter`, () => {
      expect([...tightenings(schemaOf(released), schemaOf(current), kind)]).to.eql([]);
    });

    it(`keeps the names, subresources and printer columns of a ${kind}`, () => {
      expect(lost(namesInCrd(released), namesInCrd(current))).to.eql([]);
    });
  }

  it('still validates the policies that were valid in any release, as kubectl get prints them', async () => {
    for (const version of storedVersions()) {
      const items = storedBy(version).filter(
        ({ status }) => status && !status.conditions.some(({ type }) => type === 'Stalled'),
      );
      const input = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
      const { code, stderr } = await kubesweep(['validate', '-f', '-'], { input });
      expect(code, `${version}: ${stderr}`).to.equal(0);
    }
  });

  it('keeps every command and flag, hidden ones too, with its choices and default', async () => {
    expect(lost(recorded('flags'), await build.flags())).to.eql([]);
  });

  it('keeps every reason, those that only a fault brings out too', () => {
    expect(lost(recorded('reasons'), build.knows(recorded('reasons')))).to.eql([]);
  });

  it('keeps every alert', () => {
    const alerts = load(read(`${root}config/monitoring/alerts.yaml`)).groups.flatMap(({ rules }) => rules);
    expect(
      lost(
        recorded('alerts'),
        alerts.map(({ alert }) => alert),
      ),
    ).to.eql([]);
  });

  it('keeps the names in the manifests, with kustomize and with Helm', async () => {
    const values = { serviceMonitor: { enabled: true } };
    const names = (objects) => Object.values(objects).flatMap(namesIn);
    expect(lost(names(await releasedManifests()), names(await kustomizedObjects()))).to.eql([]);
    expect(lost(names(await releasedManifests(values)), names(await chartObjects(values)))).to.eql([]);
  });

  it('keeps every value of the chart, and no schema of one is tighter', () => {
    const [was, is] = [`${RELEASED}/chart`, `${root}config/chart`].map((chart) =>
      JSON.parse(read(`${chart}/values.schema.json`)),
    );
    expect([...tightenings(was, is, 'values')]).to.eql([]);
  });
});

describe('the comparison of schemas', () => {
  const rules = (...all) => ({ 'x-kubernetes-validations': all.map((rule) => ({ rule })) });
  const withB = { properties: { a: {}, b: {} } };
  const cases = {
    'a lower maximum': [{ maxItems: 9 }, { maxItems: 8 }],
    'a new minimum': [{}, { minLength: 1 }],
    'a choice less': [{ enum: ['a', 'b'] }, { enum: ['a'] }],
    'an alternative less': [{ pattern: '^(a|b)$' }, { pattern: '^(a)$' }],
    'a required field': [withB, { ...withB, required: ['a'] }],
    'a field less': [withB, { properties: { a: {} } }],
    'no more null': [{ nullable: true }, {}],
    'a new rule': [{}, rules('self.a > 1')],
    'a narrower rule': [rules('self.a > 1 || self.a < 0'), rules('self.a > 1')],
    'a limit on an item': [{ items: {} }, { items: { maxLength: 1 } }],
  };
  for (const [change, [loose, tight]] of Object.entries(cases)) {
    it(`refuses ${change}, and allows the reverse`, () => {
      expect([...tightenings(loose, tight, 'x')]).to.have.length(1);
      expect([...tightenings(tight, loose, 'x')]).to.eql([]);
    });
  }

  it('allows a rule that binds only those who set a new field', () => {
    const ruled = { ...withB, ...rules('!has(self.b) || has(self.a)') };
    expect([...tightenings({ properties: { a: {} } }, ruled, 'x')]).to.eql([]);
    expect([...tightenings(withB, ruled, 'x')]).to.have.length(1);
  });
});
