import { at, listAt, textAt } from '../../api/json.ts';
import { builtInKind, NAMESPACE, namespaceOf, type Kind } from '../../api/kind.ts';
import type { KubeObject } from '../../api/object.ts';
import type { Item } from '../../policy/evaluate/summary.ts';
import type { Client } from '../../kube/client.ts';
import { lookUp, objects } from '../../kube/list.ts';
import type { ApiObject } from '../../kube/resource.ts';
import { Selector, type LabelSelector } from '../../policy/selector.ts';

/** An admission webhook that is asked about any change to an object, the removal of a finalizer included. */
export interface AdmissionWebhook {
  readonly name: string;
  readonly configuration: { readonly kind: string; readonly name: string };
  /** Set if it must be refusing every such change. */
  readonly trouble: string | undefined;
}

interface Webhook {
  readonly name: string;
  readonly failurePolicy?: string;
  readonly clientConfig: { readonly service?: { readonly namespace: string; readonly name: string } };
  readonly rules?: readonly Partial<
    Record<'operations' | 'apiGroups' | 'resources', readonly string[]> & { scope: string }
  >[];
  readonly objectSelector?: LabelSelector;
  readonly namespaceSelector?: LabelSelector;
}

interface Configuration extends ApiObject {
  readonly webhooks?: readonly Webhook[];
}

const CONFIGURATIONS = ['MutatingWebhookConfiguration', 'ValidatingWebhookConfiguration'].map(builtInKind);

/** Works this out from configurations, since trying the change, even as a dry run, would be a write. */
export async function webhooksOver(client: Client, items: readonly Item[]): Promise<AdmissionWebhook[]> {
  const found: AdmissionWebhook[] = [];
  for (const kind of items.length > 0 ? CONFIGURATIONS : []) {
    const configurations: AsyncIterable<Configuration> = objects(client, kind, { whole: true });
    for await (const { metadata, webhooks = [] } of configurations) {
      for (const webhook of webhooks) {
        const concerned = await Promise.all(items.map((item) => intercepts(client, webhook, item)));
        if (!concerned.includes(true)) continue;
        const trouble = await troubleOf(client, webhook).catch(() => undefined);
        found.push({ name: webhook.name, configuration: { kind: kind.kind, name: metadata.name }, trouble });
      }
    }
  }
  return found;
}

async function intercepts(client: Client, webhook: Webhook, { kind, summary }: Item): Promise<boolean> {
  if (!coversUpdates(webhook, kind)) return false;
  const selects = async (selector: LabelSelector = {}, find: () => Promise<KubeObject | undefined>) =>
    Object.keys(selector).length === 0 || new Selector(selector).matches((await find())?.metadata.labels);
  const name = namespaceOf(kind, summary);
  if (name !== undefined && !(await selects(webhook.namespaceSelector, () => lookUp(client, NAMESPACE, { name })))) {
    return false;
  }
  return selects(webhook.objectSelector, () => lookUp(client, kind, summary));
}

function coversUpdates({ rules = [] }: Webhook, { group, plural, namespaced }: Kind): boolean {
  const has = (list: readonly string[] = [], value: string) =>
    [value, '*', '*/*', `${value}/*`].some((one) => list.includes(one));
  return rules.some(
    ({ operations, apiGroups, resources, scope = '*' }) =>
      has(operations, 'UPDATE') &&
      has(apiGroups, group) &&
      has(resources, plural) &&
      has([scope], namespaced ? 'Namespaced' : 'Cluster'),
  );
}

async function troubleOf(
  client: Client,
  { failurePolicy, clientConfig: { service } }: Webhook,
): Promise<string | undefined> {
  if (!service || failurePolicy === 'Ignore') return undefined;
  const { namespace, name } = service;
  const stored = await lookUp(client, builtInKind('Service'), service);
  if (!stored) return `its Service ${namespace}/${name} does not exist`;
  if (textAt(stored, 'spec', 'type') === 'ExternalName') return undefined;
  const options = { namespace, whole: true, labelSelector: `kubernetes.io/service-name=${name}` };
  for await (const slice of objects(client, builtInKind('EndpointSlice'), options)) {
    if (listAt(slice, 'endpoints').some((endpoint) => at(endpoint, 'conditions', 'ready') !== false)) return undefined;
  }
  return `its Service ${namespace}/${name} has no ready endpoint`;
}
