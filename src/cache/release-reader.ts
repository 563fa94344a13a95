import pMap from 'p-map';
import { is, resourceName, type Kind, type Named } from '../api/kind.ts';
import type { KubeObject } from '../api/object.ts';
import { extensionOf, RECORD, recordSelector, releaseKey, releaseTagOf, revisionOf } from '../api/release.ts';
import { isPartOf } from '../graph/cascade/links.ts';
import type { Node } from '../graph/cascade/node.ts';
import { objectsAmong } from '../graph/contents/among.ts';
import { contentOf } from '../graph/contents/reader.ts';
import type { ReleaseParts } from '../graph/contents/reader.ts';
import type { Client } from '../kube/client.ts';
import { ApiError, MissingRight, toApiError } from '../kube/errors.ts';
import { objects } from '../kube/list.ts';
import { CONFIG_MAP } from '../policy/evaluate/extension.ts';
import { grantHint } from '../policy/rights.ts';
import type { Cascades } from './cascades.ts';
import type { Searched } from './searched.ts';

export interface FoundRelease extends ReleaseParts {
  /** It has a record that is newer than the one that was judged. */
  readonly isOutdated: boolean;
}

/** Reads the parts of a release afresh, by name, since its namespace may hold many others. The graph learns what it finds. */
export class ReleaseReader {
  constructor(
    private readonly client: Client,
    private readonly cascades: Cascades,
  ) {}

  /** Throws if it cannot tell. */
  async read(release: Node, searched: Searched): Promise<FoundRelease> {
    const { client } = this;
    const { manifest = [], revision = 0 } = release.links?.release ?? {};
    const read = (kind: Kind, place: string | undefined, list: (whole: boolean) => AsyncIterable<KubeObject>) =>
      this.#partsAmong(release, searched, kind, place, list);
    const named = async (kind: Kind, wanted: readonly Named[]) => {
      const found = await read(kind, wanted[0]?.namespace, (whole) => objectsAmong(client, kind, wanted, { whole }));
      return found.map((object) => contentOf(kind, object));
    };

    const groups = manifest.flatMap((some) => {
      const kind = searched.kindOf(some);
      const namespace = kind?.namespaced ? some.namespace : undefined;
      if (!kind || (namespace !== release.namespace && !searched.takesOutside(kind))) return [];
      return { kind, wanted: [...some.names].map((name) => ({ namespace, name })) };
    });
    const members = await pMap(groups, ({ kind, wanted }) => named(kind, wanted), {
      concurrency: this.client.listsAtOnce,
    });
    const extension = await named(CONFIG_MAP, [extensionOf(release)]);
    const selection = { namespace: release.namespace, labelSelector: recordSelector(release.name) };
    const records = await read(RECORD, release.namespace, () => objects(client, RECORD, selection));
    records.sort((a, b) => revisionOf(a) - revisionOf(b));
    return {
      members: members.flat(),
      records: [...extension, ...records.map((record) => contentOf(RECORD, record))],
      isOutdated: records.some((record) => revisionOf(record) > revision),
    };
  }

  async #partsAmong(
    release: Node,
    { sources }: Searched,
    kind: Kind,
    place: string | undefined,
    list: (whole: boolean) => AsyncIterable<KubeObject>,
  ): Promise<KubeObject[]> {
    const collection = [...sources].find(
      (one) => is(one.kind, kind.kind, kind.group) && !one.name && (one.namespace ?? place) === place,
    );
    const search = collection && this.cascades.beginLookUp(collection);
    const parts: KubeObject[] = [];
    try {
      for await (const object of list(collection?.readsBody([]) ?? false)) {
        search?.put(object);
        const tag = releaseTagOf(kind, object);
        const isOwn = tag && releaseKey(tag) === releaseKey(release);
        if (isOwn && isPartOf(release.links, kind, object.metadata, tag)) parts.push(object);
      }
      return parts;
    } catch (thrown) {
      const { status, message, retryAfter, forbidden } = toApiError(thrown);
      const what = `cannot list ${resourceName(kind)} to find the parts of a release`;
      throw forbidden
        ? new MissingRight(`${what}: forbidden. ${grantHint()}`)
        : new ApiError(status, `${what}: ${message}`, retryAfter);
    } finally {
      search?.end(false, this.client.clock.now());
    }
  }
}
