import { jsonSchema, POLICY } from '../src/api/crd.ts';
import { isRecord } from '../src/api/json.ts';

const flag = { type: 'boolean' };
const text = { type: 'string' };
const matching = (pattern: string) => ({ type: 'string', pattern });
const listOf = (items: object) => ({ type: 'array', items });
const mapOf = (values: unknown) => ({ type: 'object', additionalProperties: values });
const fields = (properties: object, ...required: string[]) => ({
  type: 'object',
  additionalProperties: false,
  properties,
  ...(required.length > 0 && { required }),
});

/** A part of a Pod's spec, which the API server checks. */
const passedOn = { type: 'object' };
const quantities = mapOf({ type: ['string', 'number'] });
const optionalName = matching('^([a-z0-9]([a-z0-9.-]*[a-z0-9])?)?$');
const words = { ...listOf(text), minItems: 1 };

function policySpec(): unknown {
  const schema = jsonSchema(POLICY);
  return isRecord(schema) && isRecord(schema.properties) && schema.properties.spec;
}

/** The schema of the chart's values. A misspelt `dryRun` must be refused, so no unknown key is allowed. */
export function valuesSchema(): object {
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    ...fields({
      image: fields(
        {
          repository: matching('^([^/@\\s]+/)*[^/:@\\s]+$'),
          tag: text,
          digest: matching('^(sha256:[0-9a-f]{64})?$'),
          pullPolicy: { enum: ['Always', 'IfNotPresent', 'Never'] },
        },
        'repository',
        'pullPolicy',
      ),
      imagePullSecrets: listOf(fields({ name: text }, 'name')),
      replicas: { type: 'integer', minimum: 0 },
      resources: fields({
        requests: quantities,
        limits: { ...quantities, properties: { memory: matching('^[0-9]+(Mi|Gi)$') } },
      }),
      dryRun: flag,
      protectNamespaces: listOf(matching('^[a-z0-9*?-]+$')),
      extraArgs: listOf(text),
      tenants: fields({ enabled: flag, channelHosts: listOf(matching('^[A-Za-z0-9*?._-]+(:[0-9]{1,5})?$')) }),
      // templates/_archive.tpl checks the rest.
      archive: fields({
        url: text,
        maxSize: matching('^([1-9][0-9]{0,8}(Ki|Mi|Gi))?$'),
        recipients: listOf(text),
        region: text,
        endpoint: text,
        credentialsSecret: optionalName,
        existingClaim: optionalName,
      }),
      serviceAccount: fields({ annotations: mapOf(text) }),
      rights: fields({
        jobsAndPods: flag,
        extra: listOf(
          fields(
            { apiGroups: words, resources: words, resourceNames: words, verbs: words },
            'apiGroups',
            'resources',
            'verbs',
          ),
        ),
      }),
      policies: mapOf(policySpec()),
      serviceMonitor: fields({ enabled: flag, interval: matching('^([0-9]+(ms|s|m|h))+$'), labels: mapOf(text) }),
      openshift: flag,
      nodeSelector: mapOf(text),
      tolerations: listOf(passedOn),
      affinity: passedOn,
      topologySpreadConstraints: listOf(passedOn),
      priorityClassName: text,
      podAnnotations: mapOf(text),
      podLabels: mapOf(text),
      // A parent chart passes these down.
      global: passedOn,
      enabled: flag,
    }),
    // Helm drops a key that is left empty, and an empty `dryRun:` must not pass for false.
    required: ['image', 'replicas', 'dryRun', 'protectNamespaces', 'rights', 'serviceMonitor'],
  };
}
