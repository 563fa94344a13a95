import { compile, TreeInterpreter, type JSONValue } from '@jmespath-community/jmespath';
import { at, isRecord } from '../api/json.ts';
import { InvalidValue, messageOf } from '../api/fault.ts';
import { Budget, MAX_STEPS, OVER_BUDGET } from './budget.ts';
import { invalidAt, MAX_LOOP_DEPTH, type Expression } from './expression.ts';
import { unquoted, withPlainConstants } from './jmespath-quotes.ts';

export type Node = ReturnType<typeof compile>;
type Interpreter = typeof TreeInterpreter;

/** The functions of jmespath.org, which kube-janitor has, by their number of arguments. */
const FUNCTIONS = [
  {
    arguments: 1,
    names: 'abs avg ceil floor keys length max min reverse sort sum to_array to_number to_string type values',
  },
  { arguments: 2, names: 'contains ends_with join map max_by min_by sort_by starts_with' },
  { arguments: undefined, names: 'merge not_null' },
];

/** The library's additions are neither portable nor bounded, and turn slips into expressions that are always true. */
const STANDARD = new Set(
  `AndExpression Comparator Current Field FilterProjection Flatten Function Identity Index IndexExpression KeyValuePair
   Literal MultiSelectHash MultiSelectList NotExpression OrExpression Pipe Projection Slice Subexpression
   ValueProjection`.split(/\s+/),
);

export interface JmesPath extends Expression {
  /** The top-level fields that it reads; `@` stands for the whole object. */
  readonly roots: ReadonlySet<string>;
  readonly mayGiveNumber: boolean;
}

/** The `jmespath` of a policy. As null, `_context` would make its negation true of every object. */
export function compileJmesPathField(source: string): Expression {
  const expression = compileJmesPath(source);
  if (mayRead(expression, '_context')) throw new InvalidValue('it reads _context, which only kube-janitor provides');
  return expression;
}

export function mayRead({ roots, source }: JmesPath, field: string): boolean {
  return roots.has(field) || (roots.has('@') && source.includes(field));
}

export function compileJmesPath(source: string): JmesPath {
  const tree = parseJmesPath(source);
  check(source, tree, 0);
  const budget = new Budget();
  const interpreter = janitorInterpreter(budget);
  const roots = new Set(rootsOf(tree));
  return {
    source,
    roots,
    mayGiveNumber: mayGiveNumber(tree),
    readsBody: [...roots].some((root) => !['metadata', 'kind', 'apiVersion'].includes(root)),
    test(object, maxSteps = MAX_STEPS) {
      budget.reset(maxSteps);
      try {
        return isTruthy(interpreter.search(tree, object as JSONValue));
      } catch (failure) {
        if (budget.exhausted) return OVER_BUDGET;
        // The library's type errors name functions and types, never values.
        return {
          error: /^Invalid (type|arity)/.test(messageOf(failure)) ? messageOf(failure) : 'it cannot be evaluated',
        };
      }
    },
  };
}

function tryParse(source: string): Node | string {
  try {
    return compile(withPlainConstants(source));
  } catch (error) {
    return messageOf(error);
  }
}

