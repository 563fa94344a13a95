import { at } from '../../api/json.ts';
import { likeliest } from '../../policy/suggest.ts';
import { ageTest, isReadable, isTimeField, lasting, MIRRORED, notADuration } from './age.ts';
import { hasWildcard, quote } from './cel-text.ts';
import { equals, isQuantity, mismatchOf, notEquals } from './equality.ts';
import { all, ALWAYS, any, conjunctsOf, isNever, jmespath, same, where, type Formula } from './formula.ts';
import type { Input } from './input.ts';
import { membership, type Membership } from './membership.ts';
import { about, attempt, refuse, type Notes } from './obstacle.ts';
import { compare, hasType, isPresent, numberIn, onText } from './operand-tests.ts';
import { compareDurations, compareNumbers, durationIn, type Ordering } from './ordering.ts';
import { conditionFieldOf, TimeFunctions, usesTime } from './time-functions.ts';
import { nodesOf, operandOf, parseVariable, pathOf, typeAt, type Operand, type Variable } from './variable.ts';

type Operator = { readonly equal: boolean } | Membership | Ordering;

const RELATIONS = { GreaterThan: '>', GreaterThanOrEquals: '>=', LessThan: '<', LessThanOrEquals: '<=' } as const;

const OPERATORS = new Map<string, Operator>([
  ['Equals', { equal: true }],
  ['NotEquals', { equal: false }],
  ['AnyIn', { of: 'any', inside: true }],
  ['AllIn', { of: 'all', inside: true }],
  ['AnyNotIn', { of: 'any', inside: false }],
  ['AllNotIn', { of: 'all', inside: false }],
  ...Object.entries(RELATIONS).flatMap(([name, relation]): [string, Operator][] => [
    [name, { relation, ofDurations: false }],
    [`Duration${name}`, { relation, ofDurations: true }],
  ]),
]);

interface Condition {
  readonly key: unknown;
  readonly operator: Operator;
  readonly value: unknown;
}

/** `holds` may refuse where `evaluates` is still known. */
interface Outcome {
  /** Kyverno can work out its variables. If not, it passes over the object. */
  readonly evaluates: Formula;
  holds(): Formula;
}

/** `conditions` of a CleanupPolicy or ClusterCleanupPolicy. */
export function readConditions(conditions: Input, notes: Notes): Formula {
  const field = conditions.fields('all', 'any');
  const [every, some] = [field('all').list(), field('any').list()];
  // Kyverno refuses the whole policy for one wrong operator.
  some.forEach(readCondition);
  const time = new TimeFunctions((type) => statusAskedIn(every, type));
  const outcomeOf = (input: Input) => {
    const condition = readCondition(input);
    return about(input.path, () => translate(condition, time, notes));
  };
  const holds = (input: Input, outcome = outcomeOf(input)) => about(input.path, () => outcome.holds());
  const required = (some.length === 1 ? [...every, ...some] : every).map((input) => holds(input));
  if (some.length < 2) return all(...required);

  // Kyverno tries them in order, and stops at one that it cannot work out.
  const alternatives: Formula[] = [];
  const earlier: Formula[] = [];
  for (const [index, input] of some.entries()) {
    const outcome = attempt(
      index + 1 < some.length ? 'an alternative, with those after it,' : 'an alternative',
      notes,
      () => outcomeOf(input),
    );
    if (!outcome) break;
    const own = conjunctsOf(outcome.evaluates);
    const test = attempt('an alternative', notes, () => holds(input, outcome));
    if (test) alternatives.push(all(...earlier.filter((guard) => !own.some((one) => same(one, guard))), test));
    earlier.push(...own);
  }
  if (alternatives.length === 0) field('any').refuse('none of them can be carried over');
  return all(...required, any(...alternatives));
}

