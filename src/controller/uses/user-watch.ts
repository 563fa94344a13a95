import type { Candidates } from '../../cache/uses/candidates.ts';
import type { BuiltInUsers } from '../../cache/uses/sources.ts';
import type { Entry } from '../../cache/view.ts';
import type { Client } from '../../kube/client.ts';
import { toApiError } from '../../kube/errors.ts';
import { keyedSink } from '../../kube/keyed-sink.ts';
import { objects } from '../../kube/list.ts';
import { Reflector } from '../../kube/reflector.ts';
import { monotonic, sleep } from '../../runtime/clock.ts';
import type { TimeShare } from '../../runtime/time-share.ts';
import { Timer } from '../../runtime/timer.ts';
import { haveSameReferences, type Referrer } from '../../graph/uses/reference-index.ts';
import type { Reference } from '../../graph/uses/reference.ts';
import { refersFromBody } from '../../graph/uses/users.ts';

/** A use outlasts its end by this much, so that `kubectl replace --force` leaves no gap. */
const LINGER = 5000;
const WATCH_LAG = 1000;
/** There are some twenty kinds, and a write does not rest on their watches alone. */
const WATCH_SECONDS = 240;

/** Keeps the references of one built-in kind current. */
export class UserWatch {
  readonly #referrers = new Map<string, Referrer>();
  /** Oldest first, with when each goes. */
  readonly #lingering = new Map<Referrer, number>();
  readonly #timer = new Timer(monotonic, () => this.#dropLingering());
  #reflector: Reflector;

  constructor(
    private readonly client: Client,
    private readonly source: BuiltInUsers<Entry>,
    private readonly candidates: Candidates<Entry>,
    /** Present for a team. */
    private readonly share: TimeShare | undefined,
  ) {
    this.#reflector = this.#watch();
  }

  /** Lists the kind, to learn whether the watch has missed a use. If it has, the source is out of sync until relisted. */
  async verify(namespace: string | undefined): Promise<void> {
    const { kind, index } = this.source;
    const startedAt = monotonic.now();
    // A user that had gone before the list began is not the one that the list shows.
    const mayBeListed = (referrer: Referrer) => (this.#lingering.get(referrer) ?? Infinity) - LINGER >= startedAt;
    const isMissed = (reference: Reference) =>
      !index.has(reference, mayBeListed) && this.candidates.meantBy(reference).length > 0;
    const missed: Reference[] = [];
    try {
      for await (const object of objects(this.client, kind, { namespace, whole: refersFromBody(kind) })) {
        missed.push(...(this.source.referrerOf(object)?.references.filter(isMissed) ?? []));
      }
    } catch (error) {
      // An open watch outlives the right to it.
      if (toApiError(error).forbidden) this.#relist();
      throw error;
    }
    if (missed.length === 0) return;
    await sleep(WATCH_LAG);
    if (missed.some(isMissed)) this.#relist();
  }

  /** A new policy may come with the right that was missing, so it does not wait for a back-off. */
  retry(): void {
    if (this.#reflector.error) this.#restart();
  }

  stop(): void {
    this.#reflector.stop();
    this.#timer.stop();
  }

  #relist(): void {
    if (!this.#reflector.synced) return;
    this.#restart();
    this.source.report(false);
  }

  #restart(): void {
    this.#reflector.stop();
    this.#reflector = this.#watch();
  }

  #watch(): Reflector {
    const { client, source } = this;
    const sink = keyedSink({
      keyOf: ({ metadata: { namespace = '', name } }) => `${namespace}/${name}`,
      keys: () => this.#referrers.keys(),
      set: (key, object) => this.#set(key, object && source.referrerOf(object)),
      changed: () => source.report(reflector.synced, reflector.error),
    });
    const { kind, namespace } = source;
    const options = { whole: refersFromBody(kind), namespace, share: this.share, watchSeconds: WATCH_SECONDS };
    const reflector: Reflector = new Reflector(client, kind, options, sink);
    return reflector;
  }

  #set(key: string, referrer: Referrer | undefined): void {
    const former = this.#referrers.get(key);
    if (haveSameReferences(former, referrer)) return;
    if (referrer) {
      this.#referrers.set(key, referrer);
      this.source.index.add(referrer);
    } else this.#referrers.delete(key);
    if (!former) return;
    this.#lingering.set(former, monotonic.now() + LINGER);
    this.#timer.set(monotonic.now() + LINGER);
  }

  #dropLingering(): void {
    for (const [referrer, until] of this.#lingering) {
      if (until > monotonic.now()) return this.#timer.set(until);
      this.#lingering.delete(referrer);
      this.source.index.remove(referrer);
    }
  }
}
