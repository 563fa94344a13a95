import { ApiError, errorFrom, Withdrawn, type StatusBody } from './errors.ts';
import { ServerClock } from './server-clock.ts';
import type { Head, Reply, Request, Transport, Verb } from './transport.ts';

/** How many lists one search has in flight. A command is far from the server, so round trips are most of its time. */
export const LISTS_AT_ONCE = { operator: 4, command: 32 };

/** Turns replies into values and errors. */
export class Client {
  constructor(
    private readonly transport: Transport,
    /** Hears of every request. The code is 0 if no reply came. */
    private readonly onRequest?: (verb: Verb, code: number) => void,
    readonly clock = new ServerClock(),
    readonly listsAtOnce = LISTS_AT_ONCE.operator,
  ) {}

  /** A client with this user's rights and no others, on the same connections. */
  impersonating(user: string): Client {
    const exchange = (request: Request) => this.transport.exchange({ ...request, as: user });
    return new Client({ exchange }, this.onRequest, this.clock, this.listsAtOnce);
  }

  /** Throws an ApiError unless the server says that it worked. */
  async send(request: Request): Promise<Reply> {
    const sentAt = performance.now();
    const seen: { head?: Head } = {};
    const onHead = (head: Head) => {
      seen.head = head;
      // An error page may come from a proxy, with a clock of its own.
      if (succeeded(head)) this.clock.learn(head.date, sentAt);
      this.onRequest?.(request.verb, head.status);
      request.onHead?.(head);
    };
    let reply: Reply;
    try {
      reply = await this.transport.exchange({ ...request, onHead });
    } catch (error) {
      if (!seen.head && !(error instanceof Withdrawn) && !request.signal?.aborted) this.onRequest?.(request.verb, 0);
      throw error;
    }
    if (succeeded(reply)) return reply;
    throw errorFrom(reply.status, statusBody(reply.body), reply.retryAfter);
  }

  async json<Body extends object>(request: Request): Promise<Body> {
    return parseJson<Body>((await this.send(request)).body);
  }
}

function succeeded({ status }: Head): boolean {
  return (status >= 200 && status < 300) || status === 304;
}

/** The one place where the server is taken at its word about the shape of what it sends. */
// eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters
export function parseJson<Body extends object>(text: string, parse: (text: string) => unknown = JSON.parse): Body {
  try {
    const value = parse(text);
    if (typeof value === 'object' && value !== null) return value as Body;
  } catch {
    // The parser's own message quotes the text, which may be an object's data.
  }
  throw new ApiError(0, 'the reply is not JSON; is a proxy answering in place of the API server?');
}

function statusBody(text: string): StatusBody | undefined {
  try {
    return parseJson<StatusBody>(text);
  } catch {
    return undefined;
  }
}
