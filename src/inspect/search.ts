import { referenceTo, subjectOf } from '../decide/subject.ts';
import type { Client } from '../kube/client.ts';
import type { Catalog } from '../kube/discovery.ts';
import { toApiError } from '../kube/errors.ts';
import { lookUp, objects } from '../kube/list.ts';
import { at, textAt } from '../policy/json.ts';
import { builtInKind, is, resourceName } from '../policy/kind.ts';
import { argoCdWaitOf, isHeldByArgoCd } from './applications.ts';
import { finalizationOf } from './finalization.ts';
import type { Cause, Hold, Waiting } from './hold.ts';
import { awaitedNodes, NODE, nodeTrouble } from './nodes.ts';
import { refusedAmong } from './refusals.ts';
import { describeUnread, survey, type Item, type Survey } from './survey.ts';
import { apiServiceName } from './targets.ts';
import { claimUsers } from './volumes.ts';

const MAX_DEPTH = 16;
const MAX_INSTANCES = 100;
const MAX_APPLICATIONS = 100;
const CLAIM = builtInKind('PersistentVolumeClaim');

interface Trail {
  /** The uids that lead down to here. */
  readonly above: readonly string[];
  /** Trees that were cut short by a cycle or by depth. They hold only for the object that the search began from. */
  readonly provisional: Map<string, Hold>;
}

interface Blocking {
  readonly items: readonly Item[];
  readonly gap?: string | undefined;
}

/**
 * Finds what holds terminating objects. One search shares all that it reads, so a thousand stuck objects in a namespace
 * cost one look through it. It only reads, and reports what it could not read instead of failing.
 */
export class Search {
  readonly #surveys = new Map<string | undefined, Promise<Survey>>();
  readonly #claimUsers = new Map<string, Promise<Map<string, Item[]>>>();
  readonly #podNodes = new Map<string | undefined, Promise<Map<string, string>>>();
  readonly #nodes = new Map<string, Promise<string>>();
  readonly #applications = new Map<string, Promise<Cause[]>>();
  readonly #explained = new Map<string, Hold>();
  readonly #final = new Set<Hold>();

  constructor(
    private readonly client: Client,
    private readonly catalog: Catalog,
  ) {}

  explain(item: Item): Promise<Hold> {
    return this.#explain(item, { above: [], provisional: new Map() });
  }

  async #explain(item: Item, { above, provisional }: Trail): Promise<Hold> {
    const { uid, name, resourceVersion } = item.subject;
    if (uid && above.includes(uid)) return { ...item, causes: [{ is: 'cycle' }] };
    if (above.length >= MAX_DEPTH) {
      return { ...item, causes: [{ is: 'unknown', detail: 'the chain is too long to follow' }] };
    }
    const key = `${uid || name} ${resourceVersion}`;
    const known = this.#explained.get(key) ?? provisional.get(key);
    if (known) return known;

