import type { Budget } from '../../budget.ts';
import type { Type } from '../type.ts';
import type { Value } from '../value.ts';

/** One signature of an operator or a function. A method's name starts with a dot. */
export interface Overload {
  readonly name: string;
  readonly parameters: readonly Type[];
  readonly result: Type;
  /** Undefined if the values do not fit. Reading them has been paid for; `budget` is for work beyond that. */
  readonly call: (values: readonly Value[], budget: Budget) => Value | undefined;
}

type Held<Of> = Of extends Type<infer Kind> ? Kind : never;
type Arguments<Parameters extends readonly Type[]> = { -readonly [Index in keyof Parameters]: Held<Parameters[Index]> };

export function overload<const Parameters extends readonly Type[], Result extends Value>(
  name: string,
  parameters: Parameters,
  result: Type<Result>,
  body: (values: Arguments<Parameters>, budget: Budget) => NoInfer<Result>,
): Overload {
  const fit = (values: readonly Value[]): values is readonly Value[] & Arguments<Parameters> =>
    values.every((value, index) => parameters[index]?.holds(value));
  return { name, parameters, result, call: (values, budget) => (fit(values) ? body(values, budget) : undefined) };
}
