import type { Instant } from '../policy/duration.ts';
import { sameKind, type Kind } from '../policy/kind.ts';
import type { Account } from './account.ts';
import { Book, type Identity } from './book.ts';
import { Comebacks } from './comebacks.ts';
import { claimOf, type Claim, type Entry } from './entry.ts';
import { Heap, NOWHERE } from './heap.ts';
import { match } from './match.ts';
import type { KubeObject } from './object.ts';
import { Receipt } from './receipt.ts';
import { standingOf, type Case, type NamespaceFacts, type Setback } from './standing.ts';
import { subjectOf, type Subject } from './subject.ts';
import { dueAt, judge, type Verdict } from './verdict.ts';

type Judgement = Pick<Claim, 'account' | 'verdict'>;

/**
 * What every policy makes of every object that it matches. An object is judged when it arrives and then dropped.
 * Whatever can change without it (the time, its namespace, its rank) is applied to the small entry that remains.
 */
export class Ledger {
  readonly #books = new Set<Book>();
  readonly #booksByIdentity = new WeakMap<Kind, Book>();
  readonly #namespaces = new Map<string, NamespaceFacts>();
  readonly #alarms = new Heap<Entry>((a, b) => a.wakeAt < b.wakeAt);
  readonly #receipts = new Map<string, Receipt>();
  readonly #comebacks = new Comebacks();

