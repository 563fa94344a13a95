import { insideOf, isJson, QUOTED, unquoted } from '../../expression/jmespath-quotes.ts';
import { childrenOf, compileJmesPath, parseJmesPath, type Node } from '../../expression/jmespath.ts';
import { messageOf } from '../../api/fault.ts';
import { refuse } from './obstacle.ts';

/** A `{{ }}` in a condition. */
export interface Variable {
  /** Its JMESPath, with each `'{{ }}'` inside it in parentheses instead. */
  readonly source: string;
  readonly tree: Node;
  readonly isNested: boolean;
}

/** A variable that reads the object, and needs no clock. */
export interface Operand {
  /** As `jmespath` writes it. It can stand beside a comparator. */
  readonly text: string;
  /** `word` is text that holds no wildcard and is no quantity, and `name` text that holds no wildcard. */
  readonly type: 'word' | 'name' | 'text' | 'number' | 'boolean' | 'list' | 'unknown';
  readonly mayBeNull: boolean;
  /** Present if it is just one field, or that with a default. */
  readonly path: readonly string[] | undefined;
  readonly fallback: unknown;
}

export function parseVariable(value: unknown): Variable | undefined {
  if (!/\{\{|\$[({]/.test(typeof value === 'object' ? JSON.stringify(value) : typeof value === 'string' ? value : '')) {
    return undefined;
  }
  const [, inside] = (typeof value === 'string' && /^\{\{(.*)\}\}$/s.exec(value)) || [];
  let source = inside ?? '';
  for (let before = ''; before !== source;) {
    before = source;
    source = source.replace(/'\{\{((?:(?!\{\{|\}\}).)*)\}\}'/s, '($1)');
  }
  if (inside === undefined || /\{\{|\}\}|\$[({]/.test(source)) refuse('only a whole value can be a {{ }} here');
  if (/[{}]/.test(source.replace(/\{[^{}]*\}/g, ''))) {
    refuse('Kyverno takes a {{ }} for plain text if a brace in it is unpaired or inside another pair, even in quotes');
  }
  for (const [part] of source.matchAll(QUOTED)) checkConstant(part);
  try {
    return { source: source.trim(), tree: parseJmesPath(source), isNested: source !== inside };
  } catch (error) {
    return refuse(`it is not JMESPath: ${messageOf(error)}`);
  }
}

/** Refuses a constant that Kyverno's JMESPath may not read as ours does. */
function checkConstant(part: string): void {
  if (part.startsWith("'") && part.includes('\\\\')) {
    refuse(`releases of JMESPath differ on \\\\ in single quotes; write ${part} as a JSON string in backticks`);
  }
  if (part.startsWith('`') && !isJson(insideOf(part))) {
    refuse(`Kyverno takes only JSON in backticks, and fails on ${part}; put text in single quotes`);
  }
}

/** A line end in quotes is part of a constant, and stays. */
function onOneLine(source: string): string {
  return [...unquoted(source).matchAll(/\s*\n\s*/g)].reduceRight(
    (text, { 0: space, index }) => `${text.slice(0, index)} ${text.slice(index + space.length)}`,
    source,
  );
}

export function nodesOf(node: Node): Node[] {
  return [node, ...childrenOf(node).flatMap(nodesOf)];
}

/** The keys of `a.b.c`. */
export function keysOf(node: Node): string[] | undefined {
  if (node.type === 'Field') return [node.name];
  if (node.type !== 'Subexpression') return undefined;
  const [left, right] = [keysOf(node.left), keysOf(node.right)];
  return left && right && [...left, ...right];
}

/** The path in the object, for `target.a.b`. */
export function pathOf(node: Node): string[] | undefined {
  const [root, ...path] = keysOf(node) ?? [];
  if (root === 'request' && path.join() === 'namespace') return ['metadata', 'namespace'];
  return root === 'target' && path.length > 0 ? path : undefined;
}

export function operandOf({ source, tree, isNested }: Variable): Operand {
  if (isNested) refuse('a {{ }} inside another is carried over only in an age');
  for (const node of nodesOf(tree)) checkPortable(node);
  const fallback = tree.type === 'OrExpression' && tree.right.type === 'Literal' ? tree.right.value : undefined;
  const main = tree.type === 'OrExpression' && fallback !== undefined ? tree.left : tree;
  const text = withoutTarget(onOneLine(source));
  const isTight = tree.type === 'Subexpression' && !/^\(|[*?:]|\[\]/.test(unquoted(text));
  return {
    text: isTight || (tree.type === 'Function' && !text.startsWith('(')) ? text : `(${text})`,
    type: typeOf(tree),
    mayBeNull: (fallback ?? null) === null && mayBeNull(tree),
    path: pathOf(main),
    fallback: fallback ?? undefined,
  };
}

/** Refuses what Kyverno's JMESPath and ours would answer differently. */
function checkPortable(node: Node): void {
  if (node.type === 'Function' && ['to_number', 'to_string'].includes(node.name)) {
    refuse(`${node.name}() does not give the same here`);
  }
  const isNumber = (side: Node) => typeOf(side) === 'number';
  if (node.type === 'Comparator' && !['EQ', 'NE'].includes(node.name) && ![node.left, node.right].some(isNumber)) {
    refuse("Kyverno's JMESPath orders only numbers, and ours text too");
  }
  if (node.type === 'NotExpression' && keysOf(node.child)?.join() === 'target') {
    refuse('!target.a means (!target).a, which is null; write !(target.a)');
  }
}

/** Here the object is the root. A field that happens to be called `target` stays. */
function withoutTarget(source: string): string {
  const places = [...unquoted(source).matchAll(/(?<![\w.])(?:target\s*\.\s*(?![[{*])|request\.(?=namespace\b))/g)];
  const rewrite = (replacement: (place: RegExpExecArray) => string) =>
    places.reduceRight(
      (text, place) => text.slice(0, place.index) + replacement(place) + text.slice(place.index + place[0].length),
      source,
    );
  let roots: ReadonlySet<string>;
  try {
    compileJmesPath(source);
    ({ roots } = compileJmesPath(rewrite(({ index }) => `root${index}.`)));
  } catch (error) {
    return refuse(`jmespath cannot say it: ${messageOf(error)}`);
  }
  const foreign = [...roots].find((root) => !places.some(({ index }) => root === `root${index}`));
  if (foreign === 'request') refuse('a cleanup has no request, so this is never true there; the object is target');
  if (foreign) refuse(`it reads ${foreign}, and only the fields of target can be read here`);
  return rewrite(({ 0: written, index }) => {
    if (!roots.has(`root${index}`)) return written;
    return written.startsWith('request') ? 'metadata.' : '';
  });
}

const RESULTS: readonly [Operand['type'], string][] = [
  ['number', 'abs ceil floor length sum'],
  ['boolean', 'contains ends_with starts_with'],
  ['list', 'keys values map sort sort_by to_array'],
];

function mayBeNull(node: Node): boolean {
  if (node.type === 'Pipe') return mayBeNull(node.right);
  if (node.type === 'Comparator') return !['EQ', 'NE'].includes(node.name);
  return node.type !== 'NotExpression' && (node.type !== 'Function' || typeOf(node) === 'unknown');
}

export const TEXTS: readonly Operand['type'][] = ['word', 'name', 'text'];

/** What it gives, if not null. */
function typeOf(node: Node): Operand['type'] {
  const path = pathOf(node);
  if (path) return typeAt(path);
  switch (node.type) {
    case 'Literal':
      if (typeof node.value === 'string') {
        return /^([A-Za-z ]{3,})?$/.test(node.value) ? 'word' : /[*?]/.test(node.value) ? 'text' : 'name';
      }
      return typeof node.value === 'number' ? 'number' : Array.isArray(node.value) ? 'list' : 'unknown';
    case 'Function':
      return RESULTS.find(([, names]) => names.split(' ').includes(node.name))?.[0] ?? 'unknown';
    case 'Comparator':
    case 'NotExpression':
      return 'boolean';
    case 'OrExpression': {
      const types = [typeOf(node.left), typeOf(node.right)];
      if (types.every((type) => TEXTS.includes(type))) return TEXTS.findLast((type) => types.includes(type)) ?? 'text';
      return types.find((type) => type === types[0] && type === types[1]) ?? 'unknown';
    }
    case 'Projection':
    case 'FilterProjection':
    case 'ValueProjection':
    case 'MultiSelectList':
      return 'list';
    case 'Pipe':
    case 'Subexpression':
      if (readsOneCondition(node)) return 'word';
      return typeOf(node.right);
    default:
      return 'unknown';
  }
}

/** Kubernetes' conventions make a phase, and a condition's type, status and reason, one word in camel case. */
export function typeAt(path: readonly string[]): Operand['type'] {
  const dotted = path.join('.');
  if (/^(kind|status\.(phase|reason))$/.test(dotted)) return 'word';
  if (/^metadata\.(name$|namespace$|labels\.)/.test(dotted)) return 'name';
  if (/^metadata\.(finalizers|ownerReferences)$/.test(dotted)) return 'list';
  return /^metadata\.(annotations\.|\w+Timestamp$)/.test(dotted) ? 'text' : 'unknown';
}

function readsOneCondition(node: Node): boolean {
  const nodes = nodesOf(node);
  const count = (...types: string[]) => nodes.filter(({ type }) => types.includes(type)).length;
  const inFilters = nodes.flatMap((one) => (one.type === 'FilterProjection' ? nodesOf(one.condition) : []));
  const fields = nodes.flatMap((one) => (one.type === 'Field' && !inFilters.includes(one) ? [one.name] : []));
  const isOne = count('Index') === 1 && count('Function', 'MultiSelectList', 'MultiSelectHash') === 0;
  const isPicked = node.type === 'Pipe' || count('FilterProjection', 'Projection') === 0;
  return isOne && isPicked && /^target\.status\.conditions\.(type|status|reason)$/.test(fields.join('.'));
}
