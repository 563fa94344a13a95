import pMap from 'p-map';
import { resourceName, type Kind } from '../../api/kind.ts';
import { controllerOf, type KubeObject, type OwnerReference } from '../../api/object.ts';
import { summarize, type Item, type ObjectSummary } from '../../policy/evaluate/summary.ts';
import type { Client } from '../../kube/client.ts';
import { supports, type Catalog, type ServedKind } from '../../kube/discovery.ts';
import { toApiError, type ApiError } from '../../kube/errors.ts';
import { listIfSmall, objects } from '../../kube/list.ts';
import { monotonic } from '../../runtime/clock.ts';
import { MINUTE } from '../../runtime/duration.ts';
import { SharedReads } from '../../runtime/shared-reads.ts';
import { holdsOf, type Holds } from '../cascade/holds.ts';
import type { Unsearched } from '../cascade/unsearched.ts';
import { releaseTagOf, type ReleaseTag } from '../../api/release.ts';

/** An object that was found inside a namespace. */
export interface Content extends Item {
  readonly holds: Holds | undefined;
  readonly tag: ReleaseTag | undefined;
  /** The uids of the owners whose foreground deletion waits for it. */
  readonly blocks: readonly string[];
  readonly controller: OwnerReference | undefined;
  readonly finalizers: readonly string[];
}

/** All that one search could see in a namespace. */
export interface Contents extends Unsearched {
  readonly objects: readonly Content[];
  /** The kinds that were listed. */
  readonly listed: readonly Kind[];
  /** The Helm releases that a teardown takes. Some of their members may lie outside. */
  readonly releases?: readonly ReleaseParts[];
}

/** What is left of one release. */
export interface ReleaseParts {
  readonly members: readonly Content[];
  /** Its extension, and then its records from the oldest. */
  readonly records: readonly Content[];
}

export interface Unread {
  readonly kind: Kind;
  readonly error: ApiError;
}

export interface ContentsQuery {
  /** Without one, the whole cluster. */
  readonly namespace: string | undefined;
  readonly kinds: readonly Kind[];
  /** A list that began at this monotonic time or later will do. Without it, everything is read afresh. */
  readonly since?: number | undefined;
  /** The namespace's own version, if it is terminating. */
  readonly terminating?: ObjectSummary | undefined;
}

/** A number that changes with each object of this kind in this namespace, and is 0 if there is none. Nothing if no watch tells. */
export type VersionOf = (kind: Kind, namespace: string) => number | undefined;

interface Remembered {
  readonly version: number | undefined;
  readonly contents: readonly Content[];
}

type ByNamespace = ReadonlyMap<string | undefined, readonly Content[]>;

/** Once this many namespaces have asked for a kind lately, one list of the cluster is tried for them all. */
const SHARE_FROM = 3;
const LATELY = 10_000;
const MOST_REMEMBERED = 100;
const TRY_SHARING_AGAIN_AFTER = 5 * MINUTE;

/** The kinds that the namespace controller and the garbage collector work on, less those of APIs that are down. */
export function searchableKinds({ preferred, unavailable }: Catalog, namespace: string | undefined): ServedKind[] {
  return preferred.filter(
    (kind) =>
      supports(kind, 'list', 'delete') &&
      (kind.namespaced || namespace === undefined) &&
      !unavailable.includes(kind.apiVersion),
  );
}

/**
 * Reads what may hold up a terminating object. Two things keep that from costing namespaces × kinds. Namespaces share one
 * list of a kind that is small. And a kind is not listed again in a terminating namespace while it has no object there, or
 * the graph's watch on it has shown no change.
 */
export class ContentsReader {
  /** These three are by `resourceName`. */
  readonly #demand = new Map<string, { readonly kind: Kind; readonly since: number; readonly askedBy: Set<string> }>();
  readonly #shared = new SharedReads((key: string) => this.#listCluster(key));
  readonly #unsharedUntil = new Map<string, number>();
  readonly #remembered = new WeakMap<ObjectSummary, Map<string, Remembered>>();

  constructor(
    private readonly client: Client,
    private readonly versionOf: VersionOf,
  ) {}

