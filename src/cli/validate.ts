import type { Command } from 'commander';
import { describeFault } from '../api/fault.ts';
import { Findings } from './failure.ts';
import { fileOption, readPolicyFiles } from './policy-files.ts';
import { warn } from './terminal.ts';

/** For a team's policy that names no namespace. With no cluster, there is no context to give it one. */
const ANYWHERE = '*';

export function addValidate(program: Command): void {
  program
    .command('validate')
    .description('check policies and freezes, with no cluster')
    .addOption(fileOption().makeOptionMandatory())
    .action(async ({ filename }: { filename: string[] }) => {
      const { policies, freezes, faults } = await readPolicyFiles(filename, { ofContext: () => ANYWHERE });
      if (faults.length > 0) throw new Findings(faults);
      for (const policy of policies) {
        const { warnings } = policy;
        const name = policy.name.replace(`${ANYWHERE}/`, '');
        for (const warning of warnings) warn(`${name}: warning: ${describeFault(warning)}`);
        process.stdout.write(`${name}: valid\n`);
      }
      for (const { name } of freezes) process.stdout.write(`CleanupFreeze ${name}: valid\n`);
    });
}
