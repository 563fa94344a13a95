import { Option, type Command } from 'commander';
import type { ClusterChoice } from '../kube/config.ts';
import { readReport } from '../preview/report/report.ts';
import { DAY, type Duration } from '../runtime/duration.ts';
import { positiveDuration } from './arguments.ts';
import { connect } from './connect.ts';
import { adviceFor, Findings } from './failure.ts';
import { HOME_NAMESPACE, protectedBy, withProtectionOptions, type ProtectionOptions } from './namespace-options.ts';
import { clusterAsJson } from './report/json.ts';
import { Overview } from './report/overview.ts';
import type { Reading } from './report/reading.ts';
import { asMarkdown, asTable } from './report/text.ts';
import { print, withProgress, type Line } from './terminal.ts';

/** These sum up. The page's libraries are loaded only for the page. */
const SUMMARIES = {
  table: asTable,
  markdown: asMarkdown,
  html: async (overview: Overview) => (await import('./report/page/page.ts')).asPage(overview),
} satisfies Record<string, (overview: Overview) => Iterable<Line> | Promise<Iterable<Line>>>;

interface Options extends ClusterChoice, ProtectionOptions {
  readonly within: Duration;
  readonly scan: boolean;
  readonly output: keyof typeof SUMMARIES | 'json';
}

export function addReport(program: Command): void {
  // The option is the program's, which keeps only its last value.
  const contexts = new Set<string>();
  program.on('option:context', (name: string) => contexts.add(name));
  const command = program
    .command('report')
    .description('show what goes next, what is stuck or kept, and what was freed, for each --context; reads only')
    .addOption(
      new Option('--within <duration>', 'how far to look ahead').argParser(positiveDuration).default(7 * DAY, '7d'),
    )
    .option('--no-scan', 'leave out what no policy covers, and read only what the policies need')
    .addOption(
      new Option('-o, --output <format>', 'the format of the report')
        .choices([...Object.keys(SUMMARIES), 'json'])
        .default('table'),
    );
  withProtectionOptions(command).action(() =>
    report(contexts.size > 0 ? [...contexts] : [undefined], command.optsWithGlobals<Options>()),
  );
}

/** One cluster is read at a time, and let go before the next, so that many take no more memory than the largest. */
async function report(contexts: readonly (string | undefined)[], options: Options): Promise<void> {
  const { output, within, scan } = options;
  const overview = new Overview(Date.now(), within, scan);
  const problems: string[] = [];
  async function take(context: string | undefined, isLast: boolean): Promise<void> {
    const reading = await read(context, options);
    if (reading.problem) problems.push(`${reading.name}: ${reading.problem}`);
    if (output === 'json') await print(clusterAsJson(reading, isLast));
    else overview.add(reading);
  }

  if (output === 'json') await print(['{"clusters": [']);
  for (const [index, context] of contexts.entries()) await take(context, index === contexts.length - 1);
  await print(output === 'json' ? [']}'] : await SUMMARIES[output](overview));
  if (problems.length > 0) throw new Findings(problems);
}

async function read(context: string | undefined, options: Options): Promise<Reading> {
  let name = context ?? 'the current context';
  try {
    const { client, cluster } = connect({ kubeconfig: options.kubeconfig, context });
    name = cluster.context ?? 'this cluster';
    const question = {
      within: options.within,
      scans: options.scan,
      protectedNamespaces: protectedBy(options),
      operatorNamespace: options.operatorNamespace ?? HOME_NAMESPACE,
      home: cluster.namespace ?? 'default',
    };
    const report = await withProgress((show) => readReport(client, question, (doing) => show(`${name}: ${doing}`)));
    const problem = report.problems.length > 0 ? `only a part could be read: ${report.problems.join('; ')}` : undefined;
    return { name, context: cluster.context, report, problem };
  } catch (error) {
    return { name, context, report: undefined, problem: adviceFor(error, context) };
  }
}
