import { InvalidValue } from '../../api/fault.ts';
import type { Janitor } from './convert.ts';
import type { Installation, Value } from './installation.ts';

/** kube-janitor's flags that take a value and bear on what it deletes. A flag overrules its variable. */
export const SETTINGS = {
  includeResources: { flag: '--include-resources', variable: 'INCLUDE_RESOURCES', usual: 'all' },
  excludeResources: { flag: '--exclude-resources', variable: 'EXCLUDE_RESOURCES', usual: 'events,controllerrevisions' },
  includeNamespaces: { flag: '--include-namespaces', variable: 'INCLUDE_NAMESPACES', usual: 'all' },
  excludeNamespaces: { flag: '--exclude-namespaces', variable: 'EXCLUDE_NAMESPACES', usual: 'kube-system' },
  rulesFile: { flag: '--rules-file', variable: 'RULES_FILE', usual: '' },
  deploymentTimeAnnotation: { flag: '--deployment-time-annotation', variable: undefined, usual: '' },
  deleteNotification: { flag: '--delete-notification', variable: undefined, usual: '' },
} as const;

export const CONTEXT_HOOK = '--resource-context-hook';

/** These change how kube-janitor runs, and not what it deletes. */
export const IGNORED = {
  switches: ['-d', '--debug', '--quiet', '--once'],
  withValue: ['--interval', '--wait-after-delete', '--log-format', '--parallelism'],
};

type Setting = keyof typeof SETTINGS;

/** The flags that `convert` itself was given. They overrule the installation's. */
export type Given = { readonly [Name in Setting]?: string } & {
  readonly dryRun?: boolean;
  readonly includeClusterResources?: boolean;
  readonly resourceContextHook?: string;
};

export interface Settings {
  readonly janitor: Omit<Janitor, 'rules'>;
  /** The text of the installation's rules file, unless one was given. */
  readonly rulesText: string | undefined;
  /** Settings that may spare anything, so that no policy is safe without them. */
  readonly unresolved: readonly string[];
  readonly omissions: readonly string[];
  readonly notes: readonly string[];
}

const SWITCHES = ['--dry-run', '--include-cluster-resources', ...IGNORED.switches];
const WITH_VALUE = [...Object.values(SETTINGS).map(({ flag }) => flag), CONTEXT_HOOK, ...IGNORED.withValue];

