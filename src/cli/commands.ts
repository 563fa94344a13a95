import { Command } from 'commander';
import { VERSION } from './version.ts';

/** Only the one that is called is loaded, so that the operator holds no other's code. */
export const COMMANDS = new Map([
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

/** The program, as yet without its commands. */
export function rootCommand(): Command {
  return new Command('kubesweep')
    .description(
      'Deletes what a CleanupPolicy says has expired, confirms that it is gone, and says why when it is not.',
    )
    .version(VERSION)
    .option('--kubeconfig <file>', 'the kubeconfig to use')
    .option('--context <name>', 'the context of the kubeconfig to use; report takes several')
    .configureHelp({ showGlobalOptions: true });
}
