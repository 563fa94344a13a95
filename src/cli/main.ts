#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import { at } from '../api/json.ts';
import { printable } from '../runtime/printable.ts';
import { adviceFor, Failure, Findings } from './failure.ts';
import { keepHeapTight } from './heap.ts';
import { warn } from './terminal.ts';
import { VERSION } from './version.ts';

/** Only the one that is called is loaded, so that the operator holds no other's code. */
const COMMANDS = new Map([
  ['scan', async () => (await import('./scan.ts')).addScan],
  ['run', async () => (await import('./run.ts')).addRun],
  ['plan', async () => (await import('./plan.ts')).addPlan],
  ['report', async () => (await import('./report.ts')).addReport],
  ['why', async () => (await import('./why.ts')).addWhy],
  ['extend', async () => (await import('./extend.ts')).addExtend],
  ['freeze', async () => (await import('./freeze.ts')).addFreeze],
  ['history', async () => (await import('./history.ts')).addHistory],
  ['restore', async () => (await import('./restore.ts')).addRestore],
  ['validate', async () => (await import('./validate.ts')).addValidate],
  ['rbac', async () => (await import('./rbac.ts')).addRbac],
  ['convert', async () => (await import('./convert.ts')).addConvert],
]);

keepHeapTight();

const program = new Command('kubesweep')
  .description('Deletes what a CleanupPolicy says has expired, confirms that it is gone, and says why when it is not.')
  .version(VERSION)
  .option('--kubeconfig <file>', 'the kubeconfig to use')
  .option('--context <name>', 'the context in it; report takes several')
  .configureHelp({ showGlobalOptions: true })
  .configureOutput({ outputError: (text, write) => write(text.split('\n').map(printable).join('\n')) })
  .exitOverride();
// A reader may go away: `head`, or a log collector. That ends a plan's output, and must not end the operator.
process.stdout.on('error', () => undefined);

try {
  const [name = ''] = program.parseOptions(process.argv.slice(2)).operands;
  const called = COMMANDS.get(name);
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
