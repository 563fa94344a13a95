import type { Command } from 'commander';
import { describeFault } from '../policy/fault.ts';
import { fileOption, readValidPolicies } from './policy-files.ts';
import { warn } from './terminal.ts';

export function addValidate(program: Command): void {
  program
    .command('validate')
    .description('check policies, with no cluster')
    .addOption(fileOption().makeOptionMandatory())
    .action(async ({ filename }: { filename: string[] }) => {
      for (const { name, warnings } of await readValidPolicies(filename)) {
        for (const warning of warnings) warn(`${name}: warning: ${describeFault(warning)}`);
        process.stdout.write(`${name}: valid\n`);
      }
    });
}
