import { objectName } from '../../api/kind.ts';
import { isReleaseName, RECORD, recordSelector, RELEASE, releaseKey } from '../../api/release.ts';
import type { Client } from '../../kube/client.ts';
import { toApiError } from '../../kube/errors.ts';
import { objects } from '../../kube/list.ts';
import type { Expiry } from '../../policy/evaluate/expiry.ts';
import { CONFIG_MAP } from '../../policy/evaluate/extension.ts';
import { toolOf } from '../../policy/evaluate/marks.ts';
import type { Scope } from '../../policy/evaluate/scope.ts';
import type { ObjectSummary } from '../../policy/evaluate/summary.ts';
import { SharedReads } from '../../runtime/shared-reads.ts';
import type { Node } from '../cascade/node.ts';
import type { KeptByAnother } from '../inspection/inspection.ts';

/** The wildcard would take a release apart while `helm list` says `deployed`. A trusted mark on the object is its owner's word. */
export function mayBeLeftToHelm(
  { byWildcard, policy }: Scope,
  { traits }: ObjectSummary,
  expiry: Expiry | undefined,
): boolean {
  if (!byWildcard || traits.impact !== 'helmRelease' || expiry?.is !== 'timed') return false;
  const tool = toolOf((expiry.unextended ?? expiry).cause);
  return tool === undefined || !policy.trusted.has(tool);
}

/** Tells whether Helm still has a release on record. */
export class LiveReleases {
  readonly #reads = new SharedReads((key: string) => this.#isLive(key));

  constructor(private readonly client: Client) {}

  /** An object with no tag is a record itself. Throws if it cannot tell. */
  async find({ tag, namespace }: Node, since: number): Promise<KeptByAnother | undefined> {
    const release = tag && { name: tag.name, namespace: tag.namespace ?? namespace };
    if (release && !(await this.#reads.get(releaseKey(release), since))) return undefined;
    const owner = release ? `the Helm ${objectName(RELEASE, release)}` : 'a Helm release';
    return {
      state: 'kept',
      reason: 'Owned',
      detail: `it belongs to ${owner}; name its kind, or Release, in targets to reach it`,
    };
  }

  /** Helm can keep its records in ConfigMaps too. What may not be read may be there. */
  async #isLive(key: string): Promise<boolean> {
    const [namespace = '', name = '', ...rest] = key.split('/');
    if (rest.length > 0 || ![namespace, name].every(isReleaseName)) return false;
    const labelSelector = `${recordSelector(name)},status notin (superseded,uninstalled)`;
    try {
      for (const kind of [RECORD, CONFIG_MAP]) {
        if (!(await objects(this.client, kind, { namespace, labelSelector }).next()).done) return true;
      }
      return false;
    } catch (error) {
      if (toApiError(error).forbidden) return true;
      throw error;
    }
  }
}
