import { groupOf } from '../../api/kind.ts';
import type { Reference } from '../../api/status.ts';
import { placeOfKeepMark } from '../../archive/restore/keep-mark.ts';
import { KEEP } from '../../policy/evaluate/marks.ts';
import { once } from '../../runtime/once.ts';
import { shellWord } from '../terminal.ts';

/** The kubectl commands that take the keep mark off these objects. */
export function unmarkCommands(objects: readonly Reference[]): string[] {
  const byCommand = new Map<string, string[]>();
  for (const { apiVersion, kind, namespace, name } of objects) {
    const group = groupOf(apiVersion);
    const verb = placeOfKeepMark({ kind, group }) === 'labels' ? 'label' : 'annotate';
    const argument = `${kind.toLowerCase()}${group && `.${group}`}/${name}`;
    once(byCommand, `kubectl ${verb}${namespace ? ` -n ${namespace}` : ''}`, () => []).push(shellWord(argument));
  }
  return [...byCommand].map(([command, names]) => `${command} ${names.join(' ')} ${KEEP}-`);
}