function readCondition(input: Input): Condition {
  const field = input.fields('key', 'operator', 'value', 'message');
  const name = field('operator').text();
  const operator = OPERATORS.get(name);
  if (operator) return { key: field('key').value ?? null, operator, value: field('value').value ?? null };
  const guess = likeliest(name, [...OPERATORS.keys()]) ?? (OPERATORS.has(`Any${name}`) ? `Any${name}` : undefined);
  return field('operator').refuse(`Kyverno refuses a policy with ${name}${guess ? `; did you mean ${guess}?` : ''}`);
}

function statusAskedIn(conditions: readonly Input[], type: string): string | undefined {
  for (const { value: condition } of conditions) {
    const tree = parseVariable(at(condition, 'key'))?.tree;
    const read = tree && conditionFieldOf(tree.type === 'OrExpression' ? tree.left : tree);
    if (read?.type !== type || read.field !== 'status' || at(condition, 'operator') !== 'Equals') continue;
    return ['True', 'False', 'Unknown'].find((status) => status === at(condition, 'value'));
  }
  return undefined;
}

function never(reason: string): never {
  refuse(`${reason}, so this is never true there`);
}

function translate({ key, operator, value }: Condition, time: TimeFunctions, notes: Notes): Outcome {
  const [left, right] = [parseVariable(key), parseVariable(value)];
  if (left && right) {
    if (usesTime(left.tree) || usesTime(right.tree)) refuseTimes(operator, time.duration(left.tree) !== undefined);
    const operands = [operandOf(left), operandOf(right)] as const;
    return { evaluates: all(evaluates(left), evaluates(right)), holds: () => betweenFields(operands, operator) };
  }
  if (right) return translate(swapped(key, operator, value, right), time, notes);
  if (!left) return refuse('it compares two constants; a variable needs {{ }}');
  if (usesTime(left.tree)) return onTime(left, operator, value, time, notes);
  const pattern = regexMatchIn(left);
  if (pattern) return onPattern(pattern, operator, value);
  const operand = operandOf(left);
  return {
    evaluates: evaluates(left),
    holds() {
      const test = withConstant(operand, operator, value, notes);
      return same(test, ALWAYS) ? evaluates(left) : test;
    },
  };
}

/** A function fails on the wrong type, here as there. */
function evaluates(variable: Variable): Formula {
  const operand = operandOf(variable);
  return nodesOf(variable.tree).some(({ type }) => type === 'Function')
    ? compare(operand, '!=', null)
    : isPresent(operand);
}

function refuseTimes(operator: Operator, isAge: boolean): never {
  if (isAge) refuse('a ttl is the same for every object, and this age is compared with a variable');
  if ('relation' in operator) never('Kyverno orders two times only with time_before or time_after');
  refuse('a ttl cannot say this');
}

/** The same test with the variable as its key. */
function swapped(key: unknown, operator: Operator, value: unknown, variable: Variable): Condition {
  if ('relation' in operator && (typeof key === 'number' || usesTime(variable.tree))) {
    return { key: value, operator: { ...operator, relation: MIRRORED[operator.relation] }, value: key };
  }
  const isWord = typeof key === 'string' && /^[A-Za-z]/.test(key) && !hasWildcard(key) && !isQuantity(key);
  if (isWord && 'equal' in operator && operator.equal) return { key: value, operator, value: key };
  if (isWord && 'inside' in operator && (operator.inside || operandOf(variable).type === 'list')) {
    return { key: value, operator: { of: operator.inside ? 'any' : 'all', inside: operator.inside }, value: [key] };
  }
  return refuse('this is carried over only with the variable as its key');
}

function betweenFields([left, right]: readonly [Operand, Operand], operator: Operator): Formula {
  const test = (comparator: string) => jmespath(`${left.text} ${comparator} ${right.text}`);
  if ('equal' in operator && operator.equal) return all(isPresent(left), test('=='));
  const comparator = 'equal' in operator ? '!=' : 'relation' in operator && !operator.ofDurations && operator.relation;
  if (!comparator || [left, right].some(({ type }) => type !== 'number' && type !== 'unknown')) {
    refuse('two variables are carried over only as equal, or as numbers');
  }
  return all(hasType(left, 'number'), hasType(right, 'number'), test(comparator));
}