/** What the kubelet, Flux, envsubst or a template has yet to replace. No namespace, plural or key has these. */
const PLACEHOLDER = /\$|\{\{/;

/** Unrelated programs of the same name, whose settings mean other things. */
const NAMESAKES = /(themagicalkarp|webdevops)\/kube-janitor|kube-janitor-go/i;

export function settingsOf(given: Given, installation?: Installation): Settings {
  if (installation && NAMESAKES.test(installation.image)) {
    throw new InvalidValue(
      `${installation.name} runs ${installation.image}, another program; write its policies by hand`,
    );
  }
  const flags = installation ? parseFlags(installation) : new Map<string, string>();
  const unresolved: string[] = [];
  const omissions: string[] = [];
  const notes = installation ? notesOn(installation) : notesOnFlagsAlone(given);

  /** The Go fork takes an empty variable as unset and the original does not, so each gets the narrower reading. */
  function installed(setting: Setting): Value | undefined {
    const { flag, variable } = SETTINGS[setting];
    const inherited = variable && installation?.variable(variable);
    return flags.get(flag) ?? (inherited === '' && setting.startsWith('exclude') ? undefined : inherited);
  }

  function read(setting: Setting): string {
    const { flag, variable, usual } = SETTINGS[setting];
    const theirs = installed(setting);
    if (given[setting] !== undefined && typeof theirs === 'string' && theirs !== given[setting]) {
      notes.push(`${flag} replaces the value that kube-janitor has, and does not add to it`);
    }
    const value = withoutPlaceholder(given[setting] ?? theirs ?? usual);
    if (typeof value === 'string') return value;
    const origin = given[setting] !== undefined || flags.has(flag) ? flag : (variable ?? flag);
    const line = `${origin} is not known: ${value.unresolved}. Add what is missing with -f, or give its value with ${flag}`;
    (setting === 'rulesFile' ? omissions : unresolved).push(line);
    return '';
  }

  // The chart writes an empty list as a pair of quotes.
  const list = (setting: Setting) =>
    read(setting)
      .split(',')
      .filter((item) => item !== '' && item !== '""');
  const excludeResources = list('excludeResources');
  const mayBeFork = installation && !installation.image.includes('hjacobs/');
  if (mayBeFork && (given.excludeResources ?? installed('excludeResources')) === undefined) {
    excludeResources.push('endpoints');
    notes.push('Endpoints are spared, since the image may be the Go fork, which spares them');
  }

  const rulesFile = given.rulesFile === undefined ? read('rulesFile') : '';
  const rules = rulesFile ? installation?.file(rulesFile) : undefined;
  if (typeof rules === 'object') {
    omissions.push(`every rule is left out: ${rules.unresolved}. Add what is missing with -f, or give --rules-file`);
  }
  if (given.includeClusterResources || flags.has('--include-cluster-resources')) {
    omissions.push(
      '--include-cluster-resources is left out: write a policy for each cluster-scoped kind, with selector or names',
    );
  }
  const janitor = {
    includeResources: list('includeResources'),
    excludeResources,
    includeNamespaces: list('includeNamespaces'),
    excludeNamespaces: list('excludeNamespaces'),
    deploymentTimeAnnotation: read('deploymentTimeAnnotation'),
    deleteNotification: Number(read('deleteNotification')),
    dryRun: given.dryRun ?? flags.has('--dry-run'),
    hasContextHook: Boolean(given.resourceContextHook ?? flags.get(CONTEXT_HOOK)),
    ...installation?.timing,
  };
  return { janitor, rulesText: typeof rules === 'string' ? rules : undefined, unresolved, omissions, notes };
}

function withoutPlaceholder(value: Value): Value {
  if (typeof value !== 'string' || !PLACEHOLDER.test(value)) return value;
  return { unresolved: `${JSON.stringify(value)} has a variable that cannot be resolved` };
}

/** The last of a repeated flag wins. One that is not known may spare something, so it ends the conversion. */
function parseFlags({ name, args }: Installation): Map<string, string> {
  const flags = new Map<string, string>();
  const words = args.values();
  for (const word of words) {
    // The Go fork also takes one dash, and a value for a switch.
    const [, flag = '', attached] = /^(-[\w-]+)(?:=(.*))?$/s.exec(word.replace(/^-(?=\w\w)/, '--')) ?? [];
    const value = attached ?? (WITH_VALUE.includes(flag) ? words.next().value : 'true');
    if (WITH_VALUE.includes(flag) && value !== undefined && !value.startsWith('--')) flags.set(flag, value);
    else if (SWITCHES.includes(flag) && value === 'true') flags.set(flag, value);
    else if (SWITCHES.includes(flag) && value === 'false') flags.delete(flag);
    else {
      const what = flag || `argument ${args.indexOf(word) + 1}`;
      throw new InvalidValue(
        `${name}: ${what} is not a flag of kube-janitor with the value that it takes; correct it, or pass flags instead of -f`,
      );
    }
  }
  return flags;
}

const RIGHTS = "kube-janitor's roles are not read; if they spare a kind or a namespace, narrow the policies too";

function notesOn({ name, timing }: Installation): string[] {
  return [
    RIGHTS,
    ...(timing.suspend ? [`kube-janitor is stopped in ${name}, so the policies have suspend: true`] : []),
  ];
}

function notesOnFlagsAlone(given: Given): string[] {
  const passed = new Set(Object.keys(given));
  const unseen = Object.entries(SETTINGS).flatMap(([name, { variable }]) => (passed.has(name) ? [] : (variable ?? [])));
  const hidden = [
    ...(unseen.length > 0 ? [`what its environment sets (${unseen.join(', ')})`] : []),
    ...(passed.has('excludeResources') ? [] : ['whether it is the Go fork, which also spares endpoints']),
    'when it runs',
  ];
  return [
    RIGHTS,
    `these policies may delete what kube-janitor spares, since flags alone do not show ${hidden.join(', or ')}. ` +
      'Give its Deployment, CronJob or Helm values with -f',
  ];
}
