import { ApiError, NoCredentials } from '../kube/errors.ts';
import { messageOf } from '../api/fault.ts';
import { shellWord } from './terminal.ts';

/** Ends a command with one line that says what to do. */
export class Failure extends Error {
  readonly exitCode: number = 1;
}

/** The command was called wrongly. */
export class WrongCall extends Failure {
  override readonly exitCode = 2;
}

/** Ends a command with a line for each thing that is wrong. */
export class Findings extends Failure {
  constructor(readonly lines: readonly string[]) {
    super(lines.join('\n'));
  }
}

export function adviceFor(error: unknown, context?: string): string {
  const message = messageOf(error).replace(/\s*\n\s*/g, ' ');
  if (!(error instanceof ApiError) || error instanceof NoCredentials) return message;
  if (error.status === 0) {
    const flag = context === undefined ? '' : ` --context ${shellWord(context)}`;
    return `cannot reach the cluster: ${message}. Check the context with: kubectl cluster-info${flag}`;
  }
  if (error.status === 401) {
    return `not logged in, or the credentials have expired: ${message}. Log in to the cluster again`;
  }
  if (error.forbidden) return `${message}. Ask for that right, or use another --context`;
  return `the API server answered ${error.status}: ${message}. Try again`;
}
