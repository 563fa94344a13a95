import { spawn } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { PATIENCE } from './wait.ts';

/**
 * Runs a shell script when this process ends, however it ends. Exit and signal handlers would miss SIGKILL, which is
 * how tsx stops a busy child. The kernel always closes our end of a pipe, so a shell waits on the other end.
 */
function afterExit(script, argument) {
  const shell = spawn('/bin/sh', ['-c', `read -r _; ${script}`, 'after-exit', argument], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  shell.unref();
  shell.stdin.unref();
  return { runNow: () => shell.stdin.destroy(), cancel: () => shell.kill('SIGKILL') };
}

/**
 * Like `spawn`, but neither the child nor its descendants outlive this process. The child gains `exited`, which
 * resolves to `{ code, signal }`, and `stop()`.
 */
export function spawnTracked(command, args = [], options = {}) {
  // A process group of its own keeps Ctrl-C away from the child, so that its owner decides the order of a shutdown.
  const child = spawn(command, args, { ...options, detached: true });
  if (child.pid) child.once('exit', afterExit('kill -s KILL -- "-$1"', String(child.pid)).runNow);

  const exited = new Promise((resolve, reject) => {
    child.once('error', reject).once('close', (code, signal) => resolve({ code, signal }));
  });

  async function stop(signal = 'SIGTERM', { grace = PATIENCE } = {}) {
    const escalation = setTimeout(() => child.kill('SIGKILL'), grace);
    child.kill(signal);
    return exited.finally(() => clearTimeout(escalation));
  }

  return Object.assign(child, { exited, stop });
}

/** Runs a program to its end. An exit code other than 0 is a result, not an error. */
export async function run(command, args, { input, ...options } = {}) {
  const child = spawnTracked(command, args, options);
  // A program may exit without reading its input; its exit code says more than the EPIPE would.
  child.stdin.on('error', () => {}).end(input);
  const [{ code }, stdout, stderr] = await Promise.all([child.exited, text(child.stdout), text(child.stderr)]);
  return { code, stdout, stderr };
}

/** A new folder that does not outlive this process, unless `keep()` is called. */
export function temporaryFolder(prefix, parent = tmpdir()) {
  const path = mkdtempSync(join(parent, prefix));
  // The first attempt can race with the last writes of children that are being killed.
  const removal = afterExit('rm -rf "$1"; sleep 1; rm -rf "$1"', path);
  return {
    path,
    keep: removal.cancel,
    remove: () => rm(path, { recursive: true, force: true }).then(removal.cancel),
  };
}

/** Resolves on Ctrl-C or SIGTERM, which from this call on no longer end the process. */
export function interrupted() {
  return new Promise((resolve) => {
    // Signal listeners alone do not keep Node running.
    const keepAlive = setInterval(() => {}, 60_000);
    // The listeners stay, because npx and tsx relay a Ctrl-C that the terminal has already delivered.
    for (const signal of ['SIGINT', 'SIGTERM']) {
      process.on(signal, () => {
        clearInterval(keepAlive);
        resolve(signal);
      });
    }
  });
}
