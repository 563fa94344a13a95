import { textAt } from '../../api/json.ts';
import { objectName, type Named } from '../../api/kind.ts';
import { CLAIM, handleOf, VOLUME, volumeOf } from '../../api/volume.ts';
import type { Client } from '../../kube/client.ts';
import { lookUp, objects } from '../../kube/list.ts';
import { once } from '../../runtime/once.ts';
import { SharedReads } from '../../runtime/shared-reads.ts';

/** Finds what else stands on the storage of a Released volume. To reclaim it cannot be taken back. */
export class VolumeUsers {
  readonly #lists = new SharedReads(() => this.#list());

  constructor(private readonly client: Client) {}

  /** Why it must not be reclaimed. Throws if it cannot tell. A list of volumes that began at `since` or later will do. */
  async find(name: string, since: number): Promise<string | undefined> {
    const { claim, sharing = [] } = (await this.#lists.get(undefined, since, (all) => all.has(name))).get(name) ?? {};
    const twin = sharing.find((other) => other !== name);
    if (twin !== undefined) return `the volume ${twin} stands for the same storage`;
    const waiting = claim && (await lookUp(this.client, CLAIM, claim));
    if (!waiting || textAt(waiting, 'spec', 'volumeName') !== name) return undefined;
    return `${objectName(CLAIM, waiting.metadata)} asks for it`;
  }

  async #list() {
    const byHandle = new Map<string, string[]>();
    const byName = new Map<string, { claim: Named | undefined; sharing: readonly string[] }>();
    for await (const volume of objects(this.client, VOLUME, { whole: true })) {
      const { name } = volume.metadata;
      const sharing = once(byHandle, handleOf(volume) ?? name, (): string[] => []);
      sharing.push(name);
      byName.set(name, { claim: volumeOf(volume).claim, sharing });
    }
    return byName;
  }
}
