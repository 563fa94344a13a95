import { is, type Named } from '../../api/kind.ts';
import { searchableKinds, type ContentsReader } from '../contents/reader.ts';
import { unsearchableApis } from '../contents/unsearched.ts';
import type { Scope } from '../../policy/evaluate/scope.ts';
import type { Client } from '../../kube/client.ts';
import type { Discovery } from '../../kube/discovery.ts';
import { ImplicitOwners, mayHaveImplicitOwner } from './implicit-owners.ts';
import { inspectNamespace } from './namespace.ts';
import { inspectionBy, type Inspection, type KeptByAnother } from './inspection.ts';

/** Whether objects that no watch shows can keep one of these: a Namespace's contents, or an owner without a reference. */
export function needsInspection(scope: Scope): boolean {
  return is(scope.kind, 'Namespace') || mayHaveImplicitOwner(scope);
}

/** Finds what keeps an expired object, among objects that are not in the store. */
export class Inspector {
  readonly #owners: ImplicitOwners;

  constructor(
    private readonly client: Client,
    private readonly discovery: Discovery,
    private readonly reader: ContentsReader,
  ) {
    this.#owners = new ImplicitOwners(client);
  }

  /**
   * Throws if it cannot tell. A read that began at `since` or later will do; without it, all is read afresh.
   * If `earlier` still keeps the object, nothing else is read.
   */
  async inspect(scope: Scope, object: Named, since?: number, earlier?: KeptByAnother): Promise<Inspection> {
    const stillKept = earlier && (await this.#findAgain(scope, object, earlier));
    if (stillKept) return inspectionBy(stillKept);
    if (!is(scope.kind, 'Namespace')) return inspectionBy(await this.#owners.find(scope, object, since));
    const catalog = await this.discovery.read(since);
    const query = { namespace: object.name, kinds: searchableKinds(catalog, object.name), since };
    return inspectNamespace(this.reader, scope.policy, query, this.client.clock.now(), unsearchableApis(catalog));
  }

  /** Looks only where something kept the object before. That is one list at most, and an old one errs towards keeping. */
  async #findAgain(scope: Scope, object: Named, { by }: KeptByAnother): Promise<KeptByAnother | undefined> {
    const since = -Infinity;
    if (!is(scope.kind, 'Namespace')) return this.#owners.find(scope, object, since);
    const query = { namespace: object.name, kinds: [by], since };
    // Its kind may have gone. A whole search will tell.
    return (await inspectNamespace(this.reader, scope.policy, query, this.client.clock.now()).catch(() => undefined))
      ?.kept;
  }
}
