import { resourceName, type Kind } from '../../api/kind.ts';
import type { Item } from '../../policy/evaluate/summary.ts';
import type { Client } from '../../kube/client.ts';
import { Reflector } from '../../kube/reflector.ts';
import type { Sink } from '../../kube/sink.ts';
import { MINUTE } from '../../runtime/duration.ts';
import { Loop } from '../../queue/loop.ts';

/** The next namespace will probably wait for the same kinds. */
const KEEP_OPEN_FOR = MINUTE;

/** One teardown's wait, from just before it reads its namespace. */
export interface Wait {
  /** Calls `over` once, when all of these have gone or a deletion may have been missed. */
  until(objects: readonly Item[], over: () => void): void;
  /** A watch that it needs does not work, so `over` may never be called. */
  readonly isBlind: () => boolean;
  cancel(): void;
}

interface Waiter {
  readonly namespace: string | undefined;
  readonly gone: Set<string>;
  readonly awaited: Set<string>;
  readonly kinds: Set<string>;
  /** The kinds whose watch was working from the start, and has been since. */
  readonly covered: Set<string>;
  over: (() => void) | undefined;
}

/** Tells teardowns when the objects of a step have gone, with one watch for each kind, so that waiting costs nothing. */
export class DeletionWatcher {
  readonly #reflectors = new Map<string, Reflector>();
  readonly #waiters = new Set<Waiter>();
  readonly #closeUnused = new Loop(() => this.#prune());

  constructor(
    private readonly client: Client,
    /** Present if it may watch in no other namespace. */
    private readonly home?: string,
  ) {}

  /** Without a namespace, the objects can lie anywhere. */
  begin(namespace: string | undefined): Wait {
    const covered = new Set([...this.#reflectors].flatMap(([key, { synced }]) => (synced ? key : [])));
    const waiter: Waiter = {
      namespace,
      covered,
      gone: new Set(),
      awaited: new Set(),
      kinds: new Set(),
      over: undefined,
    };
    this.#waiters.add(waiter);
    return {
      until: (objects, over) => {
        waiter.over = over;
        for (const { kind, summary } of objects) {
          if (!waiter.gone.has(summary.uid)) waiter.awaited.add(summary.uid);
          waiter.kinds.add(resourceName(kind));
          if (!this.#reflectors.has(resourceName(kind))) this.#watch(kind);
        }
        this.#settle(waiter);
      },
      isBlind: () => [...waiter.kinds].some((key) => !this.#reflectors.get(key)?.synced),
      cancel: () => this.#remove(waiter),
    };
  }

  stop(): void {
    this.#closeUnused.stop();
    for (const reflector of this.#reflectors.values()) reflector.stop();
  }

  #watch(kind: Kind): void {
    const key = resourceName(kind);
    const sink: Sink = {
      remove: ({ metadata: { namespace, uid = '' } }) => {
        for (const waiter of this.#waiters) {
          if (waiter.namespace !== undefined && waiter.namespace !== namespace) continue;
          if (!waiter.over) waiter.gone.add(uid);
          else if (waiter.awaited.delete(uid)) this.#settle(waiter);
        }
      },
      syncChanged: () => {
        for (const waiter of this.#waiters) {
          waiter.covered.delete(key);
          if (waiter.kinds.has(key)) this.#settle(waiter, true);
        }
      },
    };
    this.#reflectors.set(
      key,
      new Reflector(this.client, kind, { whole: false, changesOnly: true, namespace: this.home }, sink),
    );
  }

  #settle(waiter: Waiter, hasSyncChanged = false): void {
    const hasGap = [...waiter.kinds].some((key) => !waiter.covered.has(key) && this.#reflectors.get(key)?.synced);
    if (waiter.awaited.size > 0 && !hasGap && !hasSyncChanged) return;
    this.#remove(waiter);
    waiter.over?.();
  }

  #remove(waiter: Waiter): void {
    this.#waiters.delete(waiter);
    this.#closeUnused.runSoon(KEEP_OPEN_FOR);
  }

  #prune(): undefined {
    const wanted = new Set([...this.#waiters].flatMap(({ kinds }) => [...kinds]));
    for (const [key, reflector] of this.#reflectors) {
      if (wanted.has(key)) continue;
      reflector.stop();
      this.#reflectors.delete(key);
    }
  }
}
