/* What the tests and the benchmarks of isolation between policies both set up. */
import { expect } from 'chai';
import { configMap, manifest } from './fixtures.ts';
import { eventually } from './wait.ts';

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** A daily schedule whose last `tick` was a few minutes ago, so that no other comes while it is in use. */
export function justTicked() {
  const tick = new Date(Date.now() - 5 * 60_000);
  tick.setUTCSeconds(0, 0);
  return { schedule: `${tick.getUTCMinutes()} ${tick.getUTCHours()} * * *`, tick: tick.toISOString() };
}

/** Leaves a new policy's status as an operator would that stopped before `tick`. The next one to start then sweeps. */
export function missTick(api, policy, tick) {
  const status = { observedGeneration: 1, nextSweepTime: tick, conditions: [] };
  return api.patch(policy, { status }, { subresource: 'status' });
}

/** ConfigMaps of 1 MB. One character beyond Latin-1 makes V8 store the whole text at two bytes a character. */
export function largeConfigMaps(ns, prefix, count) {
  const data = { payload: `€${'x'.repeat(1_000_000)}` };
  return times(count, (index) => configMap(ns, `${prefix}-${index}`, { data }));
}

/** Has admission refuse the DELETE of every `refused-*` in the namespace of `sample`, which is one of them. */
export async function refuseDeletes(api, sample) {
  const name = sample.metadata.namespace;
  const admission = (kind, spec) => manifest('admissionregistration.k8s.io/v1', kind, undefined, name, { spec });
  const rules = await api.createAll([
    admission('ValidatingAdmissionPolicy', {
      matchConstraints: {
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': name } },
        resourceRules: [{ operations: ['DELETE'], apiGroups: ['*'], apiVersions: ['*'], resources: ['*'] }],
      },
      validations: [{ expression: '!oldObject.metadata.name.startsWith("refused-")', message: 'it is needed' }],
    }),
    admission('ValidatingAdmissionPolicyBinding', { policyName: name, validationActions: ['Deny'] }),
  ]);
  await eventually(async () =>
    expect(await api.delete(sample, { dryRun: ['All'] }).catch(String)).to.match(/it is needed/),
  );
  return { lift: () => Promise.all(rules.map((rule) => api.delete(rule))) };
}
