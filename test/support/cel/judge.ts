import assert from 'node:assert/strict';
import { eventually } from '../wait.ts';

const GROUP = 'admissionregistration.k8s.io';
const PER_POLICY = 50;
const IS_FALSE = 'it is false';
let policies = 0;

/**
 * What the API server makes of each expression on a Widget: true, false, or `{ error }`. Each becomes a validation
 * that applies to one dry-run create, since a reply tells only of the first validation that fails.
 */
export async function askKubernetes(api, widget, sources) {
  const batches = [];
  for (let start = 0; start < sources.length; start += PER_POLICY) {
    batches.push(await install(api, sources.slice(start, start + PER_POLICY)));
  }
  const verdicts = [];
  for (const { name, cases } of batches) {
    const ask = (id) => create(api, { ...widget, judged: { by: name, id } });
    await eventually(async () => assert.equal(await ask(-1), false));
    verdicts.push(...(await Promise.all(cases.map(({ id, refusal }) => (refusal ? { error: refusal } : ask(id))))));
  }
  return verdicts;
}

async function create(api, body) {
  const reply = await api.request('POST', '/apis/example.com/v1/namespaces/default/widgets?dryRun=All', { body });
  if (reply.status === 201) return true;
  assert.equal(reply.status, 422, reply.body.message);
  return reply.body.message.endsWith(IS_FALSE) ? false : { error: reply.body.message.split('resulted in error: ')[1] };
}

async function install(api, sources) {
  const name = `judge-${++policies}`;
  const cases = sources.map((source, id) => ({ source, id, refusal: undefined }));
  const manifest = (kind, spec) => ({ apiVersion: `${GROUP}/v1`, kind, metadata: { name }, spec });
  const policy = (some) =>
    manifest('ValidatingAdmissionPolicy', {
      matchConstraints: {
        resourceRules: [
          { apiGroups: ['example.com'], apiVersions: ['v1'], resources: ['widgets'], operations: ['CREATE'] },
        ],
      },
      matchConditions: [{ name: 'asked', expression: `object.judged.by == '${name}'` }],
      // The last one shows when the policy is in force.
      validations: [...some, { id: -1, source: 'false' }].map(({ id, source }) => ({
        expression: `object.judged.id != ${id} || (${source}\n)`,
        message: IS_FALSE,
      })),
    });

  try {
    await api.create(policy(cases));
  } catch (error) {
    if (error.status !== 422) throw error;
    for (const { field, message } of error.body.details.causes) cases[/\d+/.exec(field)[0]].refusal = message;
    await api.create(policy(cases.filter(({ refusal }) => !refusal)));
  }
  await api.create(manifest('ValidatingAdmissionPolicyBinding', { policyName: name, validationActions: ['Deny'] }));
  return { name, cases };
}
