import type { Node } from '../../expression/jmespath.ts';
import {
  clockAt,
  clockOfCondition,
  CREATION,
  goDuration,
  lasting,
  minus,
  notADuration,
  NOW,
  plus,
  reading,
  type Format,
  type Term,
} from './age.ts';
import { quote } from './cel-text.ts';
import { where } from './formula.ts';
import { refuse } from './obstacle.ts';
import { keysOf, nodesOf, pathOf } from './variable.ts';

/** The status that a policy asks of a condition of this type, if it does. */
export type StatusOf = (type: string) => string | undefined;

const LAYOUTS = new Map<unknown, Format>([
  ['', 'time'],
  ['2006-01-02T15:04:05Z07:00', 'time'],
  ['2006-01-02', 'date'],
]);

export function usesTime(tree: Node): boolean {
  return nodesOf(tree).some((node) => node.type === 'Function' && node.name.startsWith('time_'));
}

function literalOf(node: Node | undefined): unknown {
  return node?.type === 'Literal' ? node.value : undefined;
}

/** Reads Kyverno's time functions. Each method gives nothing for a node that is not of its sort. */
export class TimeFunctions {
  constructor(private readonly statusOf: StatusOf) {}

  /** `time_since` or `time_diff`. */
  duration(node: Node): Term | undefined {
    const [name, first, second, third] = callOf(node);
    if (name === 'time_diff' && first && second && !third) return minus(this.#time(second), this.#time(first));
    if (name !== 'time_since' || !first || !second || !third) return undefined;
    const format = formatOf(first);
    if (format !== 'time' && literalOf(third) !== '') refuse('time_since is carried over with a layout only up to now');
    return minus(literalOf(third) === '' ? NOW : this.#time(third), this.#time(second, format));
  }

  /** `time_before` or `time_after`, as the later time and the earlier. */
  order(node: Node): [Term, Term] | undefined {
    const [name, first, second, third] = callOf(node);
    if (!first || !second || third) return undefined;
    if (name === 'time_after') return [this.#time(first), this.#time(second)];
    return name === 'time_before' ? [this.#time(second), this.#time(first)] : undefined;
  }

  #time(node: Node, format: Format = 'time'): Term {
    const [name, first, second, third] = callOf(node);
    if (name !== undefined && format !== 'time') {
      refuse('its layout does not fit that time, so this is never true there');
    }
    if ((name === 'time_now' || name === 'time_now_utc') && !first) return NOW;
    if (name === 'time_utc' && first && !second) return this.#time(first);
    if (name === 'time_parse' && first && literalOf(first) !== '' && second && !third) {
      return this.#time(second, formatOf(first));
    }
    const length = literalOf(second);
    if (name === 'time_add' && first && typeof length === 'string' && !third) {
      return plus(this.#time(first), lasting(goDuration(length) ?? refuse(notADuration(length))));
    }
    const orCreation = node.type === 'OrExpression' && pathOf(node.right)?.join() === CREATION.join();
    const path = pathOf(orCreation && format === 'time' ? node.left : node);
    if (path) return reading(clockAt(path, format, orCreation));
    const { type, status } = (format === 'time' && transitionOf(node)) || {};
    if (type === undefined) {
      refuse(
        'an age must count from an annotation, a change of a condition, or a field outside any list. For when a Pod or a Job ended, write since: completion',
      );
    }
    const isThere = `object.?status.?conditions.orValue([]).exists(c, c.type == ${quote(type)}${
      status === undefined ? '' : ` && c.status == ${quote(status)}`
    } && has(c.lastTransitionTime))`;
    return reading(clockOfCondition(type, status ?? this.statusOf(type), where(isThere)));
  }
}

function formatOf(layout: Node): Format {
  return LAYOUTS.get(literalOf(layout)) ?? refuse('since reads only RFC 3339 and the layout 2006-01-02');
}

/** A function's name and arguments. In `a | f(@)`, the argument is `a`. */
function callOf(node: Node): [string?, ...Node[]] {
  if (node.type === 'Function') return [node.name, ...node.children];
  if (node.type !== 'Pipe' || node.right.type !== 'Function') return [];
  const { name, children } = node.right;
  if (
    !children.every(
      (child) =>
        child.type === 'Current' || nodesOf(child).every(({ type }) => type === 'Literal' || type === 'Function'),
    )
  ) {
    return [];
  }
  return [name, ...children.map((child) => (child.type === 'Current' ? node.left : child))];
}

interface ConditionField {
  readonly type: string;
  readonly status: string | undefined;
  readonly field: string;
}

function transitionOf(node: Node): ConditionField | undefined {
  const found = conditionFieldOf(node);
  return found?.field === 'lastTransitionTime' ? found : undefined;
}

/** `target.status.conditions[?type == 'T'].FIELD | [0]`, or the same with `| [0].FIELD`. */
export function conditionFieldOf(node: Node): ConditionField | undefined {
  if (node.type !== 'Pipe' || node.left.type !== 'FilterProjection') return undefined;
  const { left: list, right: projected, condition } = node.left;
  const [pick, picked] =
    node.right.type === 'Subexpression' ? [node.right.left, node.right.right] : [node.right, projected];
  const isFirst =
    pick.type === 'IndexExpression' &&
    pick.left.type === 'Identity' &&
    pick.right.type === 'Index' &&
    pick.right.value === 0;
  const isOnce = picked === projected || projected.type === 'Identity';
  if (!isFirst || !isOnce || picked.type !== 'Field' || pathOf(list)?.join() !== 'status,conditions') return undefined;

  const tests = condition.type === 'AndExpression' ? [condition.left, condition.right] : [condition];
  const wanted = (key: string) => {
    const test = tests.find(
      (one) => one.type === 'Comparator' && one.name === 'EQ' && keysOf(one.left)?.join() === key,
    );
    const value = test?.type === 'Comparator' ? literalOf(test.right) : undefined;
    return typeof value === 'string' ? value : undefined;
  };
  const [type, status] = [wanted('type'), wanted('status')];
  return type === undefined || (tests.length > 1 && status === undefined)
    ? undefined
    : { type, status, field: picked.name };
}
