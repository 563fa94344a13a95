import type { ASTNode } from '@marcbachmann/cel-js';
import { Budget } from '../budget.ts';
import { fail } from './failure.ts';
import { describeType, unify, type Type } from './type.ts';
import type { Value } from './value.ts';

/** The state of one evaluation. */
export interface Frame {
  readonly budget: Budget;
  /** The object, then the variable of each enclosing macro. */
  readonly variables: Value[];
}

/** A compiled part of an expression. */
export interface Program {
  readonly type: Type;
  /** Throws a Failure where CEL has an error. */
  readonly run: (frame: Frame) => Value;
  /** Its value, if Kubernetes works that out as it compiles. */
  readonly constant?: Value;
}

/** Compiles the parts of an expression that see the same variables. */
export interface Scope {
  compile(node: ASTNode): Program;
  /** The scope inside a macro, and the place of its variable in a Frame. */
  declare(name: string, type: Type): { readonly scope: Scope; readonly slot: number };
}

export function constant(type: Type, value: Value): Program {
  return { type, constant: value, run: () => value };
}

/** Kubernetes converts and collects constants as it compiles, so no `||` can outweigh a failure there. */
export function folded(program: Program, operands: readonly Program[]): Program {
  if (operands.some((operand) => operand.constant === undefined)) return program;
  return constant(program.type, program.run({ budget: new Budget(), variables: [] }));
}

export function compileAs(type: Type, node: ASTNode, scope: Scope): Program {
  const program = scope.compile(node);
  if (!unify(program.type, type)) fail(`expected ${type.name}, but found ${describeType(program.type)}`, node.range);
  return program;
}
