import { listAt, textAt } from '../../api/json.ts';
import { builtInKind, is, objectName, resourceName, type Kind, type Named } from '../../api/kind.ts';
import type { KubeObject } from '../../api/object.ts';
import type { Scope } from '../../policy/evaluate/scope.ts';
import type { Client } from '../../kube/client.ts';
import { ApiError, MissingRight, toApiError } from '../../kube/errors.ts';
import { objects } from '../../kube/list.ts';
import { grantHint } from '../../policy/rights.ts';
import type { KeptByAnother } from './inspection.ts';
import { SharedReads } from '../../runtime/shared-reads.ts';

/** A kind that Kubernetes makes for an owner, with the owner's labels but no owner reference. Only its name tells. */
interface Relation {
  readonly child: string;
  readonly owner: Kind;
  /** The part of a child's name that its owner decides, if it has the form of one. */
  readonly stemOf: (name: string) => string | undefined;
  readonly stemsOf: (owner: KubeObject) => string[];
}

const relations: readonly Relation[] = [
  {
    // TEMPLATE-STATEFULSET-N. The claims outlive a scale-down, so N may be anything.
    child: 'PersistentVolumeClaim',
    owner: builtInKind('StatefulSet'),
    stemOf: (name) => /^(.+-.+)-\d+$/.exec(name)?.[1],
    stemsOf: (set) =>
      listAt(set, 'spec', 'volumeClaimTemplates').map(
        (template) => `${textAt(template, 'metadata', 'name') ?? ''}-${set.metadata.name}`,
      ),
  },
  {
    child: 'Endpoints',
    owner: builtInKind('Service'),
    stemOf: (name) => name,
    stemsOf: ({ metadata }) => [metadata.name],
  },
];

function relationOf({ kind, byWildcard }: Scope): Relation | undefined {
  return byWildcard ? relations.find(({ child }) => is(kind, child)) : undefined;
}

export function mayHaveImplicitOwner(scope: Scope): boolean {
  return relationOf(scope) !== undefined;
}

export class ImplicitOwners {
  /** For each relation and namespace, the owners' names by the stems of their children. */
  readonly #reads = new Map(
    relations.map((relation) => [
      relation,
      new SharedReads((namespace: string | undefined) => this.#read(relation, namespace)),
    ]),
  );

  constructor(private readonly client: Client) {}

  /** Throws if it cannot tell. Without `since`, it reads afresh. */
  async find(scope: Scope, { namespace, name }: Named, since = Infinity): Promise<KeptByAnother | undefined> {
    const relation = relationOf(scope);
    const stem = relation?.stemOf(name);
    if (!relation || stem === undefined) return undefined;
    const owner = (await this.#reads.get(relation)?.get(namespace, since))?.get(stem);
    if (owner === undefined) return undefined;
    const detail = `it belongs to ${objectName(relation.owner, { namespace, name: owner })}; name its kind in targets to reach it`;
    return { state: 'kept', reason: 'Owned', detail };
  }

  async #read({ owner: kind, stemsOf }: Relation, namespace: string | undefined): Promise<Map<string, string>> {
    const owners = new Map<string, string>();
    try {
      for await (const owner of objects(this.client, kind, { namespace, whole: true })) {
        for (const stem of stemsOf(owner)) owners.set(stem, owner.metadata.name);
      }
      return owners;
    } catch (thrown) {
      const { status, message, retryAfter, forbidden } = toApiError(thrown);
      const what = `cannot list ${resourceName(kind)} to learn which objects are theirs`;
      if (forbidden) throw new MissingRight(`${what}: forbidden. ${grantHint()}`);
      throw new ApiError(status, `${what}: ${message}`, retryAfter);
    }
  }
}
