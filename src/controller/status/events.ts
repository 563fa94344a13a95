import { randomBytes } from 'node:crypto';
import { policyKind, troubleIn, type StoredPolicy } from '../../api/cleanup-policy.ts';
import type { Status } from '../../api/status.ts';
import { referenceTo } from '../../policy/evaluate/summary.ts';
import { toApiError } from '../../kube/errors.ts';
import type { Event } from '../../kube/write/records.ts';
import { monotonic } from '../../runtime/clock.ts';
import { formatTime } from '../../runtime/timestamp.ts';
import { Loop } from '../../queue/loop.ts';
import type { Lasting } from '../policy-context.ts';

/** Each reason is used at most this often. What happens in between is summed up. */
const BETWEEN_EVENTS = 60_000;

type News = Pick<Event, 'type' | 'reason' | 'message'>;

/** Turns changes in a policy's stored status into events on it. Events are a courtesy: a lost one is not sent again. */
export class EventRecorder {
  readonly #loop = new Loop(() => this.#publish());
  readonly #lastAt = new Map<string, number>();
  #latest: Status;
  /** What the events so far have told. */
  readonly #told: { deleted: number; finalizersRemoved: number; stuck: number; trouble: string | undefined };
  #sweepingSince: number | undefined;

  constructor(
    private readonly policy: StoredPolicy,
    private readonly isSweeping: () => boolean,
    private readonly context: Lasting,
  ) {
    this.#latest = policy.status ?? {};
    const { deleted = 0, finalizersRemoved = 0, stuck = 0 } = this.#latest;
    this.#told = { deleted, finalizersRemoved, stuck, trouble: troubleIn(this.#latest)?.reason };
  }

  note(status: Status | undefined): void {
    this.#latest = status ?? {};
    this.#loop.runSoon();
  }

  stop(): void {
    this.#loop.stop();
  }

  #publish(): undefined {
    const told = this.#told;
    const { deleted = 0, finalizersRemoved = 0, stuck = 0, conditions = [] } = this.#latest;
    if (deleted > told.deleted && !this.#waitsForSweep()) {
      const message = `Deleted ${counted(deleted - told.deleted, 'object')}, confirmed gone`;
      if (this.#send({ type: 'Normal', reason: 'Swept', message })) told.deleted = deleted;
    }
    if (finalizersRemoved > told.finalizersRemoved) {
      const message = `Removed ${counted(finalizersRemoved - told.finalizersRemoved, 'finalizer')}; the log names each`;
      if (this.#send({ type: 'Normal', reason: 'FinalizersRemoved', message })) {
        told.finalizersRemoved = finalizersRemoved;
      }
    }
    const message = conditions.find(({ type }) => type === 'Stuck')?.message ?? '';
    if (stuck <= told.stuck || this.#send({ type: 'Warning', reason: 'Stuck', message })) told.stuck = stuck;
    const trouble = troubleIn(this.#latest);
    if (!trouble || trouble.reason === told.trouble || this.#send({ type: 'Warning', ...trouble })) {
      told.trouble = trouble?.reason;
    }
  }

  /** One event tells of a whole sweep, unless it goes on for long. */
  #waitsForSweep(): boolean {
    const now = monotonic.now();
    const waits = this.isSweeping() && now - (this.#sweepingSince ??= now) < BETWEEN_EVENTS;
    if (waits) this.#loop.runSoon(2000);
    else this.#sweepingSince = undefined;
    return waits;
  }

  #send(news: News): boolean {
    const allowedAt = (this.#lastAt.get(news.reason) ?? -Infinity) + BETWEEN_EVENTS;
    if (monotonic.now() < allowedAt) {
      this.#loop.runAt(allowedAt);
      return false;
    }
    this.#lastAt.set(news.reason, monotonic.now());
    const { source, cluster, log } = this.context;
    const { metadata } = this.policy;
    const event = {
      ...news,
      name: `kubesweep.${randomBytes(10).toString('hex')}`,
      about: { ...referenceTo(policyKind(metadata), metadata), uid: metadata.uid ?? '' },
      time: formatTime(cluster.client.clock.now()),
    };
    source.createEvent(event, cluster.isLeading).catch((error: unknown) => {
      log.warn('cannot record an event', { event: news.reason, reason: toApiError(error).message });
    });
    return true;
  }
}

function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}
