import type { ASTNode } from '@marcbachmann/cel-js';
import { compileCel } from '../../expression/cel.ts';
import { childrenOf } from '../../expression/cel/syntax.ts';
import type { Requirement } from '../../policy/selector.ts';
import { accessOf, nodesIn, print, stringIn } from './cel-print.ts';
import { all, ALWAYS, any, NEVER, type Formula } from './formula.ts';
import { refuse } from './obstacle.ts';
import { NAME_LABEL } from './selectors.ts';

const VARIABLE = 'namespaceObject';
const LABELS = `${VARIABLE},metadata,labels`;

export function readsNamespace(node: ASTNode): boolean {
  return nodesIn(node).some((one) => accessOf(one)?.join() === VARIABLE);
}

/**
 * A test of one label of `namespaceObject`, or its opposite, as a namespaceSelector. As it only compares the label with
 * the texts in it, trying those, one other and none gives all its answers.
 */
export function namespaceTest(node: ASTNode, negated: boolean): Formula {
  const [key = NAME_LABEL, another] = new Set(keysIn(node));
  if (another !== undefined) unsaid();
  const expression = compileCel(`${negated ? '!' : ''}(${print(node)})`, VARIABLE);
  const holds = (value?: string) =>
    expression.test({ metadata: { labels: { ...(value !== undefined && { [key]: value }) } } }) === true;
  const texts = [...new Set(nodesIn(node).flatMap((one) => stringIn(one) ?? []))];
  const [onOthers, onNone] = [holds(`${texts.join('')}?`), holds()];
  const values = texts.filter((text) => holds(text) !== onOthers);
  const requires = (operator: Requirement['operator']): Formula => ({
    is: 'namespaceLabel',
    requirement: { key, operator, ...(operator.endsWith('In') && { values }) },
  });
  if (!onOthers) return any(values.length > 0 ? requires('In') : NEVER, onNone ? requires('DoesNotExist') : NEVER);
  // Asking for a label that every Namespace has still rules out objects that are in none.
  const isThere: Formula = {
    is: 'namespaceLabel',
    requirement: { key: onNone ? NAME_LABEL : key, operator: 'Exists' },
  };
  return all(values.length > 0 ? requires('NotIn') : ALWAYS, isThere);
}

function unsaid(): never {
  refuse('of namespaceObject, only its name and tests of one label for given values are carried over');
}

function keysIn(node: ASTNode): string[] {
  const path = accessOf(node, true);
  if (path) return path.length === 4 && path.slice(0, 3).join() === LABELS ? path.slice(3) : unsaid();
  const [first, second] = childrenOf(node);
  if (node.op === 'call' && node.args[0] === 'has' && accessOf(first, true)?.join() === LABELS) return [];
  if (
    node.op === 'in' &&
    second &&
    /^namespaceObject\.\??metadata\.\??labels(\.orValue\(\{\}\))?$/.test(print(second))
  ) {
    return [stringIn(first) ?? unsaid()];
  }
  const name = node.op === 'call' || node.op === 'rcall' ? node.args[0] : node.op;
  return ['==', '!=', 'in', 'list', 'value', 'has', 'orValue', 'hasValue'].includes(name)
    ? childrenOf(node).flatMap(keysIn)
    : unsaid();
}
