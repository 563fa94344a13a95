import type { Kind, Named } from '../../api/kind.ts';
import type { Readiness } from '../../api/status.ts';
import { programUserOf } from '../../graph/uses/programs.ts';
import { Readers } from '../../graph/uses/readers.ts';
import type { User } from '../../graph/uses/reference.ts';
import { holderOf, TermIndex } from '../../graph/uses/terms.ts';
import { describeMissing, describeTie, termFor, type Tie } from '../../graph/uses/ties.ts';
import { cannotSeeUsers, type Use, usersAreDown } from '../../graph/uses/use.ts';
import { isLeftover, KINDS_BESIDE_WORKLOADS, type UsesThatKeep } from '../../graph/uses/users.ts';
import { ApiError } from '../../kube/errors.ts';
import type { UseState } from '../../policy/evaluate/unused.ts';
import type { Candidate, Candidates } from './candidates.ts';
import { ConfigMapData } from './config-map-data.ts';
import { BuiltInUsers, CustomUsers, type UserSource } from './sources.ts';

export interface Sources<Entry> {
  readonly builtIn: readonly BuiltInUsers<Entry>[];
  readonly custom: readonly CustomUsers<Entry>[];
  readonly data?: ConfigMapData<Entry> | undefined;
  /** Helm's records. While they cannot be read, every release passes for installed. */
  readonly releases: readonly BuiltInUsers<Entry>[];
  /** The apiVersions of aggregated APIs that are down. */
  readonly unavailable: readonly string[];
}

/** The kinds whose uses count for one view, and whether they can be trusted. */
export class ViewUsers<Entry extends { readonly summary: Named }> {
  /** The newest candidate at the end of the view's first list. */
  firstListEnd: number | undefined;
  /** Every kind has been read, for all that the first list showed. Before that, no object passes for unused. */
  isKnown = false;
  isCurrent = false;
  /** `unread` until Helm's records have been listed or refused. */
  releases: 'unread' | 'known' | 'hidden' = 'unread';
  /** The first thing that keeps it from seeing every user. */
  problem: Readiness | undefined;
  readers = new Readers([]);
  #sources: Sources<Entry> = { builtIn: [], custom: [], releases: [], unavailable: [] };
  #terms: readonly TermIndex[] = [];

  constructor(
    readonly target: Kind,
    readonly uses: UsesThatKeep,
    readonly candidates: Candidates<Entry>,
    /** Its watches serve one team alone, so they are not opened before they are needed. */
    private readonly isLazy = false,
  ) {}

  get sources(): Sources<Entry> {
    return this.#sources;
  }

