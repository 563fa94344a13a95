import type { SourceRange } from '@marcbachmann/cel-js';

const MAX_QUOTED = 80;

/** Why an expression cannot be compiled, or has no value. It never quotes the object. */
export class Failure extends Error {
  range: SourceRange | undefined;
  readonly #advice: string | undefined;

  constructor(problem: string, range?: SourceRange, advice?: string) {
    super(problem);
    this.range = range;
    this.#advice = advice;
  }

  describe(source: string): string {
    const place = this.range ? ` at "${source.slice(this.range.start, this.range.end).slice(0, MAX_QUOTED)}"` : '';
    return `${this.message}${place}${this.#advice ? `; ${this.#advice}` : ''}`;
  }
}

export function fail(problem: string, range?: SourceRange): never {
  throw new Failure(problem, range);
}

/** Gives a failure this place, unless it has a more exact one. */
export function placed(error: unknown, start: number, end: number): unknown {
  if (error instanceof Failure) error.range ??= { start, end };
  return error;
}
