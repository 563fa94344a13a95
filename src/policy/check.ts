import { Ajv, type ErrorObject, type SchemaValidateFunction } from 'ajv';
import type { Static, TObject } from 'typebox/type';
import type { Rule } from '../api/fields.ts';
import { at, isRecord, listAt, textAt } from '../api/json.ts';
import { compileCel } from '../expression/cel.ts';
import type { Expression } from '../expression/expression.ts';
import type { Fault } from '../api/fault.ts';
import { likeliest } from './suggest.ts';

const programs = new Map<string, Expression>();

/** Evaluates the very rules that the CRD gives the API server, so that the two cannot drift. */
const checkRules: SchemaValidateFunction = (rules: readonly Rule[], value: object) => {
  checkRules.errors = rules.flatMap(({ rule, message, fieldPath = '' }) => {
    const program = programs.get(rule) ?? compileCel(rule, 'self');
    programs.set(rule, program);
    const result = program.test(value);
    return result === true
      ? []
      : [{ keyword: result === false ? 'rules' : 'unevaluated', message, params: { fieldPath } }];
  });
  return checkRules.errors.length === 0;
};

let ajv: ReturnType<typeof newAjv> | undefined;

function newAjv() {
  // A schema is used a few times in a process, so checking and optimizing it would cost more than they save.
  const quickStart = { meta: false, validateSchema: false, code: { optimize: false } };
  return new Ajv({ allErrors: true, verbose: true, ownProperties: true, ...quickStart })
    .addKeyword('hint')
    .addKeyword({ keyword: 'rules', type: ['object', 'array'], validate: checkRules });
}

/** Checks a spec against its schema, and words each fault so that its fix is plain. */
export function checkSpec<Schema extends TObject>(
  schema: Schema,
  spec: unknown,
): { spec: Static<Schema> } | { faults: Fault[] } {
  ajv ??= newAjv();
  // Ajv compiles each schema once.
  const validate = ajv.compile<Static<Schema>>(schema);
  if (validate(spec)) return { spec };

  // A rule cannot be evaluated on a value of the wrong shape, and the shape is the better complaint.
  const errors = validate.errors ?? [];
  const evaluated = errors.filter(({ keyword }) => keyword !== 'unevaluated');
  const faults = (evaluated.length > 0 ? evaluated : errors).map(toFault);
  return { faults: [...new Map(faults.map((fault) => [`${fault.field} ${fault.message}`, fault])).values()] };
}

function toFault(error: ErrorObject): Fault {
  const steps = error.instancePath.split('/').slice(1);
  const path = steps.map((step) => (/^\d+$/.test(step) ? `[${step}]` : `.${step.replaceAll('~1', '/')}`)).join('');
  const key = textAt(error.params, 'additionalProperty') ?? textAt(error.params, 'missingProperty');
  const below = key === undefined ? (textAt(error.params, 'fieldPath') ?? '') : `.${key}`;
  return { field: `spec${path}${below}`, message: explain(error, key ?? '') };
}

function explain({ keyword, data, parentSchema: schema, message = 'is invalid' }: ErrorObject, key: string): string {
  if (data === null || data === undefined) return 'is empty; give it a value or remove it';
  const choices = listAt(schema, 'enum').map(String);
  if (choices.length > 0) {
    return `${quote(data)} is not one of ${choices.join(', ')}${didYouMean(quote(data).slice(1, -1), choices)}`;
  }
  const hint = textAt(schema, 'hint');
  switch (keyword) {
    case 'additionalProperties': {
      const properties = at(schema, 'properties');
      const known = isRecord(properties) ? Object.keys(properties) : [];
      return `unknown field${didYouMean(key, known) || `; the fields here are ${known.join(', ')}`}`;
    }
    case 'required':
      return 'is required';
    case 'pattern':
      return `${quote(data)} is not ${hint ?? 'valid'}`;
    case 'type':
      return wrongType(data, textAt(schema, 'type'), hint);
    default:
      return message.replace('NOT', 'not');
  }
}

function wrongType(data: unknown, wanted: string | undefined, hint: string | undefined): string {
  if (wanted === 'array') return 'must be a list: put it in [ ], or start each entry with "- "';
  if (wanted === 'object') return 'must be a mapping of fields';
  if (wanted === 'boolean') return 'must be true or false, without quotes';
  if (wanted === 'integer') return 'must be a whole number, without quotes';
  if (typeof data === 'object') return `must be ${hint ?? 'a string'}`;
  return `must be ${hint ?? 'a string'}; YAML reads ${quote(data)} without quotes as a ${typeof data}`;
}

function didYouMean(word: string, candidates: readonly string[]): string {
  const guess = likeliest(word, candidates);
  return guess ? `; did you mean ${guess}?` : '';
}

function quote(value: unknown): string {
  return JSON.stringify(value).slice(0, 80);
}
