import type { Account } from '../decide/account.ts';
import type { Book } from '../decide/book.ts';
import type { Entry } from '../decide/entry.ts';
import { Ledger } from '../decide/ledger.ts';
import type { Client } from '../kube/client.ts';
import type { Catalog, Discovery } from '../kube/discovery.ts';
import { toApiError, type ApiError } from '../kube/errors.ts';
import { pages } from '../kube/list.ts';
import type { Globs } from '../policy/glob.ts';
import { objectName, resourceName, type Kind } from '../policy/kind.ts';
import type { Policy } from '../policy/policy.ts';
import type { Surroundings } from './contents.ts';
import { byBook, Coverage, type Sources } from './coverage.ts';
import type { Hold } from './hold.ts';
import { intake } from './intake.ts';
import { hasBlockers, plannedReleases, type Release } from './releases.ts';
import { Search } from './search.ts';
import { dependsOnSurroundings, lookAround } from './surroundings.ts';

/** The operator's data path, run once: lists in place of streams, and no writer. */
export class Census implements Sources {
  readonly ledger = new Ledger();
  readonly holds = new Map<Entry, Hold>();
  readonly search: Search;
  readonly #surroundings = new Map<Account, Map<Entry, Surroundings>>();
  readonly #errors = new Map<Book, ApiError | undefined>();

  constructor(
    private readonly client: Client,
    private readonly discovery: Discovery,
    private readonly catalog: Catalog,
    private readonly progress: (doing: string) => void,
  ) {
    this.search = new Search(client, catalog);
  }

  cover(policy: Policy, protectedNamespaces: Globs): Coverage {
    const coverage = new Coverage(policy, protectedNamespaces, this);
    coverage.resolve(this.catalog);
    return coverage;
  }

  inSync(kind: Kind): boolean {
    return this.#errors.has(this.ledger.book(kind)) && !this.errorOf(kind);
  }

  errorOf(kind: Kind): ApiError | undefined {
    return this.#errors.get(this.ledger.book(kind));
  }

  /** Judges every object of these accounts' kinds. */
  async count(accounts: readonly Account[]): Promise<void> {
    for (const [book, own] of byBook(this.ledger, accounts)) {
      this.ledger.assign(book, own, this.client.clock.now());
      await this.list(book);
    }
    this.ledger.advance(this.client.clock.now());
  }

  /** A kind that fails is noted, and fails alone. Losing the cluster, or the login, ends the census. */
  async list(book: Book, namespace?: string): Promise<void> {
    const into = intake(this.ledger, book, this.client.clock);
    const whole = book.accounts.some(({ scope }) => scope.policy.readsBody);
    let read = 0;
    try {
      into.beginList();
      for await (const { items } of pages(this.client, book.kind, { whole, namespace })) {
        for (const object of items) into.put(object);
        this.progress(`reading ${resourceName(book.kind)}: ${(read += items.length)}`);
      }
      into.endList();
      this.#errors.set(book, undefined);
    } catch (thrown) {
      const error = toApiError(thrown);
      if (error.status === 0 || error.status === 401) throw error;
      this.#errors.set(book, error);
    }
  }

  /** Takes the looks that the operator would take before it acts: at what may keep an object, and for blockers. */
  async investigate(accounts: readonly Account[]): Promise<void> {
    for (const account of accounts) {
      const { kind, policy } = account.scope;
      for (const entry of account.backlog()) await this.lookAround(account, entry);
      for (const entry of account.terminating) {
        const isStuck = entry.claims.some(({ standing }) => standing?.state === 'stuck');
        const mayRelease = policy.removals.size > 0 && hasBlockers(kind, entry.subject);
        if (this.holds.has(entry) || !(isStuck || mayRelease)) continue;
        this.progress(`finding what holds ${kind.kind} ${entry.subject.name}`);
        this.holds.set(entry, await this.search.explain({ kind, subject: entry.subject }));
      }
    }
  }

  releases(accounts: readonly Account[]): Release[] {
    return [...plannedReleases(this.ledger, accounts, (entry) => this.holds.get(entry)).values()];
  }

  surroundingsIn(account: Account): ReadonlyMap<Entry, Surroundings> {
    return this.#surroundings.get(account) ?? new Map<Entry, Surroundings>();
  }

  async lookAround(account: Account, entry: Entry): Promise<void> {
    const { scope } = account;
    if (!dependsOnSurroundings(scope)) return;
    this.progress(`looking for what keeps ${objectName(scope.kind, entry.subject)}`);
    try {
      const found = await lookAround(this.client, this.discovery, scope, entry.subject);
      const known = this.#surroundings.get(account) ?? new Map<Entry, Surroundings>();
      this.#surroundings.set(account, known.set(entry, found));
      this.ledger.setBack(account, entry, found.kept, this.client.clock.now());
    } catch (error) {
      const failed = { state: 'failed', forbidden: false, detail: toApiError(error).message } as const;
      this.ledger.setBack(account, entry, failed, this.client.clock.now());
    }
  }
}
