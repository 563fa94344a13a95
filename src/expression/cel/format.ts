import type { ASTNode } from '@marcbachmann/cel-js';
import { fail, placed } from './failure.ts';
import type { Program, Scope } from './program.ts';
import { BOOL, DYN, INT, STRING, UINT, type Type } from './type.ts';
import { Uint, type Value } from './value.ts';

/** The clauses and types that every version of Kubernetes formats alike. */
const CLAUSES: ReadonlyMap<string, readonly Type[]> = new Map<string, readonly Type[]>([
  ['%s', [STRING, BOOL, INT, UINT]],
  ['%d', [INT, UINT]],
]);

/** `'%s-%d'.format([a, b])`, whose list may mix types. */
export function compileFormat(receiver: ASTNode, [list, ...others]: readonly ASTNode[], scope: Scope): Program {
  if (receiver.op !== 'value' || typeof receiver.args !== 'string' || list?.op !== 'list' || others.length > 0) {
    fail("format() takes a quoted text and a list in brackets, as in '%s-%d'.format([a, b])");
  }
  const items = list.args.map((node) => scope.compile(node));
  const parts = receiver.args.split(/(%.?)/s).map((part) => {
    if (part === '%%') return '%';
    if (!part.startsWith('%')) return part;
    const types = CLAUSES.get(part) ?? fail('format() takes only %s, %d and %%');
    const { type, run } = items.shift() ?? fail('format() has more clauses than values');
    return type === DYN || types.includes(type) ? { types, run } : fail(`${part} does not take ${type.name}`);
  });
  if (items.length > 0) fail('format() has more values than clauses');

  const { start, end } = list;
  return {
    type: STRING,
    run(frame) {
      try {
        const texts = parts.map((part) => (typeof part === 'string' ? part : toText(part.run(frame), part.types)));
        frame.budget.spendOn(texts);
        return texts.join('');
      } catch (error) {
        throw placed(error, start, end);
      }
    },
  };
}

function toText(value: Value, types: readonly Type[]): string {
  const plain = value instanceof Uint ? value.value : value;
  const fits = types.some(({ holds }) => holds(value));
  return fits && typeof plain !== 'object' ? String(plain) : fail('a value does not fit its clause');
}
