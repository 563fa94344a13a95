import { at, isRecord, listAt, textAt } from '../../api/json.ts';
import { objectName } from '../../api/kind.ts';
import { InvalidValue } from '../../api/fault.ts';
import { Environment } from './environment.ts';
import type { Installation } from './installation.ts';
import { Sources } from './sources.ts';

const POD_SPECS = new Map([
  ['Deployment', ['spec', 'template', 'spec']],
  ['CronJob', ['spec', 'jobTemplate', 'spec', 'template', 'spec']],
]);

const JANITOR = /kube[-_]?janitor|(^|\/)janitor($|[:@])/;

/** A command that passes its arguments and its environment on unchanged, as a shell or `env` may not. */
const ENTRYPOINT = /^(\S*python[\d.]*( -u)? -m kube_janitor|(\S*\/)?kube-janitor)$/;

/** The Deployment or CronJob among these manifests that runs kube-janitor. */
export function fromWorkload(manifests: readonly unknown[]): Installation | undefined {
  const workloads = manifests.filter((manifest) => POD_SPECS.has(textAt(manifest, 'kind') ?? ''));
  const [found, another] = workloads.flatMap((workload) => {
    const pod = at(workload, ...(POD_SPECS.get(textAt(workload, 'kind') ?? '') ?? []));
    return listAt(pod, 'containers')
      .filter((container) => ['image', 'name'].some((field) => JANITOR.test(textAt(container, field) ?? '')))
      .map((container) => ({ workload, pod, container }));
  });
  if (!found) return undefined;
  const { workload, pod, container } = found;
  const name = nameOf(workload);
  if (workloads.filter((other) => nameOf(other) === name).length > 1) {
    throw new InvalidValue(`${name} is in the input twice; if one is a patch, give what kubectl kustomize prints`);
  }
  if (another) throw new InvalidValue(`both ${name} and ${nameOf(another.workload)} run a kube-janitor; give one`);
  checkShape(name, container);

  const sources = new Sources(manifests, textAt(workload, 'metadata', 'namespace'));
  const environment = new Environment(container, sources);
  return {
    name,
    image: textAt(container, 'image') ?? '',
    args: argumentsOf(name, container).map((argument) => environment.expand(argument)),
    variable: (variable) => environment.get(variable),
    file: (path) => sources.file(pod, container, path),
    timing: {
      schedule: textAt(workload, 'spec', 'schedule'),
      timeZone: textAt(workload, 'spec', 'timeZone'),
      suspend: at(workload, 'spec', 'replicas') === 0 || Boolean(at(workload, 'spec', 'suspend')),
    },
  };
}

function nameOf(workload: unknown): string {
  const [namespace, name = ''] = ['namespace', 'name'].map((field) => textAt(workload, 'metadata', field));
  return objectName({ kind: textAt(workload, 'kind') ?? '' }, { namespace, name });
}

/** What is not understood may have been meant to spare something. */
function checkShape(name: string, container: unknown): void {
  const lists = { command: isScalar, args: isScalar, env: isVariable, envFrom: isRecord };
  for (const [field, isItem] of Object.entries(lists)) {
    const list = at(container, field) ?? [];
    if (!Array.isArray(list) || !list.every(isItem)) {
      throw new InvalidValue(`${name}: ${field} is not as Kubernetes takes it; give what kubectl get -o yaml prints`);
    }
  }
}

function isScalar(item: unknown): boolean {
  return typeof item !== 'object';
}

function isVariable(item: unknown): boolean {
  const fields = ['name', 'value', 'valueFrom'];
  return isRecord(item) && 'name' in item && Object.keys(item).every((field) => fields.includes(field));
}

function argumentsOf(name: string, container: unknown): string[] {
  const command = listAt(container, 'command');
  const words = [...command, ...listAt(container, 'args')].map(String);
  if (command.length === 0) return words;
  const length = [1, 3, 4].find((count) => ENTRYPOINT.test(words.slice(0, count).join(' ')));
  if (length === undefined) {
    throw new InvalidValue(
      `${name} runs ${words[0] ?? ''}, which may change what kube-janitor is given; pass its flags instead of -f`,
    );
  }
  return words.slice(length);
}
