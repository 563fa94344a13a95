import { at, listAt, textAt } from '../../api/json.ts';
import { builtInKind, type Named } from '../../api/kind.ts';
import type { KubeObject } from '../../api/object.ts';
import { allows } from '../../policy/rights.ts';
import { once } from '../../runtime/once.ts';
import type { User } from './reference.ts';
import { holderOf, type Term, TermIndex, termsOf } from './terms.ts';
import { KINDS_BESIDE_WORKLOADS } from './users.ts';

/*
 * A workload that may read every object of a kind in its own namespace is a controller, and the names that it reads are in
 * its code. As the API server does, this goes by a role's `rules`, which Kubernetes fills in for an aggregated one.
 */

const READ_VERBS = ['get', 'list', 'watch'];
const ACCOUNTS = /^system:(serviceaccounts?(:|$)|authenticated$)/;

export function roleTerms(role: KubeObject): Term[] {
  const rules = listAt(role, 'rules');
  const mayRead = (kind: string) => READ_VERBS.some((verb) => allows(rules, builtInKind(kind), verb));
  return KINDS_BESIDE_WORKLOADS.filter(mayRead).map((kind): Term => `reads:${kind}:${role.metadata.name}`);
}

/** Its role comes first. Nothing if no ServiceAccount can be among its subjects. */
export function bindingTerms(binding: KubeObject): Term[] {
  const role = `${textAt(binding, 'roleRef', 'kind') ?? ''}:${textAt(binding, 'roleRef', 'name') ?? ''}`;
  const subjects = listAt(binding, 'subjects').flatMap((subject) => {
    const account = accountIn(subject, binding);
    const name = account ? userNameOf(account) : (textAt(subject, 'name') ?? '');
    return ACCOUNTS.test(name) ? name : [];
  });
  const grants = subjects.flatMap((subject): Term[] => [`subject:${subject}`, `grant:${subject} ${role}`]);
  return grants.length > 0 ? [`role:${role}`, ...grants] : [];
}

/** In a RoleBinding, a ServiceAccount with no namespace is in the binding's own. */
export function accountIn(subject: unknown, { metadata }: KubeObject): Named | undefined {
  if (at(subject, 'kind') !== 'ServiceAccount') return undefined;
  return {
    namespace: [textAt(subject, 'namespace'), metadata.namespace].find(Boolean),
    name: textAt(subject, 'name') ?? '',
  };
}

function userNameOf({ namespace = '', name }: Named): string {
  return `system:serviceaccount:${namespace}:${name}`;
}

/** For each namespace, a workload there that may read every object of a kind. */
export class Readers {
  /** By namespace and kind, for the namespaces that have workloads and have been asked about. */
  readonly #known = new Map<string, Map<string, User | undefined>>();

  constructor(private readonly indexes: readonly TermIndex[]) {}

  readerOf(namespace: string, kind: string): User | undefined {
    const known = this.#known.get(namespace);
    if (known?.has(kind)) return known.get(kind);
    if (!this.indexes.some((index) => index.hasAnyIn(namespace))) return undefined;
    const accounts = new Set(this.indexes.flatMap((index) => [...index.textsIn(namespace, 'account')]));
    if (accounts.size === 0) return undefined;
    const name = [...accounts].sort().find((account) => this.#mayRead(namespace, account, kind));
    const workload = name === undefined ? undefined : holderOf(this.indexes, namespace, `account:${name}`);
    const how = `runs as the ServiceAccount ${name ?? ''}, which may read every ${kind} there`;
    const reader = workload && { ...workload, field: '', how };
    once(this.#known, namespace, () => new Map<string, User | undefined>()).set(kind, reader);
    return reader;
  }

  /** An account, a role or a binding has changed there. Without a namespace, anywhere. */
  forget(namespace: string | undefined): void {
    if (namespace === undefined) this.#known.clear();
    else this.#known.delete(namespace);
  }

  /** After a change to a ClusterRole or its binding. Gives the namespaces that have gained or lost a reader. */
  refresh(): string[] {
    const before = [...this.#known];
    this.#known.clear();
    return before.flatMap(([namespace, readers]) => {
      const changed = [...readers].filter(([kind, reader]) => !reader !== !this.readerOf(namespace, kind));
      return changed.length > 0 ? namespace : [];
    });
  }

  #mayRead(namespace: string, name: string, kind: string): boolean {
    const groups = ['system:authenticated', 'system:serviceaccounts', `system:serviceaccounts:${namespace}`];
    const bindings = [userNameOf({ namespace, name }), ...groups].flatMap((subject) =>
      this.indexes.flatMap((index) =>
        [namespace, undefined].flatMap((place) => [...index.holdersOf(place, `subject:${subject}`)]),
      ),
    );
    return bindings.some((binding) => {
      const [, roleKind, roleName = ''] = /^role:(\w*):(.*)$/s.exec(termsOf(binding)[0] ?? '') ?? [];
      return holderOf(this.indexes, roleKind === 'Role' ? namespace : undefined, `reads:${kind}:${roleName}`);
    });
  }
}
