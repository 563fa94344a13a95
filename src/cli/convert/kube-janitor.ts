import { Option, type Command } from 'commander';
import { at, isRecord, listAt } from '../../api/json.ts';
import { BUILT_IN_KINDS, type Kind } from '../../api/kind.ts';
import { convertJanitor, type Janitor } from '../../convert/janitor/convert.ts';
import type { Installation } from '../../convert/janitor/installation.ts';
import { parseRule, type Rule } from '../../convert/janitor/rules.ts';
import { CONTEXT_HOOK, IGNORED, SETTINGS, settingsOf, type Given } from '../../convert/janitor/settings.ts';
import { fromValues } from '../../convert/janitor/values.ts';
import { fromWorkload } from '../../convert/janitor/workload.ts';
import type { ClusterChoice } from '../../kube/config.ts';
import { manifestsIn } from '../../policy/document.ts';
import { matching, repeated } from '../arguments.ts';
import { Failure, Findings } from '../failure.ts';
import { displayName, parseDocuments, readText } from '../yaml-file.ts';
import { discoverKinds } from './discover.ts';
import { printConversion } from './output.ts';

interface Options extends ClusterChoice, Given {
  readonly filename?: readonly string[];
}

export function addKubeJanitor(parent: Command): void {
  const list = ({ flag, usual }: { flag: string; usual: string }, description: string) =>
    new Option(`${flag} <list>`, `${description} (default: ${usual})`);
  const command = parent
    .command('kube-janitor')
    .description('print policies that delete what this kube-janitor would, its roles aside; a flag overrules -f')
    .option(
      '-f, --filename <path>',
      'its Deployment or CronJob with its ConfigMaps, or its Helm values; - for standard input; may be repeated',
      repeated,
    )
    .option('--rules-file <path>', 'its rules, or the ConfigMap that holds them; - for standard input')
    .addOption(list(SETTINGS.includeResources, 'plurals to sweep'))
    .addOption(list(SETTINGS.excludeResources, 'plurals to spare'))
    .addOption(list(SETTINGS.includeNamespaces, 'namespaces to sweep'))
    .addOption(list(SETTINGS.excludeNamespaces, 'namespaces to spare'))
    .option('--deployment-time-annotation <key>', 'becomes since: annotation:KEY')
    .option('--delete-notification <seconds>', 'becomes warnBefore', matching(/^\d{1,9}$/, 'a number of seconds'))
    .option('--dry-run', 'becomes dryRun')
    .action(() => convert(command.optsWithGlobals<Options>()));
  // Taken so that kube-janitor's arguments can be pasted.
  const hidden = [
    '--include-cluster-resources',
    ...IGNORED.switches,
    ...[CONTEXT_HOOK, ...IGNORED.withValue].map((flag) => `${flag} <value>`),
  ];
  for (const flags of hidden) command.addOption(new Option(flags).hideHelp());
}

async function convert(options: Options): Promise<void> {
  const { filename, rulesFile } = options;
  const installation = filename && (await readInstallation(filename));
  const settings = settingsOf(options, installation);
  if (settings.unresolved.length > 0) {
    throw new Findings([
      ...settings.unresolved,
      'no policy is printed, since it might delete what kube-janitor spares',
    ]);
  }
  let rules: Rule[] = [];
  if (rulesFile !== undefined) rules = parseRules(rulesFile, await readText(rulesFile));
  else if (settings.rulesText !== undefined) rules = parseRules("kube-janitor's rules file", settings.rulesText);

  const janitor = { ...settings.janitor, rules };
  const { policies, omissions, differences } = convertJanitor(janitor, await kindsFor(janitor, options));
  for (const omission of settings.omissions) omissions.add(omission);
  if (policies.length + omissions.size === 0) {
    omissions.add('these settings select nothing; to include everything, write all');
  }
  printConversion({ policies, omissions, differences: new Set([...differences, ...settings.notes]) });
}

async function readInstallation(paths: readonly string[]): Promise<Installation> {
  const documents: unknown[][] = [];
  for (const path of paths) documents.push(parseDocuments(path, await readText(path)));
  const manifests = manifestsIn(documents.flat()).map(({ manifest }) => manifest);
  const [installation, another] = [fromWorkload(manifests), fromValues(manifests)].filter((one) => one !== undefined);
  const input = paths.map(displayName).join(', ');
  if (!installation) {
    throw new Failure(
      `${input}: no Deployment or CronJob of kube-janitor, and no Helm values with the key kubejanitor. ` +
        'Give what kubectl get -o yaml or helm get manifest prints; rules alone go with --rules-file',
    );
  }
  if (another) throw new Failure(`${input}: has both ${installation.name} and ${another.name}; give one`);
  return installation;
}

function parseRules(path: string, text: string): Rule[] {
  const documents = parseDocuments(path, text).flatMap((document) => {
    const data = at(document, 'kind') === 'ConfigMap' ? at(document, 'data') : undefined;
    return isRecord(data) ? Object.values(data).flatMap((file) => parseDocuments(path, String(file))) : [document];
  });
  const [file, another] = documents.filter(
    (document) => at(document, 'rules') !== undefined && at(document, 'apiVersion') === undefined,
  );
  const rules = at(file, 'rules');
  if (another) throw new Failure(`${displayName(path)}: has several lists of rules, and their order matters; give one`);
  if (rules !== null && !Array.isArray(rules)) {
    throw new Failure(`${displayName(path)}: has no list under "rules:"; is it the rules file?`);
  }
  return listAt(rules).map(parseRule);
}

/** A cluster is asked only if a plural is not one of Kubernetes' own. */
async function kindsFor(
  { rules, includeResources, excludeResources }: Janitor,
  choice: ClusterChoice,
): Promise<readonly Kind[]> {
  const plurals = [...includeResources, ...excludeResources, ...rules.flatMap(({ resources }) => resources)];
  const known = new Set(['*', 'all', ...BUILT_IN_KINDS.map(({ plural }) => plural)]);
  if (plurals.every((plural) => known.has(plural.trim()))) return BUILT_IN_KINDS;
  return discoverKinds(choice);
}
