import type { KubeObject } from '../../api/object.ts';
import { VOLUME } from '../../api/volume.ts';
import { linksOf } from '../../graph/cascade/links.ts';
import type { Client } from '../../kube/client.ts';
import { objects } from '../../kube/list.ts';
import { SharedReads } from '../../runtime/shared-reads.ts';

/** A team may not list volumes. So one list of the operator's gives each team those that its claims would take, and no other. */
export class TeamVolumes {
  readonly #reads = new SharedReads(() => this.#list());

  constructor(private readonly operator: Client) {}

  /** The teams that ask while a list is under way share the next. */
  async of(namespace: string): Promise<readonly KubeObject[]> {
    return (await this.#reads.get(undefined)).get(namespace) ?? [];
  }

  async #list(): Promise<Map<string, KubeObject[]>> {
    const byNamespace = new Map<string, KubeObject[]>();
    for await (const volume of objects(this.operator, VOLUME, { whole: true })) {
      const namespace = linksOf(VOLUME, volume)?.claim?.namespace;
      if (namespace !== undefined && !byNamespace.get(namespace)?.push(volume)) byNamespace.set(namespace, [volume]);
    }
    return byNamespace;
  }
}