  /** Shows `visit` every object of these kinds, until it gives false. Returns the kinds that failed. */
  async read(query: ContentsQuery, visit: (content: Content) => boolean): Promise<Unread[]> {
    const unread: Unread[] = [];
    let wantsMore = true;

    const readKind = async (kind: Kind) => {
      const { terminating } = query;
      for await (const content of terminating ? this.#recall(kind, query, terminating) : this.#list(kind, query)) {
        wantsMore &&= visit(content);
        if (!wantsMore) return;
      }
    };
    await pMap(
      query.kinds,
      async (kind) => {
        if (wantsMore) await readKind(kind).catch((error: unknown) => unread.push({ kind, error: toApiError(error) }));
      },
      { concurrency: this.client.listsAtOnce },
    );
    return unread.sort((a, b) => resourceName(a.kind).localeCompare(resourceName(b.kind)));
  }

  async *#recall(kind: Kind, query: ContentsQuery, terminating: ObjectSummary): AsyncGenerator<Content> {
    const known = this.#remembered.get(terminating) ?? new Map<string, Remembered>();
    this.#remembered.set(terminating, known);
    const [version, last] = [this.versionOf(kind, terminating.name), known.get(resourceName(kind))];
    if (version === 0 || last?.contents.length === 0) return;
    if (last && version !== undefined && version === last.version) {
      yield* last.contents;
      return;
    }

    const contents: Content[] = [];
    // A list that others share may be from before that version.
    for await (const content of this.#list(
      kind,
      version === undefined ? query : { ...query, since: monotonic.now() },
    )) {
      if (contents.length <= MOST_REMEMBERED) contents.push(content);
      yield content;
    }
    if (contents.length <= MOST_REMEMBERED) known.set(resourceName(kind), { version, contents });
  }

  async *#list(kind: Kind, { namespace, since }: ContentsQuery): AsyncGenerator<Content> {
    const shared = namespace !== undefined && since !== undefined && (await this.#sharedList(kind, namespace, since));
    if (shared) yield* shared.get(namespace) ?? [];
    else for await (const object of objects(this.client, kind, { namespace })) yield contentOf(kind, object);
  }

  #sharedList(kind: Kind, namespace: string, since: number): Promise<ByNamespace | undefined> | undefined {
    const key = resourceName(kind);
    if (monotonic.now() < (this.#unsharedUntil.get(key) ?? 0)) return undefined;
    const known = this.#demand.get(key);
    const isLately = known && monotonic.now() - known.since < LATELY;
    const demand = isLately ? { ...known, kind } : { kind, since: monotonic.now(), askedBy: new Set<string>() };
    this.#demand.set(key, demand);
    const isWorthIt = this.#shared.has(key, since) || demand.askedBy.add(namespace).size >= SHARE_FROM;
    return isWorthIt ? this.#shared.get(key, since) : undefined;
  }

  /** Nothing if the kind is large, or cannot be listed cluster-wide. Each namespace then asks for itself. */
  async #listCluster(key: string): Promise<ByNamespace | undefined> {
    const kind = this.#demand.get(key)?.kind;
    if (!kind) return undefined;
    const all = await listIfSmall(this.client, kind).catch(() => undefined);
    if (!all) this.#unsharedUntil.set(key, monotonic.now() + TRY_SHARING_AGAIN_AFTER);
    const byNamespace = new Map<string | undefined, Content[]>();
    for (const object of all ?? []) {
      const contents = byNamespace.get(object.metadata.namespace) ?? [];
      contents.push(contentOf(kind, object));
      byNamespace.set(object.metadata.namespace, contents);
    }
    return all && byNamespace;
  }
}

export function contentOf(kind: Kind, object: KubeObject): Content {
  const owners = object.metadata.ownerReferences?.filter((owner) => owner.blockOwnerDeletion) ?? [];
  return {
    kind,
    summary: summarize(kind, object),
    holds: holdsOf(kind, object),
    tag: releaseTagOf(kind, object),
    blocks: owners.map(({ uid }) => uid),
    controller: controllerOf(object),
    finalizers: object.metadata.finalizers ?? [],
  };
}
