import { Duration, List, Mapping, Optional, Timestamp, TypeName, Uint, type Value } from './value.ts';

/** What is known of a value before there is an object. */
export interface Type<Held extends Value = Value> {
  readonly name: string;
  readonly parameters: readonly Type[];
  /** Does not look at a value's parts. */
  readonly holds: (value: Value) => value is Held;
}

function define<Held extends Value>(name: string, holds: Type<Held>['holds'], ...parameters: Type[]): Type<Held> {
  return { name, parameters, holds };
}

const isValue = (value: Value | undefined): value is Value => value !== undefined;

/** Known only on the object. */
export const DYN = define('dyn', isValue);
/** That of the items of `[]`: whatever its use asks for. */
export const UNBOUND = define('unbound', isValue);
/** In a signature, each stands for one type throughout. */
export const A = define('A', isValue);
export const B = define('B', isValue);

const NULL = define('null_type', (value) => value === null);
export const BOOL = define('bool', (value) => typeof value === 'boolean');
export const INT = define('int', (value) => typeof value === 'bigint');
export const UINT = define('uint', (value) => value instanceof Uint);
export const DOUBLE = define('double', (value) => typeof value === 'number');
export const STRING = define('string', (value) => typeof value === 'string');
export const BYTES = define('bytes', (value) => value instanceof Uint8Array);
export const TIMESTAMP = define('google.protobuf.Timestamp', (value) => value instanceof Timestamp);
export const DURATION = define('google.protobuf.Duration', (value) => value instanceof Duration);
export const TYPE = define('type', (value) => value instanceof TypeName);

export const listOf = (item: Type) => define('list', (value) => value instanceof List, item);
export const mapOf = (key: Type, item: Type) => define('map', (value) => value instanceof Mapping, key, item);
export const optionalOf = (item: Type) => define('optional_type', (value) => value instanceof Optional, item);

/** What `a[?b]` gives when `a` is dyn. Kubernetes takes the type of what is inside from the argument of orValue(). */
export const OPEN_OPTIONAL = optionalOf(DYN);

export const ORDERED: readonly Type[] = [INT, UINT, DOUBLE, BOOL, STRING, BYTES, TIMESTAMP, DURATION];
export const NAMED: readonly Type[] = [...ORDERED, NULL, TYPE, listOf(DYN), mapOf(DYN, DYN), optionalOf(DYN)];

export function typeOf(value: Value): Type {
  return NAMED.find(({ holds }) => holds(value)) ?? DYN;
}

/** What an optional holds, or undefined for any other type. */
export function insideOptional({ name, parameters }: Type): Type | undefined {
  return name === 'optional_type' ? parameters[0] : undefined;
}

export function isUnbound(type: Type): boolean {
  return type === UNBOUND || type.parameters.some(isUnbound);
}

/** The type that covers both, if Kubernetes lets them meet. */
export function unify(a: Type, b: Type): Type | undefined {
  if (a === b || b === UNBOUND) return a;
  if (a === UNBOUND) return b;
  if (a === DYN || b === DYN) return DYN;
  if (a.name !== b.name) return undefined;
  const parameters = a.parameters.map((parameter, index) => unify(parameter, b.parameters[index] ?? DYN));
  return parameters.every((parameter) => parameter !== undefined) ? { ...a, parameters } : undefined;
}

/** As the items of a literal must be. Here dyn is a type like any other, and no two types of types are alike. */
export function alike(a: Type, b: Type): boolean {
  if (a === UNBOUND || b === UNBOUND) return a !== DYN && b !== DYN;
  return (
    a !== TYPE && a.name === b.name && a.parameters.every((part, index) => alike(part, b.parameters[index] ?? DYN))
  );
}

/** The type of a call's result, or undefined if the arguments do not fit the signature. */
export function resultOf(parameters: readonly Type[], result: Type, given: readonly Type[]): Type | undefined {
  if (parameters.length !== given.length) return undefined;
  const bound = new Map<Type, Type>();
  const fit = (wanted: readonly Type[], found: readonly Type[]): boolean =>
    wanted.every((parameter, index) => {
      const type = found[index] ?? DYN;
      if (parameter !== A && parameter !== B) {
        if (parameter === DYN || type === DYN || type === UNBOUND) return true;
        return parameter.name === type.name && fit(parameter.parameters, type.parameters);
      }
      const both = unify(bound.get(parameter) ?? UNBOUND, type);
      if (both) bound.set(parameter, both);
      return both !== undefined;
    });
  const fill = (type: Type): Type => {
    if (type === A || type === B) return bound.get(type) ?? DYN;
    return type.parameters.length > 0 ? { ...type, parameters: type.parameters.map(fill) } : type;
  };
  return fit(parameters, given) ? fill(result) : undefined;
}

export function describeType({ name, parameters }: Type): string {
  return parameters.length > 0 ? `${name}(${parameters.map(describeType).join(', ')})` : name;
}
