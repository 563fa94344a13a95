import { at, listAt, textAt } from '../../api/json.ts';
import { type Kind, resourceName } from '../../api/kind.ts';
import type { KubeObject } from '../../api/object.ts';
import { isLeftover } from '../../graph/uses/users.ts';
import type { Item } from '../../policy/evaluate/summary.ts';
import type { Consumer } from '../listing.ts';

const NAMED = 4;

/** What each webhook configuration and APIService does to the cluster once its Services have gone. */
export class Breakage {
  readonly #byUid = new Map<string | undefined, string>();

  consumers(kinds: readonly Kind[]): Consumer[] {
    return kinds.flatMap((kind) => {
      const describe = kind.kind === 'APIService' ? ofApiService : kind.kind.includes('Webhook') && ofWebhooks;
      if (!describe || !isLeftover(kind)) return [];
      const put = (object: KubeObject) => void this.#byUid.set(object.metadata.uid, describe(object));
      return { kind, whole: true, begin: () => ({ put }) };
    });
  }

  of({ summary }: Item): string | undefined {
    return this.#byUid.get(summary.uid);
  }
}

function ofApiService(object: KubeObject): string {
  const api = ['group', 'version'].map((key) => textAt(object, 'spec', key)).join('/');
  return `the API ${api} fails, and so no Namespace finishes terminating`;
}

function ofWebhooks(configuration: KubeObject): string {
  const refusing = listAt(configuration, 'webhooks').filter((webhook) => at(webhook, 'failurePolicy') !== 'Ignore');
  const rules = refusing.flatMap((webhook) => listAt(webhook, 'rules'));
  if (rules.length === 0) return 'it refuses nothing, but what it was to check or change passes as it is';
  const texts = (rule: unknown, key: string) => listAt(rule, key).map(String);
  const operations = rules.flatMap((rule) => texts(rule, 'operations'));
  const resources = rules.flatMap((rule) =>
    texts(rule, 'apiGroups').flatMap((group) =>
      texts(rule, 'resources').map((plural) => resourceName({ group, plural })),
    ),
  );
  const what = `${operations.includes('*') ? 'write' : some(operations)} of ${some(resources).replaceAll('*.*', 'any kind')}`;
  return `every ${what} is refused${refusing.every(isSelective) ? ', where its selectors match' : ''}`;
}

function isSelective(webhook: unknown): boolean {
  return ['namespaceSelector', 'objectSelector', 'matchConditions'].some(
    (key) => Object.keys(at(webhook, key) ?? {})[0],
  );
}

function some(names: readonly string[]): string {
  const all = [...new Set(names)];
  return all.slice(0, NAMED).join(', ') + (all.length > NAMED ? ` and ${all.length - NAMED} more` : '');
}
