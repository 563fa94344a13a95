import { at, isRecord, listAt, textAt } from '../../api/json.ts';
import { InvalidValue } from '../../api/fault.ts';
import type { Installation } from './installation.ts';

const NAME = 'the Helm values';
const RULES_FILE = '/config/rules.yaml';

/** The keys under `kubejanitor` that the chart turns into flags. It joins a list with commas. */
const LISTS = {
  includeResources: '--include-resources',
  excludeResources: '--exclude-resources',
  includeNamespaces: '--include-namespaces',
  excludeNamespaces: '--exclude-namespaces',
};
const KEYS = [...Object.keys(LISTS), 'rules', 'additionalArgs', 'dryRun', 'debug', 'once', 'interval'];

/** What kube-janitor's own chart makes of the values files among these documents. As in Helm, a later file wins. */
export function fromValues(documents: readonly unknown[]): Installation | undefined {
  const files = documents.filter(isRecord).filter((document) => !('apiVersion' in document));
  if (!files.some((file) => 'kubejanitor' in file)) return undefined;
  const top = merge(files);
  const values = merge(files.map((file) => file.kubejanitor));
  const cron = top.kind === 'Deployment' ? {} : merge(files.map((file) => file.cron));

  // Other charts use the key kubejanitor too, and a changed copy of this one may spare more.
  const [foreign] = [
    ...Object.keys(values).flatMap((key) => (KEYS.includes(key) ? [] : `kubejanitor.${key}`)),
    ...Object.keys(top).filter((key) => KEYS.includes(key) || /env|args|command/i.test(key)),
    ...(files.every((file) => isRecord(file.kubejanitor ?? {})) ? [] : ['a kubejanitor that is not a map']),
    ...(Array.isArray(values.additionalArgs ?? []) ? [] : ['an additionalArgs that is not a list']),
  ];
  if (foreign) {
    throw new InvalidValue(
      `${NAME}: kube-janitor's chart does not take ${foreign}; give what helm get manifest prints`,
    );
  }
  return {
    name: NAME,
    // The chart has kube-janitor's own defaults, whichever image it runs.
    image: 'hjacobs/kube-janitor',
    args: [
      ...(values.dryRun ? ['--dry-run'] : []),
      ...(values.rules ? [`--rules-file=${RULES_FILE}`] : []),
      ...Object.entries(LISTS).flatMap(([key, flag]) => flagFor(flag, key, values[key])),
      ...listAt(values, 'additionalArgs').map(String),
    ],
    variable: () => undefined,
    file: (path) =>
      path === RULES_FILE ? JSON.stringify({ rules: values.rules ?? [] }) : { unresolved: `the chart has no ${path}` },
    timing: { schedule: textAt(cron, 'schedule'), suspend: Boolean(at(cron, 'suspend')) },
  };
}

function merge(maps: readonly unknown[]): Record<string, unknown> {
  return Object.fromEntries(maps.filter(isRecord).flatMap((map) => Object.entries(map)));
}

/** One version of the chart takes an empty exclusion as the default, and another as none. The default spares more. */
function flagFor(flag: string, key: string, value: unknown): string[] {
  const items: unknown[] = [value ?? []].flat();
  if (items.some((item) => typeof item === 'object')) {
    throw new InvalidValue(`${NAME}: kubejanitor.${key} is not a list of names; give what helm get values prints`);
  }
  const list = items.map(String).join(',');
  return list ? [`${flag}=${list}`] : [];
}
