import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { basename, join } from 'node:path';
import { spawnTracked } from './processes.ts';
import { eventually } from './wait.ts';

const LOG_TAIL_LINES = 20;

/** Nothing else is inherited, so stray ETCD_* or proxy variables cannot reconfigure a server. */
const { GOGC, GOMEMLIMIT } = process.env;

/** Starts a server that logs to `dir`, and waits until `ready` stops throwing. A failure quotes the end of its log. */
export async function startDaemon(program, flags, { dir, ready, name = basename(program), env = {} }) {
  const logFile = join(dir, `${name}.log`);
  const log = openSync(logFile, 'w');
  const child = spawnTracked(program, flags, {
    cwd: dir,
    env: { GOGC, GOMEMLIMIT, ...env },
    stdio: ['ignore', log, log],
  });
  closeSync(log);
  // A test that never reaches its stop() should end, not hang.
  child.unref();

  let death;
  child.exited.then(
    ({ code, signal }) => (death = `it exited with ${signal ?? code}`),
    (error) => (death = error.message),
  );
  // Its data is thrown away, and on SIGTERM an API server waits a minute for open watches.
  const stop = async () => death ?? child.stop('SIGKILL');

  const failure = await eventually(() => death ?? ready()).then(
    () => death,
    (error) => `it never became ready: ${error.message}`,
  );
  if (!failure) return { stop };

  await stop();
  const tail = readFileSync(logFile, 'utf8').trimEnd().split('\n').slice(-LOG_TAIL_LINES).join('\n');
  throw new Error(`${name} did not start: ${failure}. Its log ends:\n${tail}`);
}

/**
 * The ports lie below the ephemeral range, so that no outgoing connection takes one while its server is down. Nor may
 * another test, which would then get that server's requests: each of mocha's workers has a range, and uses it in turn.
 */
const PORTS = { first: 20_000, ranges: 4, each: 3000 };
const firstPort = PORTS.first + (Number(process.env.MOCHA_WORKER_ID ?? 0) % PORTS.ranges) * PORTS.each;
let turn = randomInt(PORTS.each);

/** Calls `start` with a free loopback port, and again with another if somebody else binds it first. */
export async function onFreePort(start, retries = 10) {
  const port = firstPort + (turn++ % PORTS.each);
  try {
    const probe = createServer().listen(port, '127.0.0.1');
    await once(probe, 'listening');
    await once(probe.close(), 'close');
    return await start(port);
  } catch (error) {
    if (retries === 0 || !error.message.includes('address already in use')) throw error;
    return onFreePort(start, retries - 1);
  }
}
