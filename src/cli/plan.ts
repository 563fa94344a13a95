import { Option, type Command } from 'commander';
import { parsePolicyKey, policyKey, policyKind } from '../api/cleanup-policy.ts';
import { NAMESPACED_POLICY, resourceName } from '../api/kind.ts';
import type { ClusterChoice } from '../kube/config.ts';
import { Discovery } from '../kube/discovery.ts';
import type { Compiled, Policy } from '../policy/policy.ts';
import { likeliest } from '../policy/suggest.ts';
import { leadersIn } from '../preview/leases.ts';
import type { Plan } from '../preview/plan.ts';
import { diffsOf, plansOf, validIn, type Preview } from '../preview/preview.ts';
import { Snapshot } from '../preview/snapshot.ts';
import { compileAll, faultsOf, namesakeOf, storedPolicies } from '../preview/stored-policies.ts';
import { matching } from './arguments.ts';
import { connect } from './connect.ts';
import { becomingDue, DIFF_FORMATS, type Comparison } from './diff-output.ts';
import { Failure, Findings, WrongCall } from './failure.ts';
import {
  HOME_NAMESPACE,
  namespaceName,
  protectedBy,
  withProtectionOptions,
  type ProtectionOptions,
} from './namespace-options.ts';
import { PLAN_FORMATS } from './plan-output.ts';
import { fileOption, readValidPolicies } from './policy-files.ts';
import { print, warn, withProgress } from './terminal.ts';
import { GrantedRights } from '../preview/granted-rights.ts';
import { missingRights } from './rbac/missing.ts';

interface Options extends ClusterChoice, ProtectionOptions {
  readonly filename?: string[];
  readonly namespace?: string;
  readonly all?: boolean;
  readonly diff?: boolean;
  readonly maxDue?: number;
  readonly output: keyof typeof PLAN_FORMATS;
}

const wholeNumber = matching(/^\d{1,9}$/, 'a whole number');

export function addPlan(program: Command): void {
  const command = program
    .command('plan')
    .description('show what policies would do now; reads only')
    .argument('[name...]', "policies in the cluster; a team's own is NAMESPACE/NAME, or takes -n")
    .option(
      '-n, --namespace <name>',
      "the namespace of a NamespacedCleanupPolicy (default: the context's)",
      namespaceName,
    )
    .addOption(fileOption())
    .addOption(new Option('--all', "every policy in the cluster, the teams' own included").conflicts('namespace'))
    .option('--diff', "show only what would change if -f replaced the cluster's policies of the same names")
    .option('--max-due <n>', 'with --diff, fail if more objects than this become due', (text) =>
      Number(wholeNumber(text)),
    )
    .addOption(
      new Option('-o, --output <format>', 'the format of the plan').choices(Object.keys(PLAN_FORMATS)).default('table'),
    );
  withProtectionOptions(command).action((names: string[]) => plan(names, command.optsWithGlobals<Options>()));
}

