import type { Account } from '../decide/account.ts';
import { mismatch, type Mismatch } from '../decide/match.ts';
import type { KubeObject } from '../decide/object.ts';
import { dueAt } from '../decide/verdict.ts';
import { claimOf } from '../decide/entry.ts';
import type { Client } from '../kube/client.ts';
import { get } from '../kube/list.ts';
import type { Instant } from '../policy/duration.ts';
import type { Globs } from '../policy/glob.ts';
import { describeFault } from '../policy/fault.ts';
import { NAMESPACE, resourceName, type Kind } from '../policy/kind.ts';
import type { Compiled, Policy } from '../policy/policy.ts';
import { cautions } from './cautions.ts';
import type { Census } from './census.ts';
import type { Hold } from './hold.ts';
import { namespaceFacts } from './intake.ts';
import { conditionsOf, dueSince, outlookOf, type Outlook } from './outlook.ts';
import { removalsIn, type PlannedRemoval } from './plan.ts';
import { guardOf } from './releases.ts';

/** What one policy makes of one object. */
export type Opinion = { readonly name: string } & (
  | { readonly matched: false; readonly invalid: string }
  | { readonly matched: false; readonly mismatch: Mismatch }
  | ({
      readonly matched: true;
      readonly acts: boolean;
      readonly notes: string[];
      readonly finalizers: readonly PlannedRemoval[];
    } & Outlook)
);

export interface Question {
  readonly kind: Kind;
  readonly object: KubeObject;
  /** What holds it, if it is terminating. */
  readonly hold: Hold | undefined;
  readonly policies: ReadonlyMap<string, Compiled>;
  readonly protectedNamespaces: Globs;
  /** What only the operator knows of a policy, given since when the object has been due under it. */
  readonly operatorNotes: (policy: Policy, dueSince: Instant) => string[];
}

/** Puts one object through the ledger. Its siblings are read only if a policy ranks them. */
export async function opinionsOn(client: Client, census: Census, question: Question): Promise<Opinion[]> {
  const { kind, object, policies, protectedNamespaces } = question;
  const { ledger } = census;
  const name = kind.kind === NAMESPACE.kind ? object.metadata.name : object.metadata.namespace;
  const namespace = name === undefined ? undefined : await get(client, NAMESPACE, { name }).catch(() => undefined);
  if (namespace) ledger.setNamespace(namespace.metadata.name, namespaceFacts(namespace), client.clock.now());

  const opinions = new Map<string, Opinion | Account>();
  for (const [name, compiled] of policies) {
    if ('faults' in compiled) {
      opinions.set(name, { name, matched: false, invalid: compiled.faults.map(describeFault).join('; ') });
      continue;
    }
    const { accounts, problem } = census.cover(compiled.policy, protectedNamespaces);
    const wanted = compiled.policy.spec.targets.map((target) => target.kind).join(', ');
    const otherwise: Opinion =
      problem?.reason === 'InvalidSpec'
        ? { name, matched: false, invalid: problem.message }
        : { name, matched: false, mismatch: { field: 'targets', wanted, found: kind.kind } };
    opinions.set(name, accounts.find(({ scope }) => resourceName(scope.kind) === resourceName(kind)) ?? otherwise);
  }

  const accounts = [...opinions.values()].filter((opinion) => 'scope' in opinion);
  const versions = new Map<string, KubeObject>();
  for (const book of new Set(accounts.map(({ scope }) => ledger.book(scope.kind)))) {
    ledger.assign(
      book,
      accounts.filter(({ scope }) => ledger.book(scope.kind) === book),
      client.clock.now(),
    );
    const version =
      book.kind.apiVersion === kind.apiVersion ? object : ((await get(client, book.kind, object.metadata)) ?? object);
    versions.set(book.kind.apiVersion, version);
    if (book.accounts.some(({ ranking }) => ranking)) await census.list(book, object.metadata.namespace);
    ledger.observe(book, version, client.clock.now());
  }

  const answers: Opinion[] = [];
  for (const opinion of opinions.values()) {
    if (!('scope' in opinion)) answers.push(opinion);
    else {
      answers.push(
        await opinionOf(client, census, opinion, {
          ...question,
          object: versions.get(opinion.scope.kind.apiVersion) ?? object,
        }),
      );
    }
  }
  return answers;
}

async function opinionOf(
  client: Client,
  census: Census,
  account: Account,
  { object, hold, operatorNotes }: Question,
): Promise<Opinion> {
  const { ledger } = census;
  const { scope } = account;
  const { name, namespaceSelector } = scope.policy;
  const entry = ledger.book(scope.kind).find(object.metadata);
  if (entry && hold) census.holds.set(entry, hold);
  const mayExpire = entry && ['due', 'waiting'].includes(claimOf(entry, account)?.standing?.state ?? '');
  if (mayExpire && scope.policy.deletes) await census.lookAround(account, entry);
  const [claim, outlook] = entry ? [claimOf(entry, account), outlookOf(census, account, entry)] : [];
  if (!entry || !claim || !outlook) {
    const facts = ledger.namespace(object.metadata.namespace ?? '');
    const contrast = { wanted: '', found: '', ...namespaceSelector?.contrast(facts?.labels) };
    const byNamespace = {
      field: 'namespaceSelector',
      ...contrast,
      ...(!facts && { found: 'a namespace that you may not read' }),
    };
    return { name, matched: false, mismatch: mismatch(scope, object) ?? byNamespace };
  }

  const now = client.clock.now();
  const willGo = outlook.state === 'due' || outlook.reason === 'NotDue';
  const releases = census.releases([account]).filter(({ serves }) => serves.some((served) => served.entry === entry));
  const notes = conditionsOf(scope.policy, willGo ? Math.max(now, dueAt(entry.subject, claim.verdict)) : undefined);
  notes.push(...cautions(census, [account], (other) => other === entry));
  const guard = hold && scope.policy.removals.size > 0 && guardOf(ledger, [account], scope, hold);
  if (guard) notes.push(`it releases nothing here: ${guard}`);
  if (account.ranking && census.errorOf(scope.kind)) {
    notes.push('keepLast could not be worked out, since its siblings could not be listed');
  }
  notes.push(...operatorNotes(scope.policy, dueSince(account, [entry])));
  return {
    name,
    matched: true,
    acts: !scope.policy.reportOnly,
    ...outlook,
    notes,
    finalizers: removalsIn(releases, now),
  };
}