  set sources(sources: Sources<Entry>) {
    const isSame = ({ terms }: BuiltInUsers<Entry>, index: number) => terms === this.#terms[index];
    this.#sources = sources;
    if (sources.builtIn.length === this.#terms.length && sources.builtIn.every(isSame)) return;
    this.#terms = sources.builtIn.map(({ terms }) => terms);
    this.readers = new Readers(this.#terms);
  }

  /** Nothing passes for unused unless all of these can be read. */
  get required(): UserSource[] {
    const { builtIn, custom, data } = this.sources;
    return [...builtIn, ...(data ? [data] : []), ...custom];
  }

  /** No object has come near its end yet, so nothing needs to be read. */
  get isDormant(): boolean {
    return this.isLazy && this.candidates.latest === 0;
  }

  useOf(entry: Entry): Use | undefined {
    const { namespace, name } = entry.summary;
    if (this.uses === 'workloads') {
      const user = userIn(this.sources.builtIn, { kind: this.target.kind, namespace, name, labels: undefined });
      return user && { user };
    }
    const candidate = this.candidates.of(entry);
    return candidate && this.#useOf(candidate, new Set());
  }

  /** What an unused object was left behind by, in words. */
  missingOf(entry: Entry): string | undefined {
    return describeMissing(this.candidates.of(entry)?.ties ?? []);
  }

  stateOf(entry: Entry): UseState {
    if (this.useOf(entry)) return 'used';
    return this.isKnown && (this.uses === 'workloads' || this.candidates.of(entry)) ? 'unused' : 'unknown';
  }

  /** Of the newest candidate that this object's use depends on: itself, or a ConfigMap whose data leads to it. */
  serialOf(entry: Entry): number {
    const candidate = this.candidates.of(entry);
    const chain = new Set(candidate && [candidate]);
    for (const link of chain) {
      for (const configMap of this.sources.data?.configMapsNaming(link) ?? []) chain.add(configMap);
    }
    return [...chain].reduce((newest, { serial }) => Math.max(newest, serial), 0);
  }

  /** The custom kinds that have not been searched since this object came, or else since the first list ended. */
  unsearched(entry?: Entry): CustomUsers<Entry>[] {
    const serial = entry ? this.serialOf(entry) : this.firstListEnd;
    return this.sources.custom.filter(({ covers }) => serial !== undefined && covers < serial);
  }

  isDataSearchedFor(entry: Entry): boolean {
    return (this.sources.data?.coversIn(entry.summary.namespace) ?? Infinity) >= this.serialOf(entry);
  }

  isSearchedFor(entry: Entry): boolean {
    return this.isDataSearchedFor(entry) && this.unsearched(entry).length === 0;
  }

  /** Goes by the sources as they are now. */
  refresh(): void {
    const { required, sources, firstListEnd = Infinity } = this;
    const isRead = firstListEnd < Infinity && required.every(({ covers }) => covers >= firstListEnd);
    const failed = required.flatMap(({ kind, error }) => (error ? { kind, error } : []));
    const isHidden = ({ covers, error }: UserSource) => error && (error.forbidden || covers < 0);
    if (sources.releases.length === 0 || sources.releases.some(isHidden)) this.releases = 'hidden';
    else this.releases = sources.releases.every(({ covers }) => covers >= 0) ? 'known' : 'unread';
    this.isKnown = isRead && this.releases !== 'unread' && sources.unavailable.length === 0;
    this.isCurrent = this.isDormant || (this.isKnown && required.every(({ synced }) => synced));
    this.problem = this.cannotSee(failed) ?? usersAreDown(sources.unavailable);
  }

  cannotSee(failed: readonly { kind: Kind; error: ApiError }[]): Readiness | undefined {
    return cannotSeeUsers(failed, isLeftover(this.target) ? 'leftovers' : this.uses);
  }

  /** `asked` has the ConfigMaps that have been asked about already. Those that only name each other are all unused. */
  #useOf(candidate: Candidate<Entry>, asked: Set<string>): Use | undefined {
    const tie = candidate.ties.find((one) => this.#exists(one));
    const evident = candidate.evidentUse ?? (tie && describeTie(tie));
    if (evident !== undefined) return { evident };
    const { builtIn, custom } = this.sources;
    const user = userIn(builtIn, candidate) ?? userIn(custom, candidate) ?? this.#userBeside(candidate, asked);
    return user && { user };
  }

  #exists(tie: Tie): boolean {
    const isRelease = tie.kind === 'Release';
    const indexes = isRelease ? this.sources.releases.map(({ terms }) => terms) : this.#terms;
    const cannotTell = isRelease ? this.releases === 'hidden' : indexes.length === 0;
    return cannotTell || holderOf(indexes, tie.namespace, termFor(tie)) !== undefined;
  }

  #userBeside(candidate: Candidate<Entry>, asked: Set<string>): User | undefined {
    const { kind, namespace, uid } = candidate;
    if (namespace === undefined || !KINDS_BESIDE_WORKLOADS.includes(kind)) return undefined;
    const workload = programUserOf(this.#terms, candidate) ?? this.readers.readerOf(namespace, kind);
    if (workload) return workload;
    const { data } = this.sources;
    asked.add(uid);
    const configMap = data?.configMapsNaming(candidate).find((one) => !asked.has(one.uid) && this.#useOf(one, asked));
    return data && configMap && { kind: data.kind, namespace, name: configMap.name, field: 'data' };
  }
}

function userIn<Used>(sources: readonly { userOf(used: Used): User | undefined }[], used: Used): User | undefined {
  for (const source of sources) {
    const user = source.userOf(used);
    if (user) return user;
  }
  return undefined;
}
