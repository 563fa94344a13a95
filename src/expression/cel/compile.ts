import type { ASTNode } from '@marcbachmann/cel-js';
import { compileAccess, compileHas } from './access.ts';
import { compileCall } from './call.ts';
import { fail, placed } from './failure.ts';
import { compileFormat } from './format.ts';
import { checkGrammar } from './grammar.ts';
import { compileList, compileLiteral, compileMap } from './literal.ts';
import { compileConditional, compileLogical } from './logic.ts';
import { macros } from './macros.ts';
import { constant, type Program, type Scope } from './program.ts';
import { childrenOf, type Syntax } from './syntax.ts';
import { DYN, INT, NAMED, TYPE, UNBOUND, type Type } from './type.ts';
import { TypeName } from './value.ts';

const NAMESPACES = new Set(['optional', 'sets', 'strings']);

interface Variable {
  readonly name: string;
  readonly type: Type;
}

/** Checks an expression's types as Kubernetes does, and turns it into a function. Throws a Failure. */
export function compile(syntax: Syntax): Program {
  checkGrammar(syntax);
  return scopeOf([{ name: syntax.variable, type: DYN }]).compile(syntax.parsed.ast);
}

function scopeOf(variables: readonly Variable[]): Scope {
  const scope: Scope = {
    declare: (name, type) => ({ scope: scopeOf([...variables, { name, type }]), slot: variables.length }),
    compile(node) {
      try {
        const program = node.op === 'id' ? compileName(node.args, variables) : compileNode(node, scope);
        return program.type === UNBOUND ? fail('this can never have a value') : program;
      } catch (error) {
        throw placed(error, node.start, node.end);
      }
    },
  };
  return scope;
}

function compileName(name: string, variables: readonly Variable[]): Program {
  const slot = variables.findLastIndex((variable) => variable.name === name);
  const variable = variables[slot];
  if (variable) return readVariable(variable.type, slot);
  return typeNamed(name) ?? fail(`unknown variable ${name} (the only variable is ${variables[0]?.name ?? ''})`);
}

function readVariable(type: Type, slot: number): Program {
  return { type, run: (frame) => frame.variables[slot] ?? null };
}

function typeNamed(name: string | undefined): Program | undefined {
  const type = NAMED.find((candidate) => candidate.name === name);
  return type && constant(TYPE, new TypeName(type.name));
}

function dottedName(node: ASTNode): string | undefined {
  if (node.op === 'id') return node.args;
  const qualifier = node.op === '.' ? dottedName(node.args[0]) : undefined;
  return node.op === '.' && qualifier?.startsWith('google') ? `${qualifier}.${node.args[1]}` : undefined;
}

function compileNode(node: Exclude<ASTNode, { op: 'id' }>, scope: Scope): Program {
  switch (node.op) {
    case 'value':
      return compileLiteral(node.args);
    case 'list':
      return compileList(node.args, scope);
    case 'map':
      return compileMap(node.args, scope);
    case '.':
      return typeNamed(dottedName(node)) ?? compileAccess(node, scope);
    case '.?':
    case '[]':
    case '[?]':
      return compileAccess(node, scope);
    case '&&':
    case '||':
      return compileLogical(node, scope);
    case '?:':
      return compileConditional(node.args, scope);
    case 'call':
      if (node.args[0] === 'has') return compileHas(node.args[1], scope);
      return compileCall(node.args[0], node.args[1], node, scope);
    case 'rcall':
      return compileMethod(node, scope);
    case '-_':
      // The least int has no positive twin to negate.
      if (node.args.op === 'value' && typeof node.args.args === 'bigint') return constant(INT, -node.args.args);
      if (node.args.op === 'value' && typeof node.args.args === 'number') return compileLiteral(-node.args.args);
      return compileCall('-', [node.args], node, scope);
    case '!_':
      return compileCall('!', [node.args], node, scope);
    default:
      return compileCall(node.op, node.args, node, scope);
  }
}

function compileMethod(node: Extract<ASTNode, { op: 'rcall' }>, scope: Scope): Program {
  const [name, receiver, args] = node.args;
  if (receiver.op === 'id' && NAMESPACES.has(receiver.args)) {
    return compileCall(`${receiver.args}.${name}`, args, node, scope);
  }
  if (receiver.op === 'id' && receiver.args === 'cel') fail(`unknown function cel.${name}()`);
  if (name === 'format') return compileFormat(receiver, args, scope);
  return macros.get(name)?.(receiver, args, scope) ?? compileCall(`.${name}`, childrenOf(node), node, scope);
}