/** Checks the syntax alone, and takes any function. */
export function parseJmesPath(source: string): Node {
  // The library lets an open quote swallow the rest.
  const open = unquoted(source).search(/['"`]/);
  if (open >= 0) throw invalidAt(source, open, 'this quote is never closed');
  const result = tryParse(source);
  if (typeof result !== 'string') return result;
  if (/EOF|end of/.test(result)) throw invalidAt(source, source.trimEnd().length, result);
  // The library gives no position. The fault ends where a prefix first fails in the same words.
  let [good, bad] = [0, source.length];
  while (bad - good > 1) {
    const middle = (good + bad) >> 1;
    if (tryParse(source.slice(0, middle)) === result) bad = middle;
    else good = middle;
  }
  throw invalidAt(source, good, result);
}

export function childrenOf(node: Node): Node[] {
  if (node.type === 'Literal') return [];
  const parts: unknown[] = Object.values(node).flat();
  return parts.filter((part): part is Node => isRecord(part));
}

function check(source: string, node: Node, loops: number, parent?: Node): void {
  const fault = (place: RegExp, problem: string) =>
    invalidAt(source, Math.max(0, unquoted(source).search(place)), problem);
  if (loops > MAX_LOOP_DEPTH) throw fault(/\[[*?\]]|\*/, `projections nest deeper than ${MAX_LOOP_DEPTH}`);
  if (node.type === 'Binding') throw fault(/(?<![=!<>])=(?!=)/, 'write == to compare');
  if (!STANDARD.has(node.type) && !(node.type === 'ExpressionReference' && parent?.type === 'Function')) {
    throw fault(
      /[-+/%$]|(?<!&)&(?!&)|(?<!\[)\?/,
      'this is not standard JMESPath; a key with a - in it needs double quotes',
    );
  }
  if (node.type === 'Function') {
    const known = FUNCTIONS.find(({ names }) => names.split(' ').includes(node.name));
    const place = new RegExp(`\\b${node.name}\\s*\\(`);
    if (!known) throw fault(place, `unknown function ${node.name}()`);
    const wanted = known.arguments ?? Math.max(1, node.children.length);
    if (node.children.length !== wanted) {
      throw fault(place, `${node.name}() takes ${wanted === 1 ? 'one argument' : 'two arguments'}`);
    }
  }
  const isLoop = node.type.endsWith('Projection') || node.type === 'ExpressionReference';
  for (const child of childrenOf(node)) {
    check(source, child, loops + (isLoop && child !== at(node, 'left') ? 1 : 0), node);
  }
}

function rootsOf(node: Node): string[] {
  switch (node.type) {
    case 'Field':
      return [node.name];
    case 'Current':
    case 'Identity':
      return ['@'];
    case 'ExpressionReference':
      return [];
    case 'Subexpression':
    case 'IndexExpression':
    case 'Pipe':
    case 'Projection':
    case 'ValueProjection':
    case 'FilterProjection':
      return rootsOf(node.left);
    default:
      return childrenOf(node).flatMap(rootsOf);
  }
}

function mayGiveNumber(node: Node): boolean {
  if (node.type === 'AndExpression') return mayGiveNumber(node.right);
  if (node.type === 'OrExpression') return mayGiveNumber(node.left) || mayGiveNumber(node.right);
  if (node.type === 'Function') return !['contains', 'starts_with', 'ends_with'].includes(node.name);
  if (node.type === 'Literal') return typeof node.value === 'number';
  return node.type !== 'Comparator' && node.type !== 'NotExpression';
}

/** An interpreter that pays for its steps, and agrees with kube-janitor's Python one where the library does not. */
function janitorInterpreter(budget: Budget): Interpreter {
  const Base = TreeInterpreter.constructor as new () => Interpreter;
  return new (class extends Base {
    override visit(...[node, value]: Parameters<Interpreter['visit']>): ReturnType<Interpreter['visit']> {
      budget.spend(1);
      if (node.type === 'Field' && at(value, node.name) === undefined) return null;
      if (node.type.startsWith('MultiSelect') && value === null) return null;
      if (node.type !== 'Comparator' && node.type !== 'Function' && node.type !== 'Flatten') {
        return super.visit(node, value);
      }
      const operands = childrenOf(node).map((child) => this.visit(child, value) as JSONValue);
      budget.spendOn(operands);
      const [left = null, right = null] = operands;
      // The result of a join can be far larger than its operands.
      if (node.type === 'Function' && node.name === 'join' && Array.isArray(right)) {
        budget.spendOn(right.map(() => left));
      }
      if (node.type === 'Function') return this.runtime.callFunction(node.name, operands);
      if (node.type !== 'Comparator') return Array.isArray(left) ? left.flat() : null;
      // Python orders strings too. Compared as numbers, their order goes through the library unchanged.
      const order =
        typeof left === 'string' && typeof right === 'string' && Number(left > right) - Number(left < right);
      const [a, b] = order === false ? [left, right] : [order, 0];
      return super.visit({ ...node, left: { type: 'Literal', value: a }, right: { type: 'Literal', value: b } }, value);
    }
  })();
}

function isTruthy(value: unknown): boolean {
  if (typeof value === 'object') return value !== null && Object.keys(value).length > 0;
  return value !== false && value !== '' && value !== undefined;
}
