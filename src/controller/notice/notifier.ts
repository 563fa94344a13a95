import { NOTIFY_EVENTS, type NotifyEvent, type Spec } from '../../api/schema.ts';
import type { Readiness } from '../../api/status.ts';
import type { Delivery } from '../../notify/delivery.ts';
import type { Message, MessageObject } from '../../notify/message.ts';
import { Outbox, type Announcement } from '../../notify/outbox.ts';
import type { Log } from '../../runtime/log.ts';
import type { Metrics } from '../../runtime/metrics.ts';
import type { Clock } from '../../runtime/clock.ts';
import type { ChannelReader } from './channel-reader.ts';
import type { TakenMessages } from './taken-messages.ts';

interface Route {
  readonly events: readonly NotifyEvent[];
  readonly outbox: Outbox;
}

export interface NotifierParts {
  readonly channels: ChannelReader;
  readonly cluster?: string | undefined;
  readonly clock: Clock;
  readonly metrics: Metrics;
  readonly log: Log;
  readonly takenMessages: TakenMessages;
  /** What it has to say in status has changed. */
  readonly changed: () => void;
}

/** Routes one policy's events to its channels. What it has yet to send outlasts an edit. */
export class Notifier {
  #routes = new Map<string, Route>();
  #isSilent = false;
  #contact: string | undefined;
  #problem: Readiness | undefined;
  readonly #overflowing = new Set<string>();

  constructor(
    private readonly policy: string,
    private readonly parts: NotifierParts,
  ) {}

  /** A silent policy still reads its channels, so that a dry run shows what is wrong with one. */
  configure({ notify = [], contact }: Pick<Spec, 'notify' | 'contact'> = {}, isSilent = false): void {
    const before = this.#routes;
    this.#contact = contact;
    this.#isSilent = isSilent;
    this.#routes = new Map(
      notify.map(({ channel, events = NOTIFY_EVENTS }) => [
        channel,
        { events, outbox: before.get(channel)?.outbox ?? this.#outboxFor(channel) },
      ]),
    );
    for (const [name, { events }] of this.#routes) this.parts.metrics.expectMessages(this.policy, name, events);
    for (const [name, { outbox }] of before) {
      if (this.#routes.has(name)) outbox.resume();
      else {
        outbox.stop();
        this.parts.metrics.forgetChannel(this.policy, name);
      }
    }
    this.parts.channels.subscribe(this, {
      names: [...this.#routes.keys()],
      changed: (name) => {
        this.#routes.get(name)?.outbox.retryNow();
        this.parts.changed();
      },
    });
  }

  channelsFor(event: NotifyEvent): string[] {
    return this.#isSilent
      ? []
      : [...this.#routes].filter(([, { events }]) => events.includes(event)).map(([name]) => name);
  }

  wants(event: NotifyEvent): boolean {
    return this.#routes.size > 0 && this.channelsFor(event).length > 0;
  }

  /** Some channel has yet to be read. */
  get isReading(): boolean {
    return [...this.#routes.keys()].some((name) => !this.parts.channels.get(name));
  }

  /** By channel, what is wrong with it, if anything. */
  get health(): Map<string, string | undefined> {
    return new Map([...this.#routes.keys()].map((name) => [name, this.#faultOf(name)]));
  }

  tell(
    event: 'Spared' | 'Deleted' | 'Stuck',
    owner: string | undefined,
    object: MessageObject,
    isStillTrue = () => true,
  ): void {
    for (const { outbox } of event === 'Spared' ? this.#routes.values() : []) outbox.alerts.retract(object.uid);
    const announcement = { event, owner, key: object.uid, content: () => (isStillTrue() ? object : undefined) };
    for (const channel of this.channelsFor(event)) this.announce(channel, announcement);
  }

  /** Nothing means that the policy is ready again, so a message that has not left yet is withdrawn. */
  tellNotReady(problem: Readiness | undefined): void {
    this.#problem = problem;
    for (const channel of problem ? this.channelsFor('NotReady') : []) {
      // By the time that a channel can be told of its own failure, that is over.
      if (problem?.reason === 'NotifyFailed' && this.#faultOf(channel)) continue;
      this.announce(channel, { event: 'NotReady', owner: undefined, key: '', content: () => this.#problem });
    }
  }

  announce(channel: string, announcement: Announcement): void {
    if (this.#routes.get(channel)?.outbox.add(announcement) !== false) return;
    this.parts.metrics.countDropped(this.policy, channel);
    if (!this.#overflowing.has(channel)) {
      this.parts.log.warn('too much is waiting for a channel; dropping what is new', { channel });
    }
    this.#overflowing.add(channel);
  }

  async flush(): Promise<void> {
    await Promise.all([...this.#routes.values()].map(({ outbox }) => outbox.flush()));
  }

  stop(): void {
    this.configure();
  }

  #faultOf(name: string): string | undefined {
    const state = this.parts.channels.get(name);
    if (state && 'fault' in state) return state.fault;
    return this.#isSilent ? undefined : this.#routes.get(name)?.outbox.failure;
  }

  #outboxFor(name: string): Outbox {
    const { channels, cluster, clock, changed } = this.parts;
    return new Outbox({
      sender: () => ({ policy: this.policy, cluster, contact: this.#contact }),
      clock,
      channel: () => {
        const state = channels.get(name);
        return state && 'channel' in state && !this.#isSilent ? state.channel : undefined;
      },
      attempted: (message, delivery) => this.#record(name, message, delivery),
      failureChanged: changed,
      holdsNotices: () => this.parts.takenMessages.isBackedUp(clock.now()),
    });
  }

  #record(channel: string, { event, owner, objects }: Message, delivery: Delivery): void {
    const { log, metrics } = this.parts;
    metrics.countMessage(this.policy, channel, event, delivery.is);
    if (delivery.is === 'taken') {
      this.#overflowing.delete(channel);
      log.info('message taken', { channel, event, owner, objects: objects.length });
    } else if (delivery.cause !== this.#faultOf(channel)) {
      log.warn('cannot send a message; trying again', { channel, event, reason: delivery.cause });
    }
  }
}
