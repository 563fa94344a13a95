import { resolveWithin } from '../../cache/targets.ts';
import { sweepOnce } from '../../controller/once/sweep.ts';
import { Discovery, type Catalog } from '../../kube/discovery.ts';
import type { Globs } from '../../policy/glob.ts';
import type { Policy } from '../../policy/policy.ts';
import type { Log } from '../../runtime/log.ts';
import { sleep } from '../../runtime/clock.ts';
import { MINUTE, type Duration } from '../../runtime/duration.ts';
import { Failure, Findings, WrongCall } from '../failure.ts';
import { protectedBy } from '../namespace-options.ts';
import { readValidFiles } from '../policy-files.ts';
import { print } from '../terminal.ts';
import { SWEEP_FORMATS, whyFailed } from './output.ts';
import { openEnvironment, signalled, STOP_WITHIN, type RunOptions } from './environment.ts';

export interface OnceOptions extends RunOptions {
  readonly filename?: string[];
  readonly timeout?: Duration;
  readonly output?: keyof typeof SWEEP_FORMATS;
}

const NEEDS_OPERATOR = {
  notice: 'needs the operator, which alone can tell that a notice has stood; take it out, and there is no warning',
  window: 'needs the operator; take it out, and let whatever starts the sweep keep to the hours',
};

export async function runOnce(options: OnceOptions, log: Log): Promise<void> {
  const { filename, timeout = 5 * MINUTE, output = 'table', kubeconfig, context } = options;
  if (!filename) throw new WrongCall('--once needs -f, with the policies to sweep by');
  const { policies, freezes } = await readValidFiles(filename, { kubeconfig, context });
  refuse(policies.flatMap(fieldFaults));
  const { client, settings, ...rest } = await openEnvironment(options, log);
  // A team's CronJob runs in the very namespace that its policy is for.
  const isTeams = options.namespace === undefined && policies.some(({ tenant }) => tenant === settings.namespace);
  // An operator may run here too, with its records and channels.
  const protectNamespace = [...(options.protectNamespace ?? []), ...(isTeams ? [] : [settings.namespace])];
  const protectedNamespaces = protectedBy({ protectNamespace });
  const catalog = await new Discovery(client).read();
  refuse(policies.flatMap((policy) => clusterFaults(policy, catalog, protectedNamespaces)));

  const interruption = new AbortController();
  const tooLate = signalled().then(() => (interruption.abort(), sleep(STOP_WITHIN)));
  const environment = { ...rest, client, settings: { ...settings, protectedNamespaces } };
  const sweep = await Promise.race([
    sweepOnce(environment, { policies, freezes }, timeout, interruption.signal),
    tooLate,
  ]);
  if (!sweep) throw new Failure('stopped before the API server had answered; the log names what was asked to go');
  await print(SWEEP_FORMATS[output](sweep));
  const failures = whyFailed(sweep);
  if (failures.length > 0) throw new Findings(failures);
}

/** One policy that cannot run stops them all, as it would a review. */
function refuse(faults: readonly string[]): void {
  if (faults.length > 0) throw new Findings([...faults, 'Nothing was deleted.']);
}

function fieldFaults({ name, spec }: Policy): string[] {
  const given = (['notice', 'window'] as const).filter((field) => spec[field] !== undefined);
  return given.map((field) => `${name}: spec.${field}: ${NEEDS_OPERATOR[field]}`);
}

function clusterFaults(policy: Policy, catalog: Catalog, protectedNamespaces: Globs): string[] {
  const { problem } = resolveWithin(policy, catalog, protectedNamespaces);
  return problem ? [`${policy.name}: ${problem.reason}: ${problem.message}`] : [];
}
