import type { ASTNode } from '@marcbachmann/cel-js';
import { fail } from './failure.ts';
import { constant, folded, type Frame, type Program, type Scope } from './program.ts';
import { alike, listOf, mapOf, typeOf, UNBOUND, unify, type Type } from './type.ts';
import { LiteralMapping, toList, Uint, type Value } from './value.ts';

export function compileLiteral(literal: Extract<ASTNode, { op: 'value' }>['args']): Program {
  const isUint = typeof literal === 'object' && literal !== null && !(literal instanceof Uint8Array);
  const value = isUint ? new Uint(literal.value) : literal;
  return constant(typeOf(value), value);
}

export function compileList(nodes: readonly ASTNode[], scope: Scope): Program {
  const items = nodes.map((node) => scope.compile(node));
  function run(frame: Frame): Value {
    frame.budget.spend(1 + items.length);
    return toList(items.map((item) => item.run(frame)));
  }
  return folded({ type: listOf(commonType(items)), run }, items);
}

export function compileMap(nodes: readonly (readonly [ASTNode, ASTNode])[], scope: Scope): Program {
  const entries = nodes.map(([key, item]) => [scope.compile(key), scope.compile(item)] as const);
  const type = mapOf(commonType(entries.map(([key]) => key)), commonType(entries.map(([, item]) => item)));
  function run(frame: Frame): Value {
    frame.budget.spend(1 + 2 * entries.length);
    return new LiteralMapping(entries.map(([key, item]) => [key.run(frame), item.run(frame)]));
  }
  return folded({ type, run }, entries.flat());
}

function commonType(items: readonly Program[]): Type {
  const [first = UNBOUND, ...others] = items.map(({ type }) => type);
  return others.reduce(
    (common, type) =>
      (alike(common, type) ? unify(common, type) : undefined) ??
      fail('the items of a list or a map must have one type; wrap each in dyn()'),
    first,
  );
}
