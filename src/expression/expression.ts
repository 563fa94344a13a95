import { InvalidValue } from '../api/fault.ts';

export const MAX_LOOP_DEPTH = 2;

/** A compiled `where` or `jmespath`. */
export interface Expression {
  readonly source: string;
  /** False if an object's metadata is all that it looks at. */
  readonly readsBody: boolean;
  /** An error quotes the expression and never the object, since it ends up in logs and in status. */
  test(object: object, maxSteps?: number): boolean | ExpressionError;
}

export interface ExpressionError {
  readonly error: string;
  readonly overBudget?: boolean;
}

export function invalidAt(source: string, offset: number, problem: string): InvalidValue {
  const lines = source.slice(0, offset).split('\n');
  return new InvalidValue(`${problem} at line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`);
}
