import { STATUS_CODES, type IncomingHttpHeaders, type IncomingMessage } from 'node:http';
import { TunnelRefused } from '../kube/connection/tunnel.ts';
import { DAY, SECOND, type Duration, type Instant } from '../runtime/duration.ts';
import type { Delivery } from './delivery.ts';

/** A timer that is set for more than 24 days fires at once. */
const MAX_RETRY_AFTER = DAY;

const CAUSES: readonly (readonly [code: RegExp, words: string])[] = [
  [/^ECONNREFUSED$/, 'the connection was refused'],
  [/^(ECONNRESET|EPIPE)$/, 'the connection was cut'],
  [/^ETIMEDOUT$/, 'the connection timed out'],
  [/^E(HOST|NET)UNREACH$/, 'there is no route to the host'],
  [/^(ENOTFOUND|EAI_\w+)$/, "the host's name could not be resolved"],
  [/^CERT_HAS_EXPIRED$/, 'the certificate has expired'],
  [/^ERR_TLS_CERT_ALTNAME_INVALID$/, 'the certificate is for another host'],
  [/SELF_SIGNED|^UNABLE_TO_/, 'the certificate is not trusted. Name its authority in NODE_EXTRA_CA_CERTS'],
  [/^(EPROTO|ERR_SSL_\w+)$/, 'the TLS handshake failed'],
  [/^HPE_/, 'the reply is not HTTP'],
];

export function deliveryOf({ statusCode = 0, headers }: IncomingMessage): Delivery {
  if (statusCode >= 200 && statusCode < 300) return { is: 'taken' };
  const redirect = statusCode >= 300 && statusCode < 400;
  const advice = redirect
    ? ', and redirects are not followed. The "url" is probably wrong: copy it again from where it was issued'
    : '';
  return { is: 'failed', cause: answered(statusCode) + advice, retryAfter: retryAfterOf(headers) };
}

/** Goes by the code alone, because Node's messages name the host. */
export function causeOf(error: unknown): string {
  if (error instanceof TunnelRefused) return answered(error.status);
  const { code, cause }: Partial<NodeJS.ErrnoException> = error instanceof Error ? error : {};
  if (typeof code !== 'string') return cause ? causeOf(cause) : 'the request failed';
  return CAUSES.find(([pattern]) => pattern.test(code))?.[1] ?? `the request failed with ${code}`;
}

/** The server's own phrase is left out: it could repeat the URL. */
function answered(status: number): string {
  return `it answered ${status} ${STATUS_CODES[status] ?? ''}`.trimEnd();
}

function retryAfterOf({ 'retry-after': asked = '', date = '' }: IncomingHttpHeaders): Duration | undefined {
  if (/^\d+$/.test(asked)) return Math.min(Number(asked) * SECOND, MAX_RETRY_AFTER);
  const until = parseDate(asked);
  if (until === undefined) return undefined;
  // The date is by the server's clock, which may differ from ours.
  return Math.min(Math.max(until - (parseDate(date) ?? Date.now()), 0), MAX_RETRY_AFTER);
}

/** `Date.parse` alone would find a date in "-1". */
function parseDate(text: string): Instant | undefined {
  const time = text.endsWith(' GMT') ? Date.parse(text) : NaN;
  return Number.isNaN(time) ? undefined : time;
}
