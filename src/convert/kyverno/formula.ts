import type { Requirement } from '../../policy/selector.ts';
import type { Duration } from '../../runtime/duration.ts';
import { refuse } from './obstacle.ts';

/** One test of an object. The text of an expression can stand beside `&&` without parentheses. */
export type Atom =
  | { readonly is: 'namespace' | 'name'; readonly globs: readonly string[]; readonly negated?: boolean }
  | { readonly is: 'label' | 'namespaceLabel'; readonly requirement: Requirement }
  | { readonly is: 'where' | 'jmespath'; readonly text: string }
  | { readonly is: 'age'; readonly since: string; readonly ttl: Duration };

export interface Group {
  readonly is: 'all' | 'any';
  readonly parts: readonly Formula[];
  /** Its parts read best as a policy each. */
  readonly apart?: boolean;
}

/** Which objects go. Negation is only in the atoms, so leaving out a part of an `any` can only spare more. */
export type Formula = Atom | Group;

export const ALWAYS: Formula = { is: 'all', parts: [] };
export const NEVER: Formula = { is: 'any', parts: [] };

export function constant(holds: boolean): Formula {
  return holds ? ALWAYS : NEVER;
}

export function isGroup(formula: Formula): formula is Group {
  return formula.is === 'all' || formula.is === 'any';
}

export function isNever(formula: Formula): boolean {
  return formula.is === 'any' && formula.parts.length === 0;
}

export function same(a: unknown, b: unknown): boolean {
  return JSON.stringify(a) === JSON.stringify(b);
}

export function distinct<Item>(items: readonly Item[]): Item[] {
  return [...new Map(items.map((item) => [JSON.stringify(item), item])).values()];
}

function group(is: Group['is'], given: readonly Formula[]): Formula {
  const parts = distinct(given.flatMap((part) => (isGroup(part) && part.is === is ? part.parts : [part])));
  const decisive = parts.find((part) => isGroup(part) && part.parts.length === 0);
  return decisive ?? (parts.length === 1 ? parts[0] : undefined) ?? { is, parts };
}

export function all(...parts: Formula[]): Formula {
  return group('all', parts);
}

export function any(...parts: Formula[]): Formula {
  return group('any', parts);
}

export function anyApart(...parts: Formula[]): Formula {
  const formula = any(...parts);
  return formula.is === 'any' ? { ...formula, apart: true } : formula;
}

export function where(text: string): Formula {
  return { is: 'where', text };
}

export function jmespath(text: string): Formula {
  return { is: 'jmespath', text };
}

const OPPOSITES = { In: 'NotIn', NotIn: 'In', Exists: 'DoesNotExist', DoesNotExist: 'Exists' } as const;

/** Only for what is exact: the opposite of a narrower test would be a wider one. */
export function not(formula: Formula): Formula {
  switch (formula.is) {
    case 'all':
      return any(...formula.parts.map(not));
    case 'any':
      return all(...formula.parts.map(not));
    case 'namespace':
    case 'name':
      return { ...formula, negated: !formula.negated };
    case 'label':
    case 'namespaceLabel':
      return { ...formula, requirement: { ...formula.requirement, operator: OPPOSITES[formula.requirement.operator] } };
    case 'where':
    case 'jmespath':
      return { ...formula, text: `!(${formula.text})` };
    case 'age':
      throw new Error('an age has no opposite');
  }
}

export function atomsOf(formula: Formula): Atom[] {
  return isGroup(formula) ? formula.parts.flatMap(atomsOf) : [formula];
}

/** What must all hold. */
export function conjunctsOf(formula: Formula): readonly Formula[] {
  return formula.is === 'all' ? formula.parts : [formula];
}

const MAX_POLICIES = 32;

/** The formulas, one for each policy, that together take what this one takes. */
export function alternativesOf(formula: Formula): Formula[] {
  if (!isGroup(formula)) return [formula];
  if (formula.is === 'any') {
    return formula.apart || !fitsOneExpression(formula) ? formula.parts.flatMap(alternativesOf) : [formula];
  }
  return formula.parts.map(alternativesOf).reduce(
    (sofar, choices) => {
      if (sofar.length * choices.length > MAX_POLICIES) refuse(`it would take over ${MAX_POLICIES} policies; split it`);
      return sofar.flatMap((earlier) => choices.map((choice) => all(earlier, choice)));
    },
    [ALWAYS],
  );
}

/** An expression sees neither a clock nor the Namespace, and has one language. */
function fitsOneExpression(formula: Formula): boolean {
  const sorts = new Set(atomsOf(formula).map(({ is }) => is));
  if (sorts.size === 0 || sorts.has('age') || sorts.has('namespaceLabel')) return false;
  return !sorts.has('jmespath') || sorts.size === 1;
}
