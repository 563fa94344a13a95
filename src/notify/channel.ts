import { CHANNEL_LABEL, isChannel } from '../api/channel.ts';
import { valueOf, type Labels } from '../api/labels.ts';
import { addressOf } from '../kube/connection/proxy.ts';
import { type Alert, alertsIn, alertsUrl, formatAlert } from './alertmanager.ts';
import type { Delivery } from './delivery.ts';
import type { Message } from './message.ts';
import { post, type Post } from './post.ts';
import { slackMessage } from './slack.ts';
import { CLOUD_EVENT, cloudEvent } from './webhook.ts';

export interface Channel {
  /** Where it sends, in the form in which that is looked up. */
  readonly host: string;
  readonly port: number;
  /** Makes one attempt, and never rejects. */
  send(message: Message, signal: AbortSignal): Promise<Delivery>;
  /** Likewise, for a channel that must hear its alerts again. */
  readonly repeat?: (alerts: readonly Alert[], signal: AbortSignal) => Promise<Delivery>;
}

export interface ChannelSecret {
  readonly metadata: { readonly name?: string; readonly labels?: Labels | undefined };
  readonly data?: Readonly<Record<string, string>> | undefined;
}

type Format = (message: Message, url: URL) => Omit<Post, 'authorization'>;

const JSON_TYPE = 'application/json';

const alerting = (alerts: readonly Alert[], url: URL) => ({
  url: alertsUrl(url),
  contentType: JSON_TYPE,
  body: alerts.map(formatAlert),
});

const formats = new Map<string, Format>([
  ['slack', (message, url) => ({ url, contentType: JSON_TYPE, body: slackMessage(message) })],
  ['webhook', (message, url) => ({ url, contentType: CLOUD_EVENT, body: cloudEvent(message) })],
  ['alertmanager', (message, url) => alerting(alertsIn(message, Date.now()), url)],
]);

/** `malformed` quotes no value, since any key may hold a secret that was meant for another. */
export function parseChannel({ metadata, data }: ChannelSecret): Channel | { malformed: string } {
  if (!isChannel(metadata)) return { malformed: `it lacks the label ${CHANNEL_LABEL}=true` };
  const [type, address, authorization] = ['type', 'url', 'authorization'].map((key) => decode(valueOf(data, key)));

  if ([type, address, authorization].some((value) => value?.includes('\0'))) {
    return { malformed: 'one of its values is not UTF-8 text. Save the file that it came from as UTF-8' };
  }
  const types = [...formats.keys()].join(', ');
  if (!type) return { malformed: `its key "type" is missing or empty. Set it to one of ${types}` };
  const format = formats.get(type);
  if (!format) return { malformed: `its "type" is unknown. Set it to one of ${types}` };

  if (!address) return { malformed: 'its key "url" is missing or empty' };
  const url = parseUrl(address);
  if (!url) return { malformed: 'its "url" is not a URL that starts with http:// or https:// and has no spaces' };

  if (authorization && /[^\t -~]/.test(authorization)) {
    return { malformed: 'its "authorization" cannot be sent as a header. Write it as one line of ASCII' };
  }
  const attempt = async (compose: () => ReturnType<Format>, signal: AbortSignal): Promise<Delivery> => {
    try {
      return await post({ ...compose(), authorization }, signal);
    } catch {
      return { is: 'failed', cause: 'the message could not be composed' };
    }
  };
  return {
    ...addressOf(url),
    send: (message, signal) => attempt(() => format(message, url), signal),
    ...(type === 'alertmanager' && { repeat: (alerts, signal) => attempt(() => alerting(alerts, url), signal) }),
  };
}

/** `trim` takes a byte order mark for a space. */
function decode(base64 = ''): string | undefined {
  return Buffer.from(base64, 'base64').toString().trim() || undefined;
}

/** The URL parser drops line breaks, and so would join two lines into one address. */
function parseUrl(text: string): URL | undefined {
  return /^https?:\/\/\S+$/i.test(text) && URL.canParse(text) ? new URL(text) : undefined;
}
