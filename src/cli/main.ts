#!/usr/bin/env node
import { CommanderError } from 'commander';
import { at } from '../api/json.ts';
import { printable } from '../runtime/printable.ts';
import { COMMANDS, rootCommand } from './commands.ts';
import { adviceFor, Failure, Findings } from './failure.ts';
import { keepHeapTight, makeRoomForRequests } from './heap.ts';
import { warn } from './terminal.ts';

keepHeapTight();

const program = rootCommand()
  .configureOutput({ outputError: (text, write) => write(text.split('\n').map(printable).join('\n')) })
  .exitOverride();
// A reader may go away: `head`, or a log collector. That ends a plan's output, and must not end the operator.
process.stdout.on('error', () => undefined);

try {
  const [name = ''] = program.parseOptions(process.argv.slice(2)).operands;
  const called = COMMANDS.get(name);
  // These work on files in one long turn, in which nothing could stop the growth.
  if (name !== 'validate' && name !== 'convert') makeRoomForRequests();
  for (const load of called ? [called] : COMMANDS.values()) (await load())(program);
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  } else if (at(error, 'code') !== 'EPIPE') {
    const lines = error instanceof Findings ? error.lines : [`kubesweep: ${adviceFor(error)}`];
    for (const line of lines) warn(line);
    process.exitCode = error instanceof Failure ? error.exitCode : 1;
  }
}
// Idle connections and timers must not keep the process, but output to a pipe must be let out first.
process.stdout.write('', () => process.stderr.write('', () => process.exit()));