function withConstant(key: Operand, operator: Operator, value: unknown, notes: Notes): Formula {
  if ('inside' in operator) {
    const test = membership(key, operator, value);
    return isNever(test) ? never('no such value is in that set') : test;
  }
  if ('equal' in operator) {
    if (!operator.equal) return notEquals(key, value, notes);
    const mismatch = mismatchOf(key, value);
    return mismatch ? never(mismatch) : equals(key, value, notes);
  }
  if (key.path && isTimeField(key.path)) never('without time_since it compares a time, and not its age');
  if (key.type === 'list' || key.type === 'boolean') never(`a ${key.type} has no order`);
  const number = operator.ofDurations ? undefined : numberIn(value);
  if (number !== undefined) return compareNumbers(key, operator.relation, number);
  if (durationIn(value, operator) !== undefined) return compareDurations(key, operator, value);
  if (typeof value === 'string' && !operator.ofDurations && (isQuantity(value) || /^\d+\.\d+\.\d/.test(value))) {
    refuse('an expression here cannot order quantities or versions');
  }
  return never(`Kyverno cannot order by ${JSON.stringify(value)}`);
}

/** The truth value that the key must have. */
function wantedBy(operator: Operator, value: unknown): boolean {
  if ('equal' in operator && typeof value === 'boolean') return value === operator.equal;
  if ('equal' in operator && operator.equal) never(`it compares a boolean with ${JSON.stringify(value)}`);
  return refuse('its key is a boolean, which is carried over only beside true or false');
}

function onTime({ tree }: Variable, operator: Operator, value: unknown, time: TimeFunctions, notes: Notes): Outcome {
  const order = time.order(tree);
  if (order) {
    const [later, earlier] = order;
    return {
      evaluates: isReadable(later, earlier),
      holds: () => ageTest(later, wantedBy(operator, value) ? '>' : '<=', earlier, notes),
    };
  }
  const age = time.duration(tree) ?? refuse('only time_since, time_diff, time_before and time_after can become a ttl');
  return {
    evaluates: isReadable(age),
    holds() {
      if (!('relation' in operator)) refuse('a ttl can only say that an age is greater');
      const limit =
        durationIn(value, operator) ?? refuse(notADuration(typeof value === 'string' ? value : JSON.stringify(value)));
      return ageTest(age, operator.relation, lasting(limit), notes);
    },
  };
}

/** A quote, a backslash or a brace. */
const BREAKS_QUOTES = String.raw`['\\{}]`;

interface PatternTest {
  readonly pattern: string;
  readonly key: Operand;
  /** Kyverno pastes the text between quotes, which some texts break out of. */
  readonly mayBreakQuotes: boolean;
}

/** `regex_match('PATTERN', target.a.b)`, which like `matches` takes RE2. */
function regexMatchIn({ tree, isNested }: Variable): PatternTest | undefined {
  const [pattern, subject, another] = tree.type === 'Function' && tree.name === 'regex_match' ? tree.children : [];
  const path = subject && pathOf(subject);
  if (!path || another || pattern?.type !== 'Literal' || typeof pattern.value !== 'string') return undefined;
  return {
    pattern: pattern.value,
    key: { text: '', type: 'text', mayBeNull: true, path, fallback: undefined },
    mayBreakQuotes: isNested && !['word', 'name'].includes(typeAt(path)),
  };
}

function onPattern({ pattern, key, mayBreakQuotes }: PatternTest, operator: Operator, value: unknown): Outcome {
  const survives = (subject: string) =>
    mayBreakQuotes ? where(`!${subject}.matches(${quote(BREAKS_QUOTES)})`) : ALWAYS;
  const test = (sign: string) =>
    onText(key, 'regex_match', (subject) =>
      all(where(`${sign}${subject}.matches(${quote(pattern)})`), survives(subject)),
    );
  return {
    evaluates: key.path?.join() === 'metadata,name' ? ALWAYS : any(test(''), test('!')),
    holds: () => test(wantedBy(operator, value) ? '' : '!'),
  };
}
