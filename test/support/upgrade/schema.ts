import { isDeepStrictEqual } from 'node:util';

const FIELD_COUNT = /^dyn\(self\)\.size\(\) == /;

/** Whether one pattern or rule takes all that another does cannot be decided in general, so only these forms pass. */
const isLooser = {
  pattern: (was, is) => was !== undefined && is.startsWith(was.replace(/\)\$$/, '|')),
  enum: (was, is) => was?.every((value) => is.includes(value)),
  required: (was = [], is) => is.every((name) => was.includes(name)),
  nullable: (was, is) => is,
  ...Object.fromEntries(
    ['maximum', 'maxLength', 'maxItems', 'maxProperties'].map((key) => [key, (was, is) => is >= was]),
  ),
  ...Object.fromEntries(
    ['minimum', 'minLength', 'minItems', 'minProperties'].map((key) => [key, (was, is) => is <= was]),
  ),
};

const CHECKED_APART = ['description', 'properties', 'items', 'additionalProperties', 'x-kubernetes-validations'];

/** A released rule, one with a further `||`, or one that holds whenever a new field is absent. */
function isHarmless({ rule }, was, is) {
  const fields = Object.keys(is.properties ?? {});
  if (FIELD_COUNT.test(rule)) {
    const countsAll = fields.map((name) => `(has(self.${name}) ? 1 : 0)`).join(' + ');
    return rule.replace(FIELD_COUNT, '') === countsAll;
  }
  const added = fields.filter((name) => !was.properties?.[name]).map((name) => `!has(self.${name})`);
  const safe = [...(was['x-kubernetes-validations'] ?? []).map((released) => released.rule), ...added];
  return safe.some((start) => rule === start || rule.startsWith(`${start} || `));
}

/** Each way in which the schema `is` may refuse, drop or alter a value that `was` took. */
export function* tightenings(was, is, path) {
  if (is === undefined) return yield `${path} is gone`;
  for (const keyword of new Set([...Object.keys(was), ...Object.keys(is)])) {
    const [before, after] = [was[keyword], is[keyword]];
    if (CHECKED_APART.includes(keyword) || isDeepStrictEqual(before, after)) continue;
    const limitLifted = after === undefined && keyword in isLooser && keyword !== 'nullable';
    if (limitLifted || (after !== undefined && isLooser[keyword]?.(before, after))) continue;
    yield `${path}: ${keyword} was ${JSON.stringify(before)}, and is ${JSON.stringify(after)}`;
  }
  for (const validation of is['x-kubernetes-validations'] ?? []) {
    if (!isHarmless(validation, was, is)) yield `${path} has the new rule ${validation.rule}`;
  }
  for (const [name, field] of Object.entries(was.properties ?? {})) {
    yield* tightenings(field, is.properties?.[name], `${path}.${name}`);
  }
  for (const keyword of ['items', 'additionalProperties']) {
    if (typeof was[keyword] === 'object') yield* tightenings(was[keyword], is[keyword], `${path}[]`);
    else if (is[keyword] !== undefined && is[keyword] !== was[keyword]) yield `${path} limits its ${keyword}`;
  }
}

/** The path of every field that has a name of its own. */
export function fieldsOf({ properties = {}, items }, path) {
  const named = Object.entries(properties).flatMap(([name, field]) => [
    `${path}.${name}`,
    ...fieldsOf(field, `${path}.${name}`),
  ]);
  return items ? fieldsOf(items, `${path}[]`) : named;
}
