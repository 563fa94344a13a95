import type { ASTNode } from '@marcbachmann/cel-js';
import { fail, Failure, placed } from './failure.ts';
import { constant, type Program, type Scope } from './program.ts';
import {
  A,
  B,
  BOOL,
  describeType,
  DYN,
  insideOptional,
  INT,
  listOf,
  mapOf,
  OPEN_OPTIONAL,
  optionalOf,
  resultOf,
  STRING,
  UINT,
  type Type,
} from './type.ts';
import { List, Mapping, Optional, type Value } from './value.ts';

type Access = Extract<ASTNode, { op: '.' | '.?' | '[]' | '[?]' }>;

const ADVICE = 'read a field that may be absent with .? and orValue()';
const [LIST, MAP] = [listOf(A), mapOf(A, B)];

/** `a.b`, `a[b]` and their optional forms. After an optional step, every later one is optional too. */
export function compileAccess(node: Access, scope: Scope): Program {
  const { container, key, type, start } = compileOperands(node, scope);
  const { end } = node;
  const optional = node.op === '.?' || node.op === '[?]';
  const indexesDyn = typeof node.args[1] !== 'string' && (insideOptional(container.type) ?? container.type) === DYN;
  const wrapped = indexesDyn ? OPEN_OPTIONAL : optionalOf(type);
  const [readContainer, readKey] = [container.run, key.run];
  return {
    type: optional || insideOptional(container.type) ? wrapped : type,
    run(frame) {
      frame.budget.spend(1);
      try {
        const [from, at] = [readContainer(frame), readKey(frame)];
        if (from instanceof Optional) return from.value === undefined ? from : new Optional(find(from.value, at));
        const found = find(from, at);
        if (optional) return new Optional(found);
        if (found === undefined) {
          throw new Failure(from instanceof List ? 'no such index' : 'no such key', undefined, ADVICE);
        }
        return found;
      } catch (error) {
        throw placed(error, start, end);
      }
    },
  };
}

export function compileHas([field, ...others]: readonly ASTNode[], scope: Scope, { isBranch = false } = {}): Program {
  if (field?.op !== '.' || others.length > 0) fail('has() takes one field, as in has(object.spec)');
  const readContainer = compileOperands(field, scope).container.run;
  const [, name] = field.args;
  const { range } = field;
  return {
    type: BOOL,
    run(frame) {
      frame.budget.spend(1);
      const found = readContainer(frame);
      // There it gives an optional of the answer, which is neither true nor false.
      if (isBranch && found instanceof Optional) fail('Kubernetes misreads has() with .? as a branch of ?:', range);
      const from = found instanceof Optional ? found.value : found;
      return from instanceof Mapping ? from.has(name) : from !== undefined && find(from, name) !== undefined;
    },
  };
}

function compileOperands(node: Access, scope: Scope): { container: Program; key: Program; type: Type; start: number } {
  const [operand, selector] = node.args;
  const container = scope.compile(operand);
  const isField = typeof selector === 'string';
  const key = isField ? constant(STRING, selector) : scope.compile(selector);
  if (typeof key.constant === 'object' && !UINT.holds(key.constant)) fail('the index has the wrong type');
  const given = [insideOptional(container.type) ?? container.type, key.type];
  const type = given[0] === DYN ? DYN : (resultOf([LIST, INT], A, given) ?? resultOf([MAP, A], B, given));
  if (!type) fail(`${describeType(container.type)} has no ${isField ? 'fields' : `index of type ${key.type.name}`}`);
  return { container, key, type, start: isField ? node.pos : node.start };
}

function find(container: Value, key: Value): Value | undefined {
  let found: Value | undefined;
  if (container instanceof Mapping) found = container.get(key);
  else if (container instanceof List && typeof key === 'bigint') found = container.at(Number(key));
  else if (container instanceof List || !(STRING.holds(key) || INT.holds(key))) fail('the index has the wrong type');
  // Whether Kubernetes looks inside such a one depends on how the access is written.
  return found instanceof Optional ? fail('an optional is read from a list or a map') : found;
}