  /** Kinds are equal by value. This is asked several times for each write, so it also remembers them by identity. */
  book(kind: Kind): Book {
    const known = this.#booksByIdentity.get(kind);
    if (known) return known;
    const book = [...this.#books].find((other) => sameKind(other.kind, kind)) ?? new Book(kind);
    this.#books.add(book);
    this.#booksByIdentity.set(kind, book);
    return book;
  }

  /** Sets the accounts of a kind. New ones fill as objects are observed; those left out are emptied. */
  assign(book: Book, accounts: readonly Account[], now: Instant): void {
    const closed = new Set(book.accounts.filter((account) => !accounts.includes(account)));
    book.accounts = accounts;
    if (closed.size === 0) return;
    for (const entry of book) {
      const remaining = entry.claims.filter(({ account }) => !closed.has(account));
      if (remaining.length < entry.claims.length) this.#settle(entry, entry.subject, remaining, now);
      if (!this.#isOfInterest(entry)) book.remove(entry);
    }
  }

  /** The kind is no longer watched, so nothing can be confirmed gone. */
  close(book: Book, now: Instant): void {
    for (const { subject } of book) this.#receipts.delete(subject.uid);
    this.assign(book, [], now);
    for (const entry of book) book.remove(entry);
  }

  observe(book: Book, object: KubeObject, now: Instant): void {
    const known = book.find(object.metadata);
    let subject: Subject | undefined;
    const judgements: Judgement[] = [];
    for (const account of book.accounts) {
      const matched = match(account.scope, object);
      if (matched === false || this.#claimedAsTwin(account, object.metadata)) continue;
      subject ??= this.#subjectOf(book.kind, object);
      judgements.push({ account, verdict: judge(account.scope, object, subject, matched) });
    }
    if (!subject && !known) return this.#comebacks.appeared(book.kind, object.metadata, [], now);
    subject ??= this.#subjectOf(book.kind, object);

    const entry = known ?? { subject, claims: [], wakeAt: Infinity, position: NOWHERE, epoch: 0 };
    entry.epoch = book.epoch;
    if (!known) {
      const dueUnder = judgements
        .filter(({ verdict }) => dueAt(entry.subject, verdict) <= Math.max(now, entry.subject.createdAt))
        .map(({ account }) => account.scope.policy.name);
      this.#comebacks.appeared(book.kind, subject, dueUnder, now);
      book.add(entry);
    }
    this.#settle(entry, subject, judgements, now);
    if (!this.#isOfInterest(entry)) book.remove(entry);
  }

  /** The watch says that an object is gone. */
  forget(book: Book, identity: Identity, now: Instant): void {
    const entry = book.find(identity);
    if (!entry) return;
    const receipt = this.#receipts.get(entry.subject.uid);
    this.#receipts.delete(entry.subject.uid);
    this.#settle(entry, entry.subject, [], now);
    book.remove(entry);
    receipt?.confirmGone();
  }

  beginList(book: Book): void {
    book.epoch++;
  }

  /** Only a whole list proves that what it did not show is gone. */
  endList(book: Book, now: Instant): void {
    for (const entry of book) if (entry.epoch !== book.epoch) this.forget(book, entry.subject, now);
    for (const account of book.accounts) account.listed = true;
  }

  namespace(name: string): NamespaceFacts | undefined {
    return this.#namespaces.get(name);
  }

  get namespaceCount(): number {
    return this.#namespaces.size;
  }

  namespaceNames(): Iterable<string> {
    return this.#namespaces.keys();
  }

  setNamespace(name: string, facts: NamespaceFacts | undefined, now: Instant): void {
    if (JSON.stringify(facts) === JSON.stringify(this.#namespaces.get(name))) return;
    if (facts) this.#namespaces.set(name, facts);
    else this.#namespaces.delete(name);
    for (const book of this.#books) for (const entry of book.inNamespace(name)) this.review(entry, now);
  }

  get nextAlarm(): Instant {
    return this.#alarms.first?.wakeAt ?? Infinity;
  }

  advance(now: Instant): void {
    for (let entry = this.#alarms.first; entry && entry.wakeAt <= now; entry = this.#alarms.first) {
      this.review(entry, now);
    }
  }

  /** When the next of this account's waiting objects falls due. */
  nextDeadline(account: Account): Instant {
    if (account.nextDeadline !== undefined) return account.nextDeadline;
    let earliest = Infinity;
    // An entry wakes no later than any of its deadlines, so one that wakes after `earliest` cannot improve on it.
    this.#alarms.explore((entry) => {
      earliest = Math.min(earliest, waitingUntil(entry.subject, claimOf(entry, account)));
      return entry.wakeAt < earliest;
    });
    return (account.nextDeadline = earliest);
  }

  /** Brings an entry's standings up to date. */
  review(entry: Entry, now: Instant): void {
    this.#settle(entry, entry.subject, entry.claims, now);
  }

  setBack(account: Account, entry: Entry, setback: Setback | undefined, now: Instant): void {
    if (!account.expired.has(entry)) return;
    if (setback) account.setbacks.set(entry, setback);
    else account.setbacks.delete(entry);
    this.review(entry, now);
  }

  /** Taken before a write to an object that the ledger holds, since the object may be gone before the reply comes. */
  receiptFor({ subject }: Entry): Receipt {
    const receipt = this.#receipts.get(subject.uid) ?? new Receipt();
    this.#receipts.set(subject.uid, receipt);
    return receipt;
  }

  /** A DELETE was accepted. The object is pending until the watch says that it is gone. */
  asked({ scope }: Account, entry: Entry, receipt: Receipt, now: Instant): void {
    receipt.askedAt = now;
    this.#comebacks.deleted(scope, entry.subject, now);
    this.review(entry, now);
  }

  caseOf(entry: Entry, account: Account, verdict: Verdict): Case {
    const { subject } = entry;
    return {
      scope: account.scope,
      subject,
      verdict,
      namespace: subject.namespace === undefined ? undefined : this.#namespaces.get(subject.namespace),
      askedAt: this.#receipts.get(subject.uid)?.askedAt,
      recreated: this.#comebacks.isRecreated(account.scope, subject),
      amongLast: account.ranking?.isAmongLast(entry) ?? false,
      setback: account.setbacks.get(entry),
    };
  }

  /** The one place where claims change. */
  #settle(entry: Entry, subject: Subject, judgements: readonly Judgement[], now: Instant): void {
    const { subject: formerSubject, claims: formerClaims } = entry;
    const ending = subject.ending !== undefined || this.#receipts.get(subject.uid)?.askedAt !== undefined;
    const displaced: Entry[] = [];
    let wakeAt = Infinity;

    entry.subject = subject;
    const claims = judgements.map(({ account, verdict }) => {
      const rank = verdict.is === 'timed' && !ending ? verdict.rank : undefined;
      if (account.ranking) displaced.push(...account.ranking.set(entry, subject, rank));
      const { standing, until } = standingOf(this.caseOf(entry, account, verdict), now);
      wakeAt = Math.min(wakeAt, until);
      return account.claim(verdict, standing);
    });
    entry.claims = claims[0]?.account.share(claims) ?? claims;
    entry.wakeAt = wakeAt;
    if (wakeAt < Infinity) this.#alarms.put(entry);
    else this.#alarms.remove(entry);

    const post = (account: Account, before: Claim | undefined, after: Claim | undefined) => {
      if (before && after && subject === formerSubject && before.standing === after.standing) return;
      account.moveDeadline(waitingUntil(formerSubject, before), waitingUntil(subject, after));
      account.post(entry, before, after);
    };
    const former = new Map(formerClaims.map((claim) => [claim.account, claim]));
    for (const after of entry.claims) {
      post(after.account, former.get(after.account), after);
      former.delete(after.account);
    }
    for (const [account, before] of former) {
      displaced.push(...(account.ranking?.set(entry, subject, undefined) ?? []));
      post(account, before, undefined);
    }
    for (const other of displaced) this.review(other, now);
  }

  /** An object that was written to is followed to its end, even if it stops matching on the way. */
  #isOfInterest(entry: Entry): boolean {
    return entry.claims.length > 0 || this.#receipts.has(entry.subject.uid);
  }

  /** One object may be served under two groups or versions. A policy that reaches both claims it once. */
  #claimedAsTwin(account: Account, identity: Identity): boolean {
    return account.twins.some((twin) => {
      const entry = identity.uid ? this.book(twin.scope.kind).find(identity) : undefined;
      return entry !== undefined && claimOf(entry, twin) !== undefined;
    });
  }

  #subjectOf(kind: Kind, object: KubeObject): Subject {
    const { namespace } = object.metadata;
    return subjectOf(kind, object, namespace === undefined ? undefined : this.#namespaces.get(namespace)?.name);
  }
}

function waitingUntil(subject: Subject, claim: Claim | undefined): Instant {
  return claim?.standing?.state === 'waiting' ? dueAt(subject, claim.verdict) : Infinity;
}
