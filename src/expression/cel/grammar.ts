import type { ASTNode } from '@marcbachmann/cel-js';
import { fail } from './failure.ts';
import { childrenOf, type Syntax, type Visit } from './syntax.ts';

/** Kubernetes' parser gives up near 250. */
const MAX_DEPTH = 200;
const RELATIONS = new Set(['<', '<=', '>', '>=', 'in']);
const STRINGS_AND_COMMENTS = /("""|'''|"|')(?:\\.|(?!\1)[^\\])*\1|\/\/[^\n]*/gs;

/** Fails on what the parser of cel-js takes, and that of Kubernetes refuses or reads in another way. */
export function checkGrammar({ source, visits }: Syntax): void {
  const code = source.replace(STRINGS_AND_COMMENTS, (text) => (text.startsWith('/') ? ' ' : '_').repeat(text.length));
  for (const visit of visits) {
    const problem = problemOfNode(visit, code) ?? problemOfLiteral(visit, source);
    if (problem) fail(problem, visit.node.range);
  }
}

function problemOfNode({ node, parent, depth }: Visit, code: string): string | undefined {
  if (depth > MAX_DEPTH) return `it nests deeper than ${MAX_DEPTH}`;
  if ((node.op === 'call' || node.op === 'rcall') && /,\s*\)$/.test(code.slice(node.start, node.end))) {
    return 'a comma follows the last argument';
  }
  if (!parent) return undefined;
  // To Kubernetes `a == b < c` is `(a == b) < c`.
  const misread = RELATIONS.has(node.op) && (parent.op === '==' || parent.op === '!=');
  const nested = node.op === '?:' && parent.op === '?:';
  const mixed = (node.op === '-_' && parent.op === '!_') || (node.op === '!_' && parent.op === '-_');
  const needsParentheses = mixed || ((misread || nested) && childrenOf(parent)[1] === node);
  return needsParentheses && !inParentheses(node, code) ? 'this needs parentheses around it' : undefined;
}

/** The tree has no parentheses, and a node's range leaves out those that open its first operand. */
function inParentheses({ start, end }: ASTNode, code: string): boolean {
  let open = 0;
  for (let index = start - 1; /[(\s]/.test(code.charAt(index)); index--) open += Number(code[index] === '(');
  for (let index = start; index < end && open > 0; index++) {
    open += Number(code[index] === '(') - Number(code[index] === ')');
  }
  return open > 0;
}

function problemOfLiteral({ node, parent }: Visit, source: string): string | undefined {
  if (node.op !== 'value') return undefined;
  const text = source.slice(node.start, node.end);
  if (text.startsWith('0X')) return 'write 0x in lower case';
  if (text.includes('\r')) return 'write a carriage return as \\r';
  // Under the flag i, s and k would count as beyond ASCII: the long s and the kelvin sign fold to them.
  if (/^[bB].*\P{ASCII}/su.test(text)) return 'write bytes beyond ASCII as \\x escapes';
  if (/^r(['"]).*\\\1./is.test(text)) return 'a backslash does not escape a quote in a raw string';
  if (typeof node.args !== 'bigint') return undefined;
  const negated = parent?.op === '-_' && parent.start === node.start - 1 && source[parent.start - 1] !== '-';
  return node.args < 2n ** 63n + BigInt(negated) ? undefined : 'this integer is too large';
}