async function plan(names: readonly string[], options: Options): Promise<void> {
  if ([names[0], options.filename, options.all].filter((given) => given !== undefined).length !== 1) {
    throw new WrongCall('give either the name of a policy, or -f with a file, or --all');
  }
  if (options.diff && !options.filename) throw new WrongCall('--diff compares files with the cluster, so it needs -f');
  if (options.maxDue !== undefined && !options.diff) throw new WrongCall('--max-due needs --diff');
  const fromFiles = await readValidPolicies(options.filename ?? [], options);
  const { client, cluster } = connect(options);
  const discovery = new Discovery(client);
  const catalog = await discovery.read();
  const home = options.namespace ?? cluster.namespace ?? 'default';
  const teams = [
    ...fromFiles.map(({ tenant }) => tenant),
    ...names.map((name) => parsePolicyKey(name).namespace ?? home),
    ...(options.all ? [home] : []),
  ];
  const { policies: stored, gap, teamGap, mayRead } = await storedPolicies(client, teams, { everyTeam: options.all });
  const leaders = stored.length > 0 ? await leadersIn(client, options.operatorNamespace ?? HOME_NAMESPACE) : [];
  const inCluster = compileAll(stored);
  const previewing = <Result>(work: (preview: Preview) => Promise<Result>) =>
    withProgress((progress) => {
      const snapshot = new Snapshot(client, discovery, catalog, progress).remember(stored);
      return work({ snapshot, stored, leaders, readAt: client.clock.now(), protectedNamespaces: protectedBy(options) });
    });

  const granted = new GrantedRights(client);
  async function noteMissingRights(results: readonly Pick<Plan, 'name' | 'notes'>[]): Promise<void> {
    for (const { name, notes } of results) {
      const policy = fromFiles.find((one) => one.name === name);
      const waiver = namesakeOf(stored, { name })?.metadata;
      if (policy) notes.push(...(await missingRights(granted, { policy, catalog, stored: waiver }, options)));
    }
  }

  if (options.diff) {
    const unseen = fromFiles.find(({ tenant }) => !mayRead(tenant));
    if (unseen) {
      throw new Failure(
        `cannot compare ${unseen.name}: you may not list ${resourceName(policyKind({ namespace: unseen.tenant }))}`,
      );
    }
    const diffs = await previewing((preview) => diffsOf(preview, fromFiles));
    await noteMissingRights(diffs.filter(({ change }) => change !== 'unchanged'));
    // A team's files do not stand for the platform's policies, nor the platform's for a team's.
    const isOfTheirSort = (key: string) => fromFiles.some(({ tenant }) => tenant === parsePolicyKey(key).namespace);
    const withoutFile = [...inCluster.keys()].filter(
      (key) => isOfTheirSort(key) && !fromFiles.some(({ name }) => name === key),
    );
    return showDiffs({ diffs, withoutFile }, options);
  }
  if (options.all) {
    const plans = await previewing((preview) => plansOf(preview, validIn(stored), false));
    await print(PLAN_FORMATS[options.output](plans));
    if (stored.length === 0 && !gap) warn('The cluster has no policy.');
    if (teamGap) warn(`Some teams' policies may be missing: ${teamGap}.`);
    const faults = [...inCluster].flatMap(([name, compiled]) => faultsOf(name, compiled));
    failOn([...(gap ? [`no CleanupPolicy was planned: ${gap}`] : []), ...faults, ...problemsOf(plans)]);
    return;
  }
  const keyOf = (name: string) => {
    const readings = [name, policyKey({ namespace: home, name })];
    return (options.namespace ? readings.reverse() : readings).find((key) => inCluster.has(key)) ?? name;
  };
  const gapFor = (name: string) => {
    const team = parsePolicyKey(name).namespace ?? options.namespace;
    if (team === undefined) return gap;
    return mayRead(team)
      ? undefined
      : `you may not list ${resourceName(NAMESPACED_POLICY)} in "${team}"; kubesweep may be installed without its option for tenants`;
  };
  const planned = [...fromFiles, ...[...new Set(names.map(keyOf))].map((name) => named(name, inCluster, gapFor(name)))];
  const plans = await previewing((preview) => plansOf(preview, planned, fromFiles.length > 0));
  await noteMissingRights(plans);
  await print(PLAN_FORMATS[options.output](plans));
  failOn(problemsOf(plans));
}

async function showDiffs(comparison: Comparison, { output, maxDue = Infinity }: Options): Promise<void> {
  const { diffs } = comparison;
  await print(DIFF_FORMATS[output](comparison));
  const due = becomingDue(diffs);
  failOn([
    ...problemsOf(diffs),
    ...(due > maxDue
      ? [`${due} ${due === 1 ? 'object becomes' : 'objects become'} due, and --max-due is ${maxDue}`]
      : []),
  ]);
}

function problemsOf(plans: readonly Pick<Plan, 'name' | 'problem'>[]): string[] {
  const isForbidden = plans.some(({ problem }) => problem?.reason === 'Forbidden');
  return [
    ...plans.flatMap(({ name, problem }) => (problem ? `${name}: ${problem.reason}: ${problem.message}` : [])),
    ...(isForbidden ? ['A plan reads with your own rights, so it is you who must be able to list that.'] : []),
  ];
}

function failOn(lines: readonly string[]): void {
  if (lines.length > 0) throw new Findings(lines);
}

function named(name: string, inCluster: ReadonlyMap<string, Compiled>, gap: string | undefined): Policy {
  const compiled = inCluster.get(name);
  if (compiled && 'policy' in compiled) return compiled.policy;
  if (compiled) throw new Findings(faultsOf(name, compiled));
  const guess = likeliest(name, [...inCluster.keys()]);
  const advice = guess
    ? `Did you mean ${guess}?`
    : "To plan a file, give it with -f; for a team's own policy, give its namespace with -n";
  throw new Failure(`${gap ?? `the cluster has no policy "${name}"`}. ${advice}`);
}
