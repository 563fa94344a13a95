import type { ASTNode } from '@marcbachmann/cel-js';
import { HOUR, MINUTE, SECOND } from '../../runtime/duration.ts';
import {
  ageTest,
  clockAt,
  clockOfCondition,
  CREATION,
  goDuration,
  lasting,
  minus,
  MIRRORED,
  notADuration,
  NOW,
  plus,
  reading,
  type Clock,
  type Relation,
  type Term,
} from './age.ts';
import { accessOf, nodesIn, print, stringIn } from './cel-print.ts';
import { ALWAYS, type Formula } from './formula.ts';
import { refuse, type Notes } from './obstacle.ts';

const OPPOSITE = { '<': '>=', '<=': '>', '>': '<=', '>=': '<' } as const;

const UNITS = new Map([
  ['getHours', HOUR],
  ['getMinutes', MINUTE],
  ['getSeconds', SECOND],
]);

function isNow(node: ASTNode): boolean {
  return node.op === 'rcall' && node.args[0] === 'now' && accessOf(node.args[1])?.join() === 'time';
}

export function readsClock(node: ASTNode): boolean {
  return nodesIn(node).some(isNow);
}

/** An expression with `time.now()`, or its opposite, as an age. */
export function celAge(node: ASTNode, negated: boolean, notes: Notes): Formula {
  if (node.op === 'rcall' && node.args[0] === 'exists' && !negated) {
    return conditionAge(node.args[1], node.args[2], notes);
  }
  return comparison(node, negated, clockIn, notes);
}

type ClockReader = (node: ASTNode) => Clock;

function comparison(node: ASTNode, negated: boolean, clockOf: ClockReader, notes: Notes): Formula {
  if (node.op !== '<' && node.op !== '<=' && node.op !== '>' && node.op !== '>=') {
    return refuse('time.now() can become a ttl only in a comparison, joined to the rest by && or ||');
  }
  const written = negated ? OPPOSITE[node.op] : node.op;
  const [a, b] = node.args;
  const [left, relation, right]: [ASTNode, Relation, ASTNode] = readsClock(a)
    ? [a, written, b]
    : [b, MIRRORED[written], a];
  const unit = left.op === 'rcall' && left.args[2].length === 0 ? UNITS.get(left.args[0]) : undefined;
  if (left.op === 'rcall' && unit && right.op === 'value' && typeof right.args === 'bigint') {
    // These count whole units, so more than 2 hours is at least 3.
    const limit = (Number(right.args) + Number(relation === '>')) * unit;
    return ageTest(termOf(left.args[1], clockOf), relation, lasting(limit), notes);
  }
  return ageTest(termOf(left, clockOf), relation, termOf(right, clockOf), notes);
}

function termOf(node: ASTNode, clockOf: ClockReader): Term {
  if (isNow(node)) return NOW;
  if (node.op === '+' || node.op === '-') {
    return (node.op === '+' ? plus : minus)(termOf(node.args[0], clockOf), termOf(node.args[1], clockOf));
  }
  const [name, [argument] = []] = node.op === 'call' ? node.args : [];
  if (name === 'timestamp' && argument) return reading(clockOf(argument));
  const length = name === 'duration' ? stringIn(argument) : undefined;
  if (length !== undefined) return lasting(goDuration(length) ?? refuse(notADuration(length)));
  if (accessOf(node)) refuse(`${print(node)} is text until timestamp() reads it, so this is never true there`);
  return refuse(`a ttl is the same for every object, and cannot say ${print(node)}`);
}

function clockIn(node: ASTNode): Clock {
  const orCreation =
    node.op === 'rcall' &&
    node.args[0] === 'orValue' &&
    accessOf(node.args[2][0])?.join() === `object,${CREATION.join()}`;
  const [root, ...path] = (orCreation ? accessOf(node.args[1], true) : accessOf(node)) ?? [];
  return root === 'object' ? clockAt(path, 'time', orCreation) : refuse(`since cannot read ${print(node)}`);
}

function operandsOf(node: ASTNode): ASTNode[] {
  return node.op === '&&' ? node.args.flatMap(operandsOf) : [node];
}

/** `object.status.conditions.exists(c, c.type == 'T' && c.status == 'S' && AGE)`. */
function conditionAge(list: ASTNode, [variable, body]: readonly ASTNode[], notes: Notes): Formula {
  const item = accessOf(variable)?.join() ?? '';
  const tests = body ? operandsOf(body) : [];
  const wanted = (key: string) =>
    tests.flatMap((test) =>
      test.op === '==' && accessOf(test.args[0])?.join() === `${item},${key}` ? (stringIn(test.args[1]) ?? []) : [],
    );
  const [[type], [status], age] = [wanted('type'), wanted('status'), tests.find(readsClock)];
  const isConditions = /^object\.\??status\.\??conditions(\.orValue\(\[\]\))?$/.test(print(list));
  if (!isConditions || type === undefined || !age || tests.length !== (status === undefined ? 2 : 3)) {
    return refuse(
      "an age inside exists() is carried over only for status.conditions, beside a condition's type and status",
    );
  }
  const clockOf = (node: ASTNode) =>
    accessOf(node)?.join() === `${item},lastTransitionTime`
      ? clockOfCondition(type, status, ALWAYS)
      : refuse(`since cannot read ${print(node)}`);
  return comparison(age, false, clockOf, notes);
}
