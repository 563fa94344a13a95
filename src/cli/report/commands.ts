import type { Named } from '../../api/kind.ts';
import { formatObjectArgument } from '../object-argument.ts';
import { shellWord } from '../terminal.ts';

/* A report covers several clusters, so each command names its context. It names no kubeconfig: others will read it. */

function flagFor(context: string | undefined): string {
  return context === undefined ? '' : ` --context ${shellWord(context)}`;
}

/** `commands` is one call of kubectl, or several joined by semicolons. */
export function kubectlIn(context: string | undefined, commands: string): string {
  return commands.replace(/(?<=^|; )kubectl/g, (program) => program + flagFor(context));
}

export function whyCommand(context: string | undefined, object: Named & { readonly resource: string }): string {
  return `kubesweep why${flagFor(context)} ${formatObjectArgument({ plural: object.resource, group: '' }, object)}`;
}

export function scanCommand(context: string | undefined): string {
  return `kubesweep scan${flagFor(context)} -o policies`;
}
