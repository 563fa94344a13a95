import { at, listAt, textAt } from '../api/json.ts';
import { builtInKind, type Named } from '../api/kind.ts';
import type { Client } from '../kube/client.ts';
import { get, objects } from '../kube/list.ts';
import { once } from '../runtime/once.ts';

/** What the bindings of one namespace, or those of the cluster, give to one ServiceAccount. */
export interface Bound {
  readonly rules: readonly unknown[];
  /** Some binding names it, and not only a group that it is in. */
  readonly isNamed: boolean;
}

/** Reads an account's rights from the roles that are bound to it. To ask the API server would take a write verb. */
export class GrantedRights {
  readonly #bindings = new Map<string | undefined, Promise<unknown[]>>();
  readonly #roles = new Map<string, Promise<unknown>>();

  constructor(private readonly client: Client) {}

  /** Throws if the user may not read them. */
  async of(account: Named, namespace: string | undefined): Promise<Bound> {
    const bindings = await once(this.#bindings, namespace, () => this.#list(namespace));
    const has = (binding: unknown, test: (subject: unknown) => boolean) => listAt(binding, 'subjects').some(test);
    const groups = [
      'system:authenticated',
      'system:serviceaccounts',
      `system:serviceaccounts:${account.namespace ?? ''}`,
    ];
    const isIt = (subject: unknown) => userOf(subject, namespace) === `${account.namespace ?? ''}:${account.name}`;
    const hasIt = (subject: unknown) =>
      at(subject, 'kind') === 'Group' && groups.includes(textAt(subject, 'name') ?? '');
    const own = bindings.filter((binding) => has(binding, isIt) || has(binding, hasIt));
    const roles = await Promise.all(own.map((binding) => this.#roleOf(at(binding, 'roleRef'), namespace)));
    return {
      rules: roles.flatMap((role) => listAt(role, 'rules')),
      isNamed: own.some((binding) => has(binding, isIt)),
    };
  }

  async #list(namespace: string | undefined): Promise<unknown[]> {
    const kind = builtInKind(namespace === undefined ? 'ClusterRoleBinding' : 'RoleBinding');
    const bindings: unknown[] = [];
    for await (const binding of objects(this.client, kind, { namespace, whole: true })) bindings.push(binding);
    return bindings;
  }

  #roleOf(reference: unknown, home: string | undefined): Promise<unknown> {
    const kind = builtInKind(at(reference, 'kind') === 'Role' ? 'Role' : 'ClusterRole');
    const address = { namespace: kind.namespaced ? home : undefined, name: textAt(reference, 'name') ?? '' };
    return once(this.#roles, [address.namespace, address.name].join('/'), () => get(this.client, kind, address));
  }
}

/** `NAMESPACE:NAME`, if the subject is a ServiceAccount under either of its spellings. */
function userOf(subject: unknown, home = ''): string | undefined {
  const [kind, name = '', namespace = home] = ['kind', 'name', 'namespace'].map((key) => textAt(subject, key));
  if (kind === 'ServiceAccount') return `${namespace}:${name}`;
  return kind === 'User' ? /^system:serviceaccount:(.+)$/.exec(name)?.[1] : undefined;
}
