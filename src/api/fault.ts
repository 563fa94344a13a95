/** Something wrong with a policy: where, and what to do about it. */
export interface Fault {
  readonly field: string;
  readonly message: string;
}

/** Thrown by the parser of one field's value. The compiler adds the field's path. */
export class InvalidValue extends Error {}

export function describeFault({ field, message }: Fault): string {
  return field ? `${field}: ${message}` : message;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
