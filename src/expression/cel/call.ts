import type { ASTNode, SourceRange } from '@marcbachmann/cel-js';
import { fail, placed } from './failure.ts';
import { conversions } from './library/conversions.ts';
import { lists } from './library/lists.ts';
import { operators } from './library/operators.ts';
import { optionals } from './library/optionals.ts';
import type { Overload } from './library/overload.ts';
import { patterns } from './library/patterns.ts';
import { strings } from './library/strings.ts';
import { times } from './library/times.ts';
import { folded, type Program, type Scope } from './program.ts';
import { alike, describeType, DYN, isUnbound, resultOf, typeOf } from './type.ts';

const library = new Map<string, Overload[]>();
for (const overload of [...operators, ...conversions, ...strings, ...patterns, ...lists, ...times, ...optionals]) {
  library.set(overload.name, [...(library.get(overload.name) ?? []), overload]);
}
const CONVERSIONS = new Set(conversions.map(({ name }) => name));

/** An operator or a function. A method's name starts with a dot, and its receiver is its first argument. */
export function compileCall(name: string, nodes: readonly ASTNode[], range: SourceRange, scope: Scope): Program {
  const known = library.get(name) ?? fail(`unknown function ${display(name)}`);
  const args = nodes.map((node) => scope.compile(node));
  const given = args.map(({ type }) => type);
  const results = known.map(({ parameters, result }) => resultOf(parameters, result, given));
  const [first, ...others] = results.filter((result) => result !== undefined);
  if (!first) fail(`${display(name)} does not take ${given.map(describeType).join(', ') || 'no arguments'}`);

  // The first overload that fits gives the items of `[]` their type, and so rules out the others.
  const settled = given.some(isUnbound);
  const type = settled || others.every((other) => alike(other, first)) ? first : DYN;
  const fitting = known.filter((_, index) => results[index]);
  const run = dispatch(
    name,
    fitting.length === known.length ? known : [...fitting],
    args.map((arg) => arg.run),
    range,
  );
  return CONVERSIONS.has(name) ? folded({ type, run }, args) : { type, run };
}

function dispatch(
  name: string,
  overloads: readonly Overload[],
  args: readonly Program['run'][],
  { start, end }: SourceRange,
): Program['run'] {
  return (frame) => {
    const values = args.map((arg) => arg(frame));
    for (const value of values) frame.budget.spendOn(value);
    try {
      for (const { call } of overloads) {
        const result = call(values, frame.budget);
        if (result !== undefined) return result;
      }
      return fail(`${display(name)} does not take ${values.map((value) => typeOf(value).name).join(', ')}`);
    } catch (error) {
      throw placed(error, start, end);
    }
  };
}

function display(name: string): string {
  return /\w/.test(name) && name !== 'in' ? `${name.replace(/^\./, '')}()` : name;
}
