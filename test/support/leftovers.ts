import { manifest } from './fixtures.ts';

export const service = (ns, name) => manifest('v1', 'Service', ns, name, { spec: { ports: [{ port: 443 }] } });

/** Each backend is `NAMESPACE/SERVICE` or a URL. No test makes the objects that its rule covers. */
export function webhooks(name, backends, { kind = 'Validating', failurePolicy, ...more } = {}) {
  const rules = [{ operations: ['CREATE'], apiGroups: ['uncalled.example.com'], apiVersions: ['*'], resources: ['a'] }];
  return {
    ...manifest('admissionregistration.k8s.io/v1', `${kind}WebhookConfiguration`, undefined, name, more),
    webhooks: backends.map((backend, index) => {
      const [namespace, name] = backend.split('/');
      const clientConfig = backend.startsWith('https:') ? { url: backend } : { service: { namespace, name } };
      const fixed = { admissionReviewVersions: ['v1'], sideEffects: 'None' };
      return { name: `hook-${index}.example.com`, clientConfig, rules, failurePolicy, ...fixed };
    }),
  };
}

export const apiService = (group, namespace, name) =>
  manifest('apiregistration.k8s.io/v1', 'APIService', undefined, `v1.${group}`, {
    spec: { group, version: 'v1', service: { namespace, name }, groupPriorityMinimum: 1, versionPriority: 1 },
  });
