import { Environment, ParseError, type ASTNode, type ParseResult } from '@marcbachmann/cel-js';
import { RE2JS } from 're2js';
import { messageOf } from '../../api/fault.ts';
import { invalidAt, MAX_LOOP_DEPTH } from '../expression.ts';

const LOOPS = new Set(['all', 'exists', 'exists_one', 'filter', 'map']);
const TAKE_PATTERNS = new Set(['matches', 'find', 'findAll']);

/** A parsed expression that is within the limits. */
export interface Syntax {
  readonly source: string;
  readonly variable: string;
  readonly parsed: ParseResult;
  readonly visits: readonly Visit[];
  readonly readsBody: boolean;
}

/** A node of the tree, with its parent and the number of loops that repeat it. */
export interface Visit {
  readonly node: ASTNode;
  readonly parent?: ASTNode;
  readonly loops: number;
  /** A chain of `&&` or of `||` counts as one level. */
  readonly depth: number;
}

const environments = new Map<string, Environment>();

export function parse(source: string, variable: string): Syntax {
  const environment =
    environments.get(variable) ??
    new Environment({ enableOptionalTypes: true, homogeneousAggregateLiterals: false }).registerVariable(
      variable,
      'dyn',
    );
  environments.set(variable, environment);

  let parsed: ParseResult;
  try {
    parsed = environment.parse(source);
  } catch (error) {
    if (error instanceof ParseError) throw invalidAt(source, error.range?.start ?? 0, error.summary);
    throw invalidAt(source, 0, messageOf(error));
  }
  const visits = walk(parsed.ast);
  for (const { node, loops } of visits) {
    if (loops > MAX_LOOP_DEPTH) throw invalidAt(source, node.start, `loops nest deeper than ${MAX_LOOP_DEPTH}`);
    if ((node.op === 'call' || node.op === 'rcall') && TAKE_PATTERNS.has(node.args[0])) {
      const [text, pattern] = childrenOf(node);
      checkPattern(source, node.args[0], pattern);
      // Kubernetes checks the first argument of a call as its pattern, even where that is the text.
      if (node.op === 'call' && text?.op === 'value') checkPattern(source, node.args[0], text);
    }
  }
  const readsBody = visits.some(({ node, parent }) => node.op === 'id' && node.args === variable && !inHead(parent));
  return { source, variable, parsed, visits, readsBody };
}

function walk(root: ASTNode): Visit[] {
  const visits: Visit[] = [{ node: root, loops: 0, depth: 0 }];
  for (const { node, loops, depth } of visits) {
    const repeated: readonly ASTNode[] = node.op === 'rcall' && LOOPS.has(node.args[0]) ? node.args[2] : [];
    for (const child of childrenOf(node)) {
      const chained = child.op === node.op && (node.op === '&&' || node.op === '||');
      visits.push({
        node: child,
        parent: node,
        loops: loops + Number(repeated.includes(child)),
        depth: depth + Number(!chained),
      });
    }
  }
  return visits;
}

/** A method's receiver comes before its arguments. */
export function childrenOf(node: ASTNode): readonly ASTNode[] {
  switch (node.op) {
    case 'value':
    case 'id':
      return [];
    case '.':
    case '.?':
      return [node.args[0]];
    case '!_':
    case '-_':
      return [node.args];
    case 'call':
      return node.args[1];
    case 'rcall':
      return [node.args[1], ...node.args[2]];
    case 'map':
      return node.args.flat();
    default:
      return node.args;
  }
}

/** Whether this access stays within what a metadata-only watch provides. */
function inHead(access: ASTNode | undefined): boolean {
  return (access?.op === '.' || access?.op === '.?') && ['metadata', 'kind', 'apiVersion'].includes(access.args[1]);
}

function checkPattern(source: string, name: string, node: ASTNode | undefined): void {
  if (!node) return;
  if (node.op !== 'value' || typeof node.args !== 'string') {
    throw invalidAt(source, node.start, `${name}() takes a quoted pattern, not a computed one`);
  }
  try {
    RE2JS.compile(node.args);
  } catch (error) {
    throw invalidAt(source, node.start, messageOf(error));
  }
}
