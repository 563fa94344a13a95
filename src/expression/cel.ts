import { Budget, MAX_STEPS, OVER_BUDGET } from './budget.ts';
import { compile } from './cel/compile.ts';
import { Failure } from './cel/failure.ts';
import type { Program } from './cel/program.ts';
import { parse, type Syntax } from './cel/syntax.ts';
import { BOOL, unify } from './cel/type.ts';
import { fromJson } from './cel/value.ts';
import { invalidAt, type Expression, type ExpressionError } from './expression.ts';

/** Compiles CEL that gives a boolean from one variable. Any answer that it gives is the one that Kubernetes gives. */
export function compileCel(source: string, variable = 'object'): Expression {
  const syntax = parse(source, variable);
  try {
    compileWhole(syntax);
  } catch (failure) {
    throw failure instanceof Failure ? invalidAt(source, failure.range?.start ?? 0, failure.message) : failure;
  }
  return new CelExpression(source, variable, syntax.readsBody);
}

function compileWhole(syntax: Syntax): Program['run'] {
  const { type, run } = compile(syntax);
  if (!unify(type, BOOL)) throw new Failure(`it must give a boolean, but gives ${type.name}`);
  return run;
}

class CelExpression implements Expression {
  readonly #budget = new Budget();
  /** A few KiB, so it is kept only once there is an object to judge. */
  #run: Program['run'] | undefined;

  constructor(
    readonly source: string,
    private readonly variable: string,
    readonly readsBody: boolean,
  ) {}

  test(object: object, maxSteps = MAX_STEPS): boolean | ExpressionError {
    this.#run ??= compileWhole(parse(this.source, this.variable));
    const budget = this.#budget;
    budget.reset(maxSteps);
    try {
      const result = this.#run({ budget, variables: [fromJson(object)] });
      return typeof result === 'boolean' ? result : { error: 'it did not give a boolean' };
    } catch (failure) {
      if (budget.exhausted) return OVER_BUDGET;
      // Only our own messages are known not to quote the object.
      return { error: failure instanceof Failure ? failure.describe(this.source) : 'it cannot be evaluated' };
    }
  }
}
