import pMap from 'p-map';
import { parseJson, type Client } from './client.ts';
import { ApiError, toApiError } from './errors.ts';
import { listOne } from './list.ts';
import type { Resource } from './resource.ts';
import { SharedReads } from '../runtime/shared-reads.ts';
import { RELEASE } from '../api/release.ts';

export interface ServedKind extends Resource {
  readonly group: string;
  readonly namespaced: boolean;
  readonly verbs: readonly string[];
  readonly shortNames: readonly string[];
}

/** What the cluster serves. */
export interface Catalog {
  /** Every version of every kind. Groups come in the server's order of priority, and so do a group's versions. Last is Helm's Release. */
  readonly kinds: readonly ServedKind[];
  /** Each kind that the server has, once, at the most preferred version of its group that has it. */
  readonly preferred: readonly ServedKind[];
  /** The apiVersions of aggregated APIs that are down. */
  readonly unavailable: readonly string[];
}

interface GroupDiscovery {
  readonly metadata?: { readonly name?: string };
  readonly versions?: readonly {
    readonly version: string;
    readonly freshness?: string;
    readonly resources?: readonly {
      readonly resource: string;
      readonly responseKind?: { readonly kind?: string };
      readonly scope: string;
      readonly verbs?: readonly string[];
      readonly shortNames?: readonly string[];
    }[];
  }[];
}

/** Aggregated discovery answers in two requests, and still does while an aggregated API is down. */
const ACCEPT = 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList';

const nameOf = ({ plural, group }: ServedKind) => `${plural}.${group}`;

export class Discovery {
  readonly #documents = new Map<string, { etag: string | undefined; groups: readonly GroupDiscovery[] }>();
  /** What those say, until one changes. */
  #shown: Catalog | undefined;
  #last: { shown: Catalog; catalog: Catalog } | undefined;
  readonly #reads = new SharedReads(() => this.#read(), Infinity);

  constructor(private readonly client: Client) {}

  /**
   * Asks the server, unless it was asked since this monotonic time. While nothing changes that costs one empty
   * reply, and gives the same catalog object.
   */
  read(since = Infinity): Promise<Catalog> {
    return this.#reads.get(undefined, since);
  }

  async #read(): Promise<Catalog> {
    // The core group changes only with the server's version, and then the others do too.
    const readCore = () => this.#groups('/api');
    const [core, others] = await Promise.all([this.#shown ? undefined : readCore(), this.#groups('/apis')]);
    const shown = (this.#shown ??= toCatalog([...(core ?? (await readCore())), ...others]));
    const last = this.#last;
    const omitted = last && last.catalog !== shown ? await this.#omitted(last.catalog, shown) : [];
    const catalog = withOmitted(shown, omitted, last?.catalog);
    const isSame = last?.shown === shown && last.catalog.preferred.length === catalog.preferred.length;
    this.#last = isSame ? last : { shown, catalog };
    return this.#last.catalog;
  }

  /**
   * An API server that is starting can leave a CRD out, and what is of that kind would then not be searched. So a kind
   * stays until a list of it is not found or is forbidden. An API that is down is a matter of its own.
   */
  async #omitted(before: Catalog, { preferred, unavailable }: Catalog): Promise<ServedKind[]> {
    const served = new Set(preferred.map(nameOf));
    const isDown = ({ group }: ServedKind) => unavailable.some((apiVersion) => apiVersion.startsWith(`${group}/`));
    const isMissing = (kind: ServedKind) => !served.has(nameOf(kind)) && !isDown(kind);
    const omitted = new Set(before.preferred.filter((kind) => isMissing(kind) && supports(kind, 'list')));
    await pMap(
      [...omitted],
      (kind) =>
        listOne(this.client, kind, undefined).catch((error: unknown) => {
          if ([403, 404].includes(toApiError(error).status)) omitted.delete(kind);
        }),
      { concurrency: this.client.listsAtOnce },
    );
    return [...omitted];
  }

  async #groups(path: string): Promise<readonly GroupDiscovery[]> {
    const known = this.#documents.get(path);
    const headers = { Accept: ACCEPT, ...(known?.etag && { 'If-None-Match': known.etag }) };
    const { status, etag, body } = await this.client.send({ verb: 'get', path, headers, timeout: 15_000 });
    if (status === 304 && known) return known.groups;
    const { items: groups } = parseJson<{ items?: GroupDiscovery[] }>(body);
    if (!groups) throw new ApiError(0, 'the server has no aggregated discovery; Kubernetes 1.30 or later is needed');
    this.#documents.set(path, { etag, groups });
    this.#shown = undefined;
    return groups;
  }
}

function toCatalog(groups: readonly GroupDiscovery[]): Catalog {
  const kinds: ServedKind[] = [];
  const preferred = new Map<string, ServedKind>();
  const unavailable: string[] = [];
  for (const { metadata, versions = [] } of groups) {
    const group = metadata?.name ?? '';
    for (const { version, freshness, resources = [] } of versions) {
      const apiVersion = group ? `${group}/${version}` : version;
      if (freshness === 'Stale') unavailable.push(apiVersion);
      for (const { resource: plural, responseKind, scope, verbs = [], shortNames = [] } of resources) {
        if (!responseKind?.kind) continue;
        const kind = {
          group,
          apiVersion,
          kind: responseKind.kind,
          plural,
          namespaced: scope === 'Namespaced',
          verbs,
          shortNames,
        };
        kinds.push(kind);
        if (!preferred.has(nameOf(kind))) preferred.set(nameOf(kind), kind);
      }
    }
  }
  kinds.push({ ...RELEASE, verbs: ['list', 'watch'], shortNames: [] });
  return { kinds, preferred: [...preferred.values()], unavailable };
}

function withOmitted(shown: Catalog, omitted: readonly ServedKind[], before: Catalog | undefined): Catalog {
  if (!before || omitted.length === 0) return shown;
  const names = new Set(omitted.map(nameOf));
  const versions = before.kinds.filter((kind) => names.has(nameOf(kind)));
  return { ...shown, kinds: [...shown.kinds, ...versions], preferred: [...shown.preferred, ...omitted] };
}

export function supports(kind: ServedKind, ...verbs: readonly string[]): boolean {
  return verbs.every((verb) => kind.verbs.includes(verb));
}

export function apiServiceName(apiVersion: string): string {
  return apiVersion.split('/').reverse().join('.');
}
