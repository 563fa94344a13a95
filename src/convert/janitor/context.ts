import { unquoted } from '../../expression/jmespath-quotes.ts';
import { compileJmesPath, type JmesPath } from '../../expression/jmespath.ts';

/**
 * Together these say that no Pod, Deployment, Job, CronJob or StatefulSet needs a claim, and `keepInUse` counts all of
 * those. Which of the two covers what differs between versions of kube-janitor, so neither means anything alone.
 */
const KEYS = ['pvc_is_not_mounted', 'pvc_is_not_referenced'];

export const UNUSED_CLAIM = KEYS.map((key) => `_context.${key}`).join(' && ');

/** If a valid expression holds only for an unused claim, what else it tests. */
export function besideUnusedClaim({ source }: JmesPath): { expression: JmesPath | undefined } | undefined {
  const tests = conjuncts(source);
  const keys = tests.map(keyOf);
  if (!KEYS.every((key) => keys.includes(key))) return undefined;
  const others = tests.filter((_, index) => keys[index] === undefined);
  if (others.length === 0) return { expression: undefined };
  const expression = compileJmesPath(others.join(' && '));
  // Only the last operand of && can be the number that Python takes for false.
  return { expression: { ...expression, mayGiveNumber: expression.mayGiveNumber && keys.at(-1) === undefined } };
}

function keyOf(test: string): string | undefined {
  const [, , , key] = /^[\s(]*("?)_context\1\s*\.\s*("?)(\w+)\2[\s)]*$/.exec(test) ?? [];
  return KEYS.find((known) => known === key);
}

/** The tests that `&&` joins, through any parentheses. They are cut from the text, so that they stay as written. */
function conjuncts(text: string): string[] {
  const source = text.trim();
  const outline = outlineOf(source);
  // Both || and | bind more loosely than &&.
  if (outline.includes('|')) return [source];
  if (/^\( *\)$/.test(outline)) {
    const inner = conjuncts(source.slice(1, -1));
    return inner.length > 1 ? inner : [source];
  }
  const cuts = [...outline.matchAll(/&&/g)].map(({ index }) => index);
  if (cuts.length === 0) return [source];
  return [-2, ...cuts].flatMap((cut, index) => conjuncts(source.slice(cut + 2, cuts[index])));
}

/** The source with all that is inside quotes or brackets blanked out. */
function outlineOf(source: string): string {
  let depth = 0;
  return unquoted(source).replace(/./gs, (character) => {
    if (')]}'.includes(character)) depth--;
    const shown = depth === 0 ? character : ' ';
    if ('([{'.includes(character)) depth++;
    return shown;
  });
}
