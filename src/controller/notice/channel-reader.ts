import { CHANNEL_LABEL } from '../../api/channel.ts';
import { builtInKind } from '../../api/kind.ts';
import type { Client } from '../../kube/client.ts';
import { toApiError } from '../../kube/errors.ts';
import { get } from '../../kube/list.ts';
import { parseChannel, type Channel } from '../../notify/channel.ts';
import type { Globs } from '../../policy/glob.ts';
import { grantHint } from '../../policy/rights.ts';
import { DONE, requeueAfter, type Result } from '../../queue/result.ts';
import { WorkQueue } from '../../queue/work-queue.ts';

const SECRET = builtInKind('Secret');
const TIMEOUT = 10_000;
const READ_EVERY = 15_000;
const READ_FAULTY_EVERY = 5000;

export type ChannelState =
  { readonly channel: Channel; readonly version: string | undefined } | { readonly fault: string };

interface Subscription {
  readonly names: readonly string[];
  readonly changed: (name: string) => void;
}

/** Follows the Secrets that policies name as channels. It polls them by name, since a watch needs the right to list. */
export class ChannelReader {
  readonly #states = new Map<string, ChannelState>();
  readonly #subscriptions = new Map<object, Subscription>();
  readonly #queue = new WorkQueue<string>({ process: (name) => this.#poll(name) });

  constructor(
    private readonly client: Client,
    private readonly namespace: string,
    /** Present for a team, which must not have the operator call whatever its network reaches. */
    private readonly allowedHosts?: Globs,
  ) {}

  /** Nothing until it has been read. */
  get(name: string): ChannelState | undefined {
    return this.#states.get(name);
  }

  /** Replaces a subscriber's names. */
  subscribe(subscriber: object, subscription: Subscription): void {
    if (subscription.names.length > 0) this.#subscriptions.set(subscriber, subscription);
    else this.#subscriptions.delete(subscriber);
    for (const name of subscription.names) this.#queue.add(name);
  }

  stop(): void {
    this.#queue.stop();
  }

  async #poll(name: string): Promise<Result> {
    const subscribers = () => [...this.#subscriptions.values()].filter(({ names }) => names.includes(name));
    if (subscribers().length === 0) {
      this.#states.delete(name);
      return DONE;
    }
    const before = this.#states.get(name);
    const state = await this.#read(name, before);
    if (!before || identityOf(state) !== identityOf(before)) {
      this.#states.set(name, state);
      for (const { changed } of subscribers()) changed(name);
    }
    return requeueAfter('fault' in state ? READ_FAULTY_EVERY : READ_EVERY);
  }

  async #read(name: string, before: ChannelState | undefined): Promise<ChannelState> {
    const { client, namespace, allowedHosts } = this;
    const secret = `the Secret ${namespace}/${name}`;
    try {
      const stored = await get(client, SECRET, { namespace, name }, TIMEOUT);
      if (!stored) return { fault: `${secret} does not exist. Create it, with the label ${CHANNEL_LABEL}=true` };
      const channel = parseChannel(stored);
      if ('malformed' in channel) return { fault: `${secret} is no channel: ${channel.malformed}` };
      if (allowedHosts && ![channel.host, `${channel.host}:${channel.port}`].some((one) => allowedHosts.matches(one))) {
        const allowed = allowedHosts.patterns.join(', ') || 'none';
        return {
          fault: `${secret} names a host that the operator's --tenant-channel-host does not allow. It allows ${allowed}`,
        };
      }
      return { channel, version: stored.metadata.resourceVersion };
    } catch (thrown) {
      const { forbidden, message } = toApiError(thrown);
      const advice = allowedHosts ? grantHint() : 'Apply the install again, for its Role kubesweep:channels';
      if (forbidden) return { fault: `cannot get ${secret}: forbidden. ${advice}` };
      return before && 'channel' in before ? before : { fault: `cannot get ${secret}: ${message}` };
    }
  }
}

function identityOf(state: ChannelState): string | undefined {
  return 'fault' in state ? state.fault : state.version;
}