    const hold = { ...item, causes: await this.#causes(item, { above: [...above, uid], provisional }) };
    const isFinal = hold.causes.every((cause) => !('on' in cause) || cause.on.every((child) => this.#final.has(child)));
    (isFinal ? this.#explained : provisional).set(key, hold);
    if (isFinal) this.#final.add(hold);
    return hold;
  }

  async #causes(item: Item, trail: Trail): Promise<Cause[]> {
    const { kind, subject } = item;
    if (!subject.ending) return [{ is: 'live' }];
    const causes: Cause[] = [];
    const waitFor = async (what: Waiting, find: Promise<Blocking>) => {
      const { items, gap } = await find.catch((error: unknown) => ({ items: [], gap: toApiError(error).message }));
      causes.push({ is: what, on: await this.#explainAll(items, trail), gap });
    };

    if (is(kind, 'Namespace')) causes.push(...(await this.#namespaceCauses(subject.name, trail)));
    if (isHeldByArgoCd(item)) causes.push(...(await this.#applicationCauses(item)));
    for (const [index, name] of subject.ending.finalizers.entries()) {
      if (name === 'foregroundDeletion') await waitFor('dependents', this.#dependents(item));
      else if (name === 'kubernetes.io/pvc-protection') await waitFor('users', this.#podsUsing(item));
      else if (name === 'kubernetes.io/pv-protection') await waitFor('users', this.#claimOn(item));
      else if (name === 'customresourcecleanup.apiextensions.k8s.io') await waitFor('instances', this.#instances(item));
      else causes.push({ is: 'finalizer', name, manager: subject.ending.managers[index] });
    }
    if (is(kind, 'Pod')) causes.push(...(await this.#nodeOf(item, causes.length === 0)));
    return causes.length > 0
      ? causes
      : [{ is: 'unknown', detail: 'it has no finalizer, and nothing was found to hold it' }];
  }

  async #explainAll(items: readonly Item[], trail: Trail): Promise<Hold[]> {
    const holds: Hold[] = [];
    for (const item of items) holds.push(await this.#explain(item, trail));
    return holds;
  }

  async #namespaceCauses(name: string, trail: Trail): Promise<Cause[]> {
    // Read first, so that what the survey finds undeleted has outlived the attempt that the conditions tell of.
    const { isEmptied, finalizers, refusers, complaints, gap: unreadable } = await finalizationOf(this.client, name);
    const found = await this.#survey(name);
    const entries = finalizers.map((entry): Cause => ({ is: 'specFinalizer', name: entry }));
    if (isEmptied && found.contents.length === 0) return entries;

    const refused = refusedAmong(found.contents, refusers);
    const refusedHolds = refused.map(({ item, by }): Hold => ({
      ...item,
      causes: [{ is: 'refused', what: 'itself', by }],
    }));
    for (const hold of refusedHolds) this.#final.add(hold);
    // The rest may only be waiting their turn: Kubernetes deletes nothing else while a Pod remains.
    const terminating = found.contents.filter(({ subject }) => subject.ending);
    const isSettled = refused.length + terminating.length > 0;
    const on = [...refusedHolds, ...(await this.#explainAll(isSettled ? terminating : found.contents, trail))];

    // The conditions name no object, and can be wrong. They are quoted only when looking did not settle it.
    const quotes = complaints.length > 0 && (!isSettled || gapIn(found) !== undefined);
    const gaps = [gapIn(found), unreadable, quotes && `its conditions say: ${complaints.join('; ')}`];
    const unplaced = refusers.filter((refuser) => !refused.some(({ by }) => by.includes(refuser)));
    return [
      { is: 'contents', on, gap: gaps.filter(Boolean).join('; ') || undefined },
      ...unplaced.map((refuser): Cause => ({ is: 'refused', what: 'contents', by: [refuser] })),
      ...this.catalog.unavailable.map(apiIsDown),
      ...entries,
    ];
  }

  /** Where the Application is not read, its finalizers still explain it. */
  async #applicationCauses({ kind, subject }: Item): Promise<Cause[]> {
    if (this.#applications.size >= MAX_APPLICATIONS && !this.#applications.has(subject.uid)) return [];
    return once(this.#applications, subject.uid, async (): Promise<Cause[]> => {
      const wait = argoCdWaitOf(await lookUp(this.client, kind, subject).catch(() => undefined));
      return wait ? [{ is: 'argoCd', ...wait }] : [];
    });
  }

  #survey(namespace: string | undefined): Promise<Survey> {
    return once(this.#surveys, namespace, () => survey(this.client, this.catalog, namespace));
  }

  /** The garbage collector deletes them all at once, so one that is not terminating is a cause of its own. */
  async #dependents({ subject }: Item): Promise<Blocking> {
    const found = await this.#survey(subject.namespace);
    const dependents = found.blocking.get(subject.uid) ?? [];
    const items = dependents.toSorted((a, b) => Number(!a.subject.ending) - Number(!b.subject.ending));
    return { items, gap: gapIn(found) };
  }

  async #podsUsing({ subject: { namespace = '', name } }: Item): Promise<Blocking> {
    const users = await once(this.#claimUsers, namespace, () => claimUsers(this.client, namespace));
    return { items: users.get(name) ?? [] };
  }

  async #claimOn({ kind, subject }: Item): Promise<Blocking> {
    const reference = at(await lookUp(this.client, kind, subject), 'spec', 'claimRef');
    const [namespace, name] = [textAt(reference, 'namespace'), textAt(reference, 'name')];
    const claim = namespace && name ? await lookUp(this.client, CLAIM, { namespace, name }) : undefined;
    return { items: claim ? [{ kind: CLAIM, subject: subjectOf(CLAIM, claim) }] : [] };
  }

  async #instances({ subject }: Item): Promise<Blocking> {
    const kind = this.catalog.preferred.find((served) => resourceName(served) === subject.name);
    const items: Item[] = [];
    if (!kind) return { items };
    for await (const object of objects(this.client, kind)) {
      if (items.push({ kind, subject: subjectOf(kind, object) }) >= MAX_INSTANCES) break;
    }
    // Those that are not deleted yet are no cause while a terminating one stands before them.
    const terminating = items.filter((item) => item.subject.ending);
    return { items: terminating.length > 0 ? terminating : items };
  }

  /** A Pod on a node stays, with no finalizer, until the kubelet there says that its containers have stopped. */
  async #nodeOf({ subject }: Item, onlySuspect: boolean): Promise<Cause[]> {
    try {
      const nodes = await once(this.#podNodes, subject.namespace, () => awaitedNodes(this.client, subject.namespace));
      const name = nodes.get(subject.uid);
      if (name === undefined) return [];
      const detail = await once(this.#nodes, name, () => nodeTrouble(this.client, name));
      return [{ is: 'node', node: referenceTo(NODE, { name }), detail }];
    } catch (error) {
      return onlySuspect ? [{ is: 'unknown', detail: toApiError(error).message }] : [];
    }
  }
}

function once<Key, Value>(cache: Map<Key, Value>, key: Key, make: () => Value): Value {
  const value = cache.get(key) ?? make();
  cache.set(key, value);
  return value;
}

function apiIsDown(apiVersion: string): Cause {
  return { is: 'api', apiService: referenceTo(builtInKind('APIService'), { name: apiServiceName(apiVersion) }) };
}

function gapIn({ unread, truncated }: Survey): string | undefined {
  if (unread.length > 0) return describeUnread(unread);
  return truncated ? 'the search stopped at its limit' : undefined;
}
