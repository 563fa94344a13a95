import { compileCel } from '../../expression/cel.ts';
import { any, where, type Formula } from './formula.ts';

export function quote(text: string): string {
  return `'${JSON.stringify(text).slice(1, -1).replaceAll('\\"', '"').replaceAll("'", "\\'")}'`;
}

export function quoteAll(texts: readonly string[]): string {
  return `[${texts.map(quote).join(', ')}]`;
}

/** A field that may be absent, as an optional. */
export function optionalAt(path: readonly string[]): string {
  const steps = path.map((key, depth) => {
    if (depth === 0 && key === 'metadata') return '.metadata';
    const isKey = path[depth - 1] === 'labels' || path[depth - 1] === 'annotations';
    return !isKey && /^(?!(in|true|false|null)$)[A-Za-z_]\w*$/.test(key) ? `.?${key}` : `[?${quote(key)}]`;
  });
  return `object${steps.join('')}`;
}

/** The text in a field, which is empty if there is none. */
export function textIn(path: readonly string[]): string {
  return path.join() === 'metadata,name' ? 'object.metadata.name' : `${optionalAt(path)}.orValue('')`;
}

export function hasWildcard(text: string): boolean {
  return /[*?]/.test(text);
}

/** For a glob such as `a*`, `*a` or `*a*`: its text, and where that must stand. */
export function plainGlob(glob: string): { text: string; at: 'start' | 'end' | 'anywhere' } | undefined {
  const [, before, text, after] = /^(\*?)([^*?]+)(\*?)$/.exec(glob) ?? [];
  if (text === undefined || !(before || after)) return undefined;
  return { text, at: before ? (after ? 'anywhere' : 'end') : 'start' };
}

const METHODS = { start: 'startsWith', end: 'endsWith', anywhere: 'contains' };

/** Whether the text that `subject` gives fits one of the globs. */
export function fitsAny(subject: string, globs: readonly string[]): Formula {
  const [only, ...others] = globs.filter((glob) => !hasWildcard(glob));
  const exact =
    only === undefined ? [] : [others.length > 0 ? `in ${quoteAll([only, ...others])}` : `== ${quote(only)}`];
  return any(
    ...exact.map((test) => where(`${subject} ${test}`)),
    ...globs.filter(hasWildcard).map((glob) => {
      const plain = plainGlob(glob);
      if (plain) return where(`${subject}.${METHODS[plain.at]}(${quote(plain.text)})`);
      const pattern = glob.replace(/[.\\+^$|()[\]{}]/g, '\\$&').replaceAll('?', '.');
      return where(`${subject}.matches(${quote(`(?s)^${pattern.replaceAll('*', '.*')}$`)})`);
    }),
  );
}

/** A formula of `where` atoms, or of `jmespath` ones, on one line. Both languages write `&&` and `||` alike. */
export function spell(formula: Formula, inside?: 'all' | 'any'): string {
  if (formula.is === 'where' || formula.is === 'jmespath') return formula.text;
  if (formula.is !== 'all' && formula.is !== 'any') throw new Error(`${formula.is} is not an expression`);
  if (formula.parts.length === 0) return String(formula.is === 'all');
  const text = formula.parts.map((part) => spell(part, formula.is)).join(formula.is === 'all' ? ' && ' : ' || ');
  return inside ? `(${text})` : text;
}

/** What a test of a text gives for this one, unless it fails. */
export function tryOn(test: (subject: string) => Formula, text: string): boolean | undefined {
  const result = compileCel(spell(test('object.text'))).test({ text });
  return typeof result === 'boolean' ? result : undefined;
}
