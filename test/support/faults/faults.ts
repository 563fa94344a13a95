/* Faults for `proxy.inject`. */
import { buffer, json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

const failure = (code) => ({ apiVersion: 'v1', kind: 'Status', status: 'Failure', code, message: `injected ${code}` });

/** The last words of a watch whose position has been compacted away. */
export const EXPIRED = `${JSON.stringify({ type: 'ERROR', object: failure(410) })}\n`;

export const answer = (status, body, headers) => () => ({
  status,
  headers: { 'content-type': 'application/json', ...headers },
  body: [JSON.stringify(body)],
});

export const refuse = (status, headers) => answer(status, failure(status), headers);

/** What a load balancer or a login portal says in the API server's place. */
export const htmlPage = (status, headers) => () => ({
  status,
  headers: { 'content-type': 'text/html', ...headers },
  body: ['<html>\n<body>Please try again later</body>\n</html>\n'],
});

export const hang = () => new Promise(() => {});

/** The request waits for `action` on its way to the server. */
export const precede = (action) => async (request, next) => {
  await action(request);
  return next();
};

/** The request is carried out, and its reply waits for `action`. Not for watches. */
export const follow = (action) => async (request, next) => {
  const reply = await next();
  const body = [await buffer(reply.body)];
  await action(request);
  return { ...reply, body };
};

export const delay = (ms) => precede(() => sleep(ms));

/** Requests wait until `count` of them have come, and then go on together. */
export function gather(count) {
  const waiting = [];
  return precede(
    () =>
      new Promise((resolve) => {
        if (waiting.push(resolve) >= count) for (const release of waiting) release();
      }),
  );
}

export const loseReply = follow(() => Promise.reject(new Error('the reply is lost')));

/** For the path /apis. So does an API server that is starting. */
export const leaveOutOfDiscovery = (kind) => async (request, next) => {
  const reply = await next({ ...request, headers: { ...request.headers, 'if-none-match': '', 'accept-encoding': '' } });
  const without = (key, value) =>
    key === 'resources' ? value.filter(({ responseKind }) => responseKind?.kind !== kind) : value;
  return answer(200, JSON.parse(JSON.stringify(await json(reply.body), without)), { etag: '"gap"' })();
};

/** The reply's `Date` is wrong by this many milliseconds. */
export const misdate = (by) => async (request, next) => {
  const reply = await next();
  return { ...reply, headers: { ...reply.headers, date: new Date(Date.now() + by).toUTCString() } };
};

export const pagesOf = (limit) => (request, next) => next({ ...request, query: { ...request.query, limit } });

/** The connection goes halfway through the first line that holds `text`. */
export const cutWithin = (text) => async (request, next) => {
  const reply = await next();
  async function* body() {
    for await (const chunk of reply.body) {
      const position = chunk.indexOf(text);
      yield position < 0 ? chunk : chunk.subarray(0, position);
      if (position >= 0) throw new Error('the connection is cut');
    }
  }
  return { ...reply, body: body() };
};
