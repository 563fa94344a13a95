import type { Named } from '../../api/kind.ts';
import { valueOf } from '../../api/labels.ts';
import type { KubeObject } from '../../api/object.ts';
import { RELEASE, releaseKey } from '../../api/release.ts';
import type { Client } from '../../kube/client.ts';
import { unlessForbidden } from '../../kube/errors.ts';
import { lookUp } from '../../kube/list.ts';
import { once } from '../../runtime/once.ts';

/** On a record of Helm's that has come back. It tells a restore that was cut off from a new install, and Helm drops it. */
export const RESTORED_RECORD = 'kubesweep.io/restored';

/** Old records among those of a new install would have Helm take the wrong revision for the one that is deployed. */
export class NewInstalls {
  readonly #answers = new Map<string, Promise<boolean>>();

  constructor(private readonly client: Client) {}

  /** As it was before the first of that release's records came back. */
  has(release: Named): Promise<boolean> {
    return once(this.#answers, releaseKey(release), async () => {
      const live: KubeObject | undefined = await lookUp(this.client, RELEASE, release).catch(unlessForbidden);
      return live !== undefined && valueOf(live.metadata.annotations, RESTORED_RECORD) === undefined;
    });
  }
}
