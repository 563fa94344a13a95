import pMap from 'p-map';
import { objectName, resourceName, type Kind } from '../../api/kind.ts';
import { isPodTerminal } from '../../policy/evaluate/start.ts';
import { packUid } from '../../api/uid.ts';
import type { Client } from '../../kube/client.ts';
import type { Catalog } from '../../kube/discovery.ts';
import { ApiError, toApiError } from '../../kube/errors.ts';
import { objects } from '../../kube/list.ts';
import type { Policy } from '../../policy/policy.ts';
import { SharedReads } from '../../runtime/shared-reads.ts';
import type { Cascade } from '../cascade/cascade.ts';
import type { Node } from '../cascade/node.ts';
import { refersTo, type Reference } from '../uses/reference.ts';
import { referencesIn } from '../uses/references.ts';
import { describeUse } from '../uses/use.ts';
import { isMountable, workloadKinds } from '../uses/users.ts';
import type { KeptByAnother } from './inspection.ts';

interface Workload {
  readonly kind: Kind;
  readonly key: string;
  readonly name: string;
  readonly references: readonly Reference[];
}

/** What would go along and could be mounted by a workload that stays. None stays in a Namespace that goes. */
export function mountableIn(cascade: Cascade, { spec }: Policy): Node[] {
  if (spec.keepInUse === false) return [];
  const mountable = cascade.members.filter(({ source }) => isMountable(source.kind));
  const emptied = mountable.length > 0 ? cascade.namespaces : undefined;
  return mountable.filter(({ namespace = '' }) => !emptied?.has(namespace));
}

/** Few cascades hold anything to mount, so the workloads are listed when one does, and not watched whole. */
export class OutsideUsers {
  readonly #reads: SharedReads<Workload[], string>;

  constructor(
    private readonly client: Client,
    catalog: () => Promise<Catalog>,
  ) {
    this.#reads = new SharedReads(async (namespace: string) => {
      const read = (kind: Kind) => this.#read(kind, namespace);
      return (await pMap(workloadKinds(await catalog()), read, { concurrency: this.client.listsAtOnce })).flat();
    });
  }

  /** Throws if it cannot tell. A read that began at `since` or later will do. */
  async find(cascade: Cascade, policy: Policy, since: number): Promise<KeptByAnother | undefined> {
    const byName = (a: Node, b: Node) => (objectName(a.source.kind, a) < objectName(b.source.kind, b) ? -1 : 1);
    for (const member of mountableIn(cascade, policy).sort(byName)) {
      const { namespace = '', source } = member;
      const referent = { kind: source.kind.kind, namespace, name: member.name, labels: undefined };
      for (const { kind, key, name, references } of await this.#reads.get(namespace, since)) {
        const field = cascade.nodes.has(key) ? undefined : references.find((one) => refersTo(one, referent))?.field;
        if (field === undefined) continue;
        const user = { kind, namespace, name, field };
        const detail = `${objectName(source.kind, member)} would go with it, and ${describeUse({ user })}`;
        return { state: 'kept', reason: 'InUse', detail, user };
      }
    }
    return undefined;
  }

  async #read(kind: Kind, namespace: string): Promise<Workload[]> {
    const workloads: Workload[] = [];
    try {
      for await (const object of objects(this.client, kind, { namespace, whole: true })) {
        if (kind.kind === 'Pod' && isPodTerminal(object)) continue;
        const references = referencesIn(kind, object).filter(({ to }) => isMountable({ kind: to, group: '' }));
        const { uid = '', name } = object.metadata;
        if (references.length > 0) workloads.push({ kind, key: packUid(uid), name, references });
      }
    } catch (thrown) {
      const { status, message, retryAfter, forbidden } = toApiError(thrown);
      // Workloads are searched kinds, so LookInside deals with a missing right.
      if (forbidden) return [];
      throw new ApiError(status, `cannot list ${resourceName(kind)} to see what is in use: ${message}`, retryAfter);
    }
    return workloads;
  }
}
