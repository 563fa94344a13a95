import type { Command } from 'commander';
import { objectName, resourceName, type Kind, type Named } from '../api/kind.ts';
import type { Catalog, ServedKind } from '../kube/discovery.ts';
import { Failure, WrongCall } from './failure.ts';
import { requireKind } from './kinds.ts';
import { namespaceName } from './namespace-options.ts';
import { shellWord } from './terminal.ts';

/** One object, as the user named it. */
export interface ObjectArgument {
  readonly kind: string;
  readonly name: string;
  readonly namespace: string | undefined;
}

export function withObjectArgument(command: Command): Command {
  return command
    .argument('<kind/name...>', 'as for kubectl: ns/pr-1, cm settings, jobs.batch/build')
    .option('-n, --namespace <name>', "the object's namespace (default: the context's)", namespaceName);
}

export function parseObjectArgument(words: readonly string[], namespace: string | undefined): ObjectArgument {
  const [kind, name, ...rest] = words.join('/').split('/');
  if (!kind || !name || /^\.\.?$/.test(name) || rest.length > 0) {
    throw new WrongCall('give one object, as KIND/NAME or KIND NAME, and its namespace with -n');
  }
  return { kind, name, namespace };
}

/** For a command of kubesweep or kubectl that the user is to paste: `jobs.batch/build -n ci`. */
export function formatObjectArgument(kind: Pick<Kind, 'plural' | 'group'>, { namespace, name }: Named): string {
  return [`${resourceName(kind)}/${name}`, ...(namespace ? ['-n', namespace] : [])].map(shellWord).join(' ');
}

export function locate(
  argument: ObjectArgument,
  catalog: Catalog,
  contextNamespace = 'default',
): { kind: ServedKind; address: Named } {
  const kind = requireKind(argument.kind, catalog);
  const { name, namespace = contextNamespace } = argument;
  return { kind, address: { name, namespace: kind.namespaced ? namespace : undefined } };
}

export function notFound(argument: ObjectArgument, kind: Kind, address: Named): Failure {
  const hint = kind.namespaced && !argument.namespace ? 'give its namespace with -n' : 'check the name';
  return new Failure(`${objectName(kind, address)} does not exist. If it should, ${hint}`);
}
