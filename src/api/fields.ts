import * as Type from 'typebox/type';
import { DURATION_PATTERN } from '../runtime/duration.ts';

/*
 * The parts that a spec is described with. Besides JSON Schema they use two keywords: `rules`, in CEL over `self`, which
 * the API server and the operator both enforce, and `hint`, which says in words what a pattern wants.
 */

export interface Rule {
  readonly rule: string;
  readonly message: string;
  readonly fieldPath?: string;
}

export function Fields<Properties extends Type.TProperties>(
  description: string,
  properties: Properties,
  ...rules: Rule[]
) {
  return Type.Object(properties, { description, additionalProperties: false, ...(rules.length > 0 && { rules }) });
}

export function Text(description: string, form: string, hint: string, maxLength = 317) {
  return Type.String({ description, pattern: `^(${form})$`, hint, maxLength });
}

export function Choice<const Values extends readonly string[]>(description: string, values: Values) {
  return Type.Unsafe<Values[number]>({ description, type: 'string', enum: values });
}

export function Duration(description: string) {
  const hint = 'a duration: whole numbers with the units s, m, h, d or w, as in 90m, 1h30m or 7d';
  return Type.String({ description, pattern: DURATION_PATTERN, hint });
}

export function Count(description: string, minimum: number) {
  return Type.Integer({ description, minimum, maximum: 1_000_000_000 });
}

export function Globs(description: string, characters: string, hint: string) {
  return Type.Array(Text('A name or a glob.', `!?[*?${characters}]+`, hint, 254), {
    description: `${description} Each entry is a glob with \`*\` and \`?\`, and a leading \`!\` excludes.`,
    minItems: 1,
    maxItems: 128,
    rules: [
      { rule: "self.exists(g, !g.startsWith('!'))", message: 'only excludes; add "*" to mean all the others' },
      // No name has a dot there, so such an exclusion would silently protect nothing.
      {
        rule: "self.all(g, !g.matches('(^!?|[-_])[.][*?]'))",
        message: 'takes globs, not regular expressions: write * for .*',
      },
    ],
  });
}

export function Namespaces(description: string) {
  return Globs(description, 'a-z0-9-', 'one namespace or glob, such as ci, pr-* or !pr-demo');
}
