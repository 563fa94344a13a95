import type { ASTNode } from '@marcbachmann/cel-js';
import { childrenOf } from '../../expression/cel/syntax.ts';

const LEVELS = [
  ['?:'],
  ['||'],
  ['&&'],
  ['==', '!=', '<', '<=', '>', '>=', 'in'],
  ['+', '-'],
  ['*', '/', '%'],
  ['!_', '-_'],
];

/** How tightly an operand must bind to stand without parentheses. */
export const BESIDE_AND = 3;
const RELATION = 3;
const MEMBER = LEVELS.length;

function levelOf({ op }: ASTNode): number {
  const level = LEVELS.findIndex((operators) => operators.includes(op));
  return level < 0 ? MEMBER : level;
}

/** Another tree to print in place of a node. */
export type Substitute = (node: ASTNode) => ASTNode | undefined;

/** Source text for a node. Its range in the source will not do, since that leaves out parentheses. */
export function print(given: ASTNode, least = 0, substitute?: Substitute): string {
  const node = substitute?.(given) ?? given;
  const level = levelOf(node);
  const part = (child: ASTNode, needs = 0) => print(child, needs, substitute);
  const parts = (children: readonly ASTNode[]) => children.map((child) => part(child)).join(', ');

  function text(): string {
    switch (node.op) {
      case 'value':
        return node.input.slice(node.start, node.end);
      case 'id':
        return node.args;
      case '.':
      case '.?':
        return `${part(node.args[0], MEMBER)}${node.op}${node.args[1]}`;
      case '[]':
      case '[?]':
        return `${part(node.args[0], MEMBER)}${node.op.slice(0, -1)}${part(node.args[1])}]`;
      case 'call':
        return `${node.args[0]}(${parts(node.args[1])})`;
      case 'rcall':
        return `${part(node.args[1], MEMBER)}.${node.args[0]}(${parts(node.args[2])})`;
      case 'list':
        return `[${parts(node.args)}]`;
      case 'map':
        return `{${node.args.map(([key, value]) => `${part(key)}: ${part(value)}`).join(', ')}}`;
      case '?:':
        return `${part(node.args[0], 1)} ? ${part(node.args[1], 1)} : ${part(node.args[2])}`;
      case '!_':
      case '-_':
        return `${node.op.charAt(0)}${part(node.args, MEMBER)}`;
      default: {
        const [left, right] = node.args;
        return `${part(left, level + Number(level === RELATION))} ${node.op} ${part(right, level + 1)}`;
      }
    }
  }
  return level < least ? `(${text()})` : text();
}

export function nodesIn(node: ASTNode): ASTNode[] {
  return [node, ...childrenOf(node).flatMap(nodesIn)];
}

export function stringIn(node: ASTNode | undefined): string | undefined {
  return node?.op === 'value' && typeof node.args === 'string' ? node.args : undefined;
}

/** The variable and the keys of `a.b['c']`, or with `optional` of `a.?b[?'c']` too. */
export function accessOf(node: ASTNode | undefined, optional = false): string[] | undefined {
  if (node?.op === 'id') return [node.args];
  if (node?.op !== '.' && node?.op !== '[]' && !(optional && (node?.op === '.?' || node?.op === '[?]'))) {
    return undefined;
  }
  const [container, selector] = node.args;
  const [before, key] = [accessOf(container, optional), typeof selector === 'string' ? selector : stringIn(selector)];
  return before && key !== undefined ? [...before, key] : undefined;
}
