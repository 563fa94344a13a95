import type { ASTNode } from '@marcbachmann/cel-js';
import { fail } from './failure.ts';
import { anyGives, compileCondition, type Condition } from './logic.ts';
import { compileAs, type Frame, type Program, type Scope } from './program.ts';
import {
  BOOL,
  describeType,
  DYN,
  insideOptional,
  isUnbound,
  listOf,
  OPEN_OPTIONAL,
  optionalOf,
  UNBOUND,
  unify,
  type Type,
} from './type.ts';
import { List, Mapping, Optional, toList, type Value } from './value.ts';

/** A method that decides whether, and how often, its arguments are evaluated. */
type Macro = (receiver: ASTNode, args: readonly ASTNode[], scope: Scope) => Program;

export const macros: ReadonlyMap<string, Macro> = new Map<string, Macro>([
  ['all', quantifier((items, test) => !anyGives(false, items, test))],
  ['exists', quantifier((items, test) => anyGives(true, items, test))],
  ['exists_one', quantifier((items, test) => [...items].filter(test).length === 1)],
  ['filter', compileFilter],
  ['map', compileMap],
  ['or', fallback((optional) => optional)],
  ['orValue', fallback((_, inside) => inside)],
  ['optMap', optionalMap({ flat: false })],
  ['optFlatMap', optionalMap({ flat: true })],
]);

function declare(variable: ASTNode | undefined, type: Type, scope: Scope): ReturnType<Scope['declare']> {
  if (variable?.op !== 'id' || variable.args === '__result__') fail('its first argument must be a name');
  return scope.declare(variable.args, type);
}

function only([node, ...others]: readonly ASTNode[]): ASTNode {
  return node && others.length === 0 ? node : fail('it has the wrong number of arguments');
}

interface Loop {
  readonly item: Type;
  readonly slot: number;
  /** A list's items, or a map's keys. */
  readonly range: (frame: Frame) => List;
}

function compileLoop(receiver: ASTNode, variable: ASTNode | undefined, outer: Scope): { loop: Loop; scope: Scope } {
  const { type, run } = outer.compile(receiver);
  if (!['list', 'map', 'dyn'].includes(type.name)) fail(`cannot loop over ${describeType(type)}`);
  const [item = DYN] = type.parameters;
  const { scope, slot } = declare(variable, item, outer);
  const { start, end } = receiver;
  function range(frame: Frame): List {
    const value = run(frame);
    const items = value instanceof Mapping ? value.keys() : value;
    if (!(items instanceof List)) fail('it is not a list or a map', { start, end });
    frame.budget.spend(1 + items.size);
    return items;
  }
  return { loop: { item, slot, range }, scope };
}

/** `body` as a function of the macro's variable. */
function over<Result>(frame: Frame, slot: number, body: (frame: Frame) => Result): (item: Value) => Result {
  return (item) => {
    frame.variables[slot] = item;
    return body(frame);
  };
}

function quantifier(judge: (items: List, test: (item: Value) => boolean) => boolean): Macro {
  return (receiver, [variable, ...body], outer) => {
    const { loop, scope } = compileLoop(receiver, variable, outer);
    const holds = compileCondition(only(body), scope);
    return { type: BOOL, run: (frame) => judge(loop.range(frame), over(frame, loop.slot, holds)) };
  };
}

function compileFilter(receiver: ASTNode, [variable, ...body]: readonly ASTNode[], outer: Scope): Program {
  const { loop, scope } = compileLoop(receiver, variable, outer);
  return collect(loop, compileCondition(only(body), scope), undefined);
}

function compileMap(receiver: ASTNode, [variable, ...body]: readonly ASTNode[], outer: Scope): Program {
  const { loop, scope } = compileLoop(receiver, variable, outer);
  const filter = body.length === 2 ? body.shift() : undefined;
  return collect(loop, filter && compileCondition(filter, scope), scope.compile(only(body)));
}

function collect({ item, slot, range }: Loop, filter: Condition | undefined, transform: Program | undefined): Program {
  return {
    type: listOf(transform?.type ?? item),
    run(frame) {
      const items = range(frame);
      const kept = filter ? [...items].filter(over(frame, slot, filter)) : [...items];
      return toList(transform ? kept.map(over(frame, slot, transform.run)) : kept, items.ordered);
    },
  };
}

function compileOptional(
  node: ASTNode,
  scope: Scope,
): { inside: Type; isOpen: boolean; read: (frame: Frame) => Optional } {
  const { type, run } = compileAs(optionalOf(DYN), node, scope);
  const { start, end } = node;
  function read(frame: Frame): Optional {
    frame.budget.spend(1);
    const value = run(frame);
    return value instanceof Optional ? value : fail('it is not an optional', { start, end });
  }
  return { inside: insideOptional(type) ?? DYN, isOpen: type === DYN || type === OPEN_OPTIONAL, read };
}

/** `pick` chooses between an optional and what is inside it, for types and values alike. */
function fallback(pick: <Part>(optional: Part, inside: Part) => Part): Macro {
  return (receiver, args, scope) => {
    const { inside: known, isOpen, read } = compileOptional(receiver, scope);
    const { type: given, run: otherwise } = scope.compile(only(args));
    const inside = isOpen && given !== DYN && !isUnbound(given) ? UNBOUND : known;
    const wanted = pick<Type>(optionalOf(inside), inside);
    const type = unify(wanted, given) ?? fail(`expected ${describeType(wanted)}, but found ${describeType(given)}`);
    return {
      type: pick(type === DYN ? wanted : type, type),
      run(frame) {
        const optional = read(frame);
        return optional.value === undefined ? otherwise(frame) : pick<Value>(optional, optional.value);
      },
    };
  };
}

function optionalMap({ flat }: { flat: boolean }): Macro {
  return (receiver, [variable, ...body], outer) => {
    const { inside, read } = compileOptional(receiver, outer);
    const { scope, slot } = declare(variable, inside, outer);
    const { type, run } = flat ? compileAs(optionalOf(DYN), only(body), scope) : scope.compile(only(body));
    return {
      type: flat ? type : optionalOf(type),
      run(frame) {
        const { value } = read(frame);
        if (value === undefined) return Optional.none;
        const result = over(frame, slot, run)(value);
        return flat ? result : new Optional(result);
      },
    };
  };
}
