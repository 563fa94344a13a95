import type { Kind, Named } from '../../api/kind.ts';
import type { Readiness } from '../../api/status.ts';
import type { UseState } from '../../decide/protections.ts';
import type { User } from '../../graph/uses/reference.ts';
import { cannotSeeUsers, usersAreDown, type Use } from '../../graph/uses/use.ts';
import type { UsesThatKeep } from '../../graph/uses/users.ts';
import type { Candidates } from './candidates.ts';
import type { BuiltInUsers, CustomUsers } from './sources.ts';

export interface Sources<Entry> {
  readonly builtIn: readonly BuiltInUsers<Entry>[];
  readonly custom: readonly CustomUsers<Entry>[];
  /** The apiVersions of aggregated APIs that are down. */
  readonly unavailable: readonly string[];
}

/** The kinds whose uses count for one view, and whether they can be trusted. */
export class ViewUsers<Entry extends { readonly summary: Named }> {
  sources: Sources<Entry> = { builtIn: [], custom: [], unavailable: [] };
  /** The newest candidate at the end of the view's first list. */
  firstListEnd: number | undefined;
  /** Every kind has been read, for all that the first list showed. Before that, no object passes for unused. */
  isKnown = false;
  isCurrent = false;
  /** The first thing that keeps it from seeing every user. */
  problem: Readiness | undefined;

  constructor(
    readonly target: Kind,
    readonly uses: UsesThatKeep,
    readonly candidates: Candidates<Entry>,
    /** Its watches serve one team alone, so they are not opened before they are needed. */
    private readonly isLazy = false,
  ) {}

  /** No object has come near its end yet, so nothing needs to be read. */
  get isDormant(): boolean {
    return this.isLazy && this.candidates.latest === 0;
  }

  useOf(entry: Entry): Use | undefined {
    const { namespace, name } = entry.summary;
    if (this.uses === 'workloads') {
      return useIn(this.sources.builtIn, { kind: this.target.kind, namespace, name, labels: undefined });
    }
    const candidate = this.candidates.of(entry);
    if (candidate?.evidentUse) return { evident: candidate.evidentUse };
    return candidate && (useIn(this.sources.builtIn, candidate) ?? useIn(this.sources.custom, candidate));
  }

  stateOf(entry: Entry): UseState {
    if (this.useOf(entry)) return 'used';
    return this.isKnown && (this.uses === 'workloads' || this.candidates.of(entry)) ? 'unused' : 'unknown';
  }

  /** The custom kinds that have not been searched since this object came, or else since the first list ended. */
  unsearched(entry?: Entry): CustomUsers<Entry>[] {
    const serial = entry ? this.candidates.of(entry)?.serial : this.firstListEnd;
    return this.sources.custom.filter(({ covers }) => serial !== undefined && covers < serial);
  }

  /** Goes by the sources as they are now. */
  refresh(): void {
    const { builtIn, custom, unavailable } = this.sources;
    const all = [...builtIn, ...custom];
    const { firstListEnd = Infinity } = this;
    const isRead = firstListEnd < Infinity && all.every(({ covers }) => covers >= firstListEnd);
    const failed = all.flatMap(({ kind, error }) => (error ? { kind, error } : []));
    this.isKnown = isRead && unavailable.length === 0;
    this.isCurrent = this.isDormant || (this.isKnown && all.every(({ synced }) => synced));
    this.problem = cannotSeeUsers(failed, this.uses) ?? usersAreDown(unavailable);
  }
}

function useIn<Used>(sources: readonly { userOf(used: Used): User | undefined }[], used: Used): Use | undefined {
  for (const source of sources) {
    const user = source.userOf(used);
    if (user) return { user };
  }
  return undefined;
}
