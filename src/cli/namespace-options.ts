import { Option, type Command } from 'commander';
import { protectNamespaces } from '../policy/evaluate/scope.ts';
import { NAMESPACE_NAME } from '../policy/document.ts';
import type { Globs } from '../policy/glob.ts';
import { listOf, matching } from './arguments.ts';

export const HOME_NAMESPACE = 'kubesweep-system';

export interface ProtectionOptions {
  readonly protectNamespace?: readonly string[];
  readonly operatorNamespace?: string;
}

export const namespaceName = matching(NAMESPACE_NAME, 'the name of a namespace');

export function protectOption(): Option {
  // No `!`: nothing lifts a protection.
  const glob = matching(/^[a-z0-9*?-]+$/, 'a namespace or a glob with * and ?');
  return new Option(
    '--protect-namespace <glob...>',
    'further namespaces that no glob or selector reaches into',
  ).argParser(listOf(glob));
}

/** For the commands that predict what an operator does, and so must protect what it protects. */
export function withProtectionOptions(command: Command): Command {
  return command.addOption(protectOption()).addOption(operatorNamespaceOption('which is protected'));
}

export function operatorNamespaceOption(purpose: string): Option {
  return new Option('--operator-namespace <name>', `the operator's own namespace, ${purpose}`)
    .argParser(namespaceName)
    .default(HOME_NAMESPACE);
}

export function protectedBy({ operatorNamespace = HOME_NAMESPACE, protectNamespace = [] }: ProtectionOptions): Globs {
  return protectNamespaces(operatorNamespace, protectNamespace);
}
