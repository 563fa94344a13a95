import type { ASTNode } from '@marcbachmann/cel-js';
import { compileHas } from './access.ts';
import { fail, Failure } from './failure.ts';
import { compileAs, type Frame, type Program, type Scope } from './program.ts';
import { BOOL, describeType, unify } from './type.ts';

export type Condition = (frame: Frame) => boolean;

export function compileCondition(node: ASTNode, scope: Scope): Condition {
  return toCondition(compileAs(BOOL, node, scope).run, node.start, node.end);
}

function toCondition(run: Program['run'], start: number, end: number): Condition {
  return (frame) => {
    frame.budget.spend(1);
    const value = run(frame);
    return typeof value === 'boolean' ? value : fail('it is not a boolean', { start, end });
  };
}

/** Whether any item gives `decisive`. One that does outweighs the failure of another, before it or after. */
export function anyGives<Item>(decisive: boolean, items: Iterable<Item>, test: (item: Item) => boolean): boolean {
  let failure: Failure | undefined;
  for (const item of items) {
    try {
      if (test(item) === decisive) return true;
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      failure ??= error;
    }
  }
  if (failure) throw failure;
  return false;
}

export function compileLogical(node: Extract<ASTNode, { op: '&&' | '||' }>, scope: Scope): Program {
  const operands: ASTNode[] = [];
  let rest: ASTNode = node;
  for (; (rest.op === '&&' || rest.op === '||') && rest.op === node.op; rest = rest.args[0]) {
    operands.push(rest.args[1]);
  }
  const conditions = [rest, ...operands.reverse()].map((operand) => compileCondition(operand, scope));
  return logicalProgram(node.op === '||', conditions);
}

function logicalProgram(decisive: boolean, conditions: readonly Condition[]): Program {
  return { type: BOOL, run: (frame) => anyGives(decisive, conditions, (holds) => holds(frame)) === decisive };
}

export function compileConditional(nodes: readonly [ASTNode, ASTNode, ASTNode], scope: Scope): Program {
  const holds = compileCondition(nodes[0], scope);
  const [then, otherwise] = [compileBranch(nodes[1], scope), compileBranch(nodes[2], scope)];
  const type = unify(then.type, otherwise.type);
  if (!type) fail(`one branch gives ${describeType(then.type)}, and the other ${describeType(otherwise.type)}`);
  return { type, run: (frame) => (holds(frame) ? then : otherwise).run(frame) };
}

function compileBranch(node: ASTNode, scope: Scope): Program {
  const isHas = node.op === 'call' && node.args[0] === 'has';
  return isHas ? compileHas(node.args[1], scope, { isBranch: true }) : scope.compile(node);
}
