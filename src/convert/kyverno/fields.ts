import { hasNamespace, is, type Kind } from '../../api/kind.ts';
import type { Spec } from '../../api/schema.ts';
import type { Requirement } from '../../policy/selector.ts';
import { formatDuration } from '../../runtime/duration.ts';
import { fitsAny, hasWildcard, optionalAt, quote, quoteAll, spell, textIn } from './cel-text.ts';
import { all, any, atomsOf, conjunctsOf, distinct, isGroup, not, where, type Atom, type Formula } from './formula.ts';
import { fits } from './kinds.ts';
import { refuse } from './obstacle.ts';
import { NAME_LABEL } from './selectors.ts';

/** The fields that say which objects of a kind go, and when. */
export type Fields = Pick<
  Spec,
  'namespaces' | 'namespaceSelector' | 'selector' | 'names' | 'ownerless' | 'where' | 'jmespath' | 'since' | 'ttl'
>;

/** The usual ways to ask in JMESPath for no owner, without their spaces. */
const OWNERLESS = /^(\(LIST\)==`\[\]`|(\(LIST\|length\(@\)\)|length\(LIST\))(==`0`|<`1`))$/;
const OWNERS = /metadata\.ownerReferences(\[\])?\|\|`\[\]`/;

/** Gives each test to the field that says it, and the rest to an expression. Nothing, if no object can pass. */
export function fieldsOf(formula: Formula, kind: Kind): Fields | undefined {
  const rest = new Set(conjunctsOf(formula));
  function take<Taken>(pick: (part: Formula) => Taken | false): Taken[] {
    return [...rest].flatMap((part) => {
      const taken = pick(part);
      if (taken !== false) rest.delete(part);
      return taken === false ? [] : [taken];
    });
  }
  function globsOf(sort: 'namespace' | 'name'): string[] | undefined {
    const tests = take((part) => part.is === sort && part.globs.every(isWritable) && part);
    const { globs, others } = intersect(tests);
    for (const other of others) rest.add({ is: sort, globs: other });
    return globs;
  }

  const [namespaces, names] = [globsOf('namespace'), globsOf('name')];
  const namespaceLabels = take((part) => part.is === 'namespaceLabel' && part.requirement);
  if (!namespaces || !names || (namespaceLabels.length > 0 && !hasNamespace(kind))) return undefined;
  // Every Namespace has this label.
  const namespaceSelector = namespaceLabels.filter(({ key, operator }) => key !== NAME_LABEL || operator !== 'Exists');
  const labels = take((part) => part.is === 'label' && part.requirement);
  const ownerless = take(
    (part) => part.is === 'jmespath' && OWNERLESS.test(part.text.replace(/\s/g, '').replace(OWNERS, 'LIST')),
  );
  const timing = timingOf(take((part) => part.is === 'age' && part));
  const inJmesPath = take((part) => atomsOf(part).every((atom) => atom.is === 'jmespath') && part);
  const inCel = conjunctsOf(all(...[...rest].map((part) => toCel(part, kind))));
  return {
    ...(hasNamespace(kind) && { namespaces }),
    ...(namespaceSelector.length > 0 && { namespaceSelector: selectorOf(namespaceSelector) }),
    ...(labels.length > 0 && { selector: selectorOf(labels) }),
    ...((names.join() !== '*' || (!hasNamespace(kind) && labels.length === 0)) && { names }),
    ...(ownerless.length > 0 && { ownerless: true }),
    ...(inCel.length > 0 && { where: block(inCel) }),
    ...(inJmesPath.length > 0 && { jmespath: block(inJmesPath) }),
    ...timing,
  };
}

/** With line ends YAML prints a block, in which quotes need no escaping. */
function block(parts: readonly Formula[]): string {
  return parts.map((part) => `${spell(part, parts.length > 1 ? 'all' : undefined)}\n`).join('&& ');
}

