import { parseJmesPath, type JmesPath, type Node } from '../../expression/jmespath.ts';
import { once } from '../../runtime/once.ts';

/** The text at a path must be `text`, or begin with it. */
interface Demand {
  readonly path: string;
  readonly text: string;
  readonly isPrefix: boolean;
}

const known = new WeakMap<JmesPath, readonly Demand[]>();

/** No object can pass both, as with `team == 'a'` and `team == 'b'`. False where that is not certain. */
export function areDisjoint(one: JmesPath, other: JmesPath): boolean {
  const demandsOf = (expression: JmesPath) =>
    once(known, expression, () => demandsIn(parseJmesPath(expression.source)));
  const allows = ({ text, isPrefix }: Demand, value: string) => (isPrefix ? value.startsWith(text) : value === text);
  return demandsOf(one).some((a) =>
    demandsOf(other).some((b) => a.path === b.path && !allows(a, b.text) && !allows(b, a.text)),
  );
}

function demandsIn(node: Node): Demand[] {
  if (node.type === 'AndExpression') return [node.left, node.right].flatMap(demandsIn);
  if (node.type === 'Comparator' && node.name === 'EQ') return demand(node.left, node.right, false);
  if (node.type === 'Function' && node.name === 'starts_with') return demand(node.children[0], node.children[1], true);
  return [];
}

function demand(subject: Node | undefined, constant: Node | undefined, isPrefix: boolean): Demand[] {
  const text = constant?.type === 'Literal' ? constant.value : undefined;
  return typeof text === 'string' ? [{ path: JSON.stringify(subject), text, isPrefix }] : [];
}