/** The fields refuse a glob that looks like a regular expression, and would read a leading `!` as an exclusion. */
function isWritable(glob: string): boolean {
  return /^[\w*?.:@+=-]+$/.test(glob) && !/(^|[-_])\.[*?]/.test(glob);
}

/** One list of globs for several tests, and the lists that it cannot hold as well. */
function intersect(tests: readonly { globs: readonly string[]; negated?: boolean }[]): {
  globs: string[] | undefined;
  others: (readonly string[])[];
} {
  const excluded = distinct(tests.flatMap(({ globs, negated }) => (negated ? globs : [])));
  const lists = tests.filter(({ globs, negated }) => !negated && !globs.includes('*')).map(({ globs }) => globs);
  const exact = lists.find((globs) => !globs.some(hasWildcard));
  const [first = ['*'], ...others] = exact ? [exact] : lists;
  const isIn = (globs: readonly string[], name: string) => globs.some((glob) => fits(glob, name));
  const included = distinct(first).filter((glob) =>
    hasWildcard(glob)
      ? !excluded.includes(glob) && !excluded.includes('*')
      : !isIn(excluded, glob) && lists.every((globs) => isIn(globs, glob)),
  );
  const wide = included.filter(hasWildcard);
  const needed = excluded.filter((glob) => (hasWildcard(glob) ? wide.length > 0 : isIn(wide, glob)));
  return { globs: included.length > 0 ? [...included, ...needed.map((glob) => `!${glob}`)] : undefined, others };
}

function selectorOf(given: readonly Requirement[]): NonNullable<Spec['selector']> {
  const matchLabels = new Map<string, string>();
  const matchExpressions = [];
  for (const { key, operator, values } of given) {
    const [value, another] = values ?? [];
    if (operator === 'Exists' && given.some((other) => other.key === key && other.operator === 'In')) continue;
    if (operator === 'In' && value !== undefined && another === undefined && !matchLabels.has(key)) {
      matchLabels.set(key, value);
    } else matchExpressions.push({ key, operator, ...(values && { values: [...values] }) });
  }
  return {
    ...(matchLabels.size > 0 && { matchLabels: Object.fromEntries(matchLabels) }),
    ...(matchExpressions.length > 0 && { matchExpressions }),
  };
}

function timingOf(ages: readonly Extract<Atom, { is: 'age' }>[]): Pick<Spec, 'since' | 'ttl'> {
  const { since = 'creation', ttl = 0 } = ages.toSorted((a, b) => b.ttl - a.ttl)[0] ?? {};
  // The clock of an annotation never starts before creation.
  const other = ages.find(
    (age) => age.since !== since && !(age.since === 'creation' && since.startsWith('annotation:')),
  );
  if (other) refuse(`it tests two ages, since ${since} and since ${other.since}, and a policy has one clock`);
  return { ...(since !== 'creation' && { since }), ttl: formatDuration(ttl) };
}

function toCel(formula: Formula, kind: Kind): Formula {
  if (isGroup(formula)) return (formula.is === 'all' ? all : any)(...formula.parts.map((part) => toCel(part, kind)));
  if (formula.is === 'name' || formula.is === 'namespace') {
    const field = formula.is === 'name' || is(kind, 'Namespace') ? 'name' : 'namespace';
    const test = fitsAny(`object.metadata.${field}`, formula.globs);
    return formula.negated ? not(test) : test;
  }
  if (formula.is !== 'label') return formula;
  const { key, operator, values = [] } = formula.requirement;
  const path = ['metadata', 'labels', key];
  const [value = '', another] = values;
  const isThere = where(`${optionalAt(path)}.hasValue()`);
  const isListed = where(`${textIn(path)} ${another === undefined ? `== ${quote(value)}` : `in ${quoteAll(values)}`}`);
  const test = values.length === 0 ? isThere : values.includes('') ? all(isThere, isListed) : isListed;
  return operator === 'In' || operator === 'Exists' ? test : not(test);
}
