/** A request that did not succeed. `status` is 0 if no reply came, in which case it may still have been carried out. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
    /** The wait that the server asked for, in milliseconds. */
    readonly retryAfter = 0,
  ) {
    super(message);
  }

  /** Admission control said no, or could not be reached. Its status code can be anything. */
  get byAdmission(): boolean {
    return /admission webhook|failed calling webhook|AdmissionPolicy/.test(this.message);
  }

  /** The caller lacks a right. */
  get forbidden(): boolean {
    return this.status === 403 && !this.byAdmission;
  }

  /** In which it is lacking, if the server says. */
  get namespace(): string | undefined {
    return /in the namespace "([^"]+)"/.exec(this.message)?.[1];
  }

  /** That right is the one to act as somebody else. */
  get cannotImpersonate(): boolean {
    return this.forbidden && this.message.includes('cannot impersonate');
  }

  /** The server is in trouble, rather than anything being wrong with the request. */
  get overloaded(): boolean {
    return (this.status === 0 || this.status === 429 || this.status >= 500) && !this.byAdmission;
  }
}

/** A right other than the one to the write itself is missing. The message says which, and how to grant it. */
export class MissingRight extends ApiError {
  constructor(message: string) {
    super(403, message);
  }
}

/** The server refused these fields of an object. */
export class InvalidFields extends ApiError {
  constructor(
    message: string,
    readonly fields: readonly string[],
  ) {
    super(422, message);
  }
}

/** The request was withdrawn before any of it was sent. */
export class Withdrawn extends Error {}

/** A file or a plugin gave no credentials, so nothing was sent. */
export class NoCredentials extends ApiError {}

export class ReplyTooLarge extends ApiError {}

/** The reply had begun when the connection went. */
export class ConnectionCut extends ApiError {}

export function toApiError(error: unknown): ApiError {
  return error instanceof ApiError ? error : new ApiError(0, error instanceof Error ? error.message : String(error));
}

/** For a `catch`: what may not be read counts as not there. */
export function unlessForbidden(error: unknown): undefined {
  if (!toApiError(error).forbidden) throw error;
  return undefined;
}

/** The body of an error, as the API server sends it. */
export interface StatusBody {
  readonly code?: number;
  readonly reason?: string;
  readonly message?: string;
  readonly details?: { readonly causes?: readonly { field?: string; reason?: string }[]; retryAfterSeconds?: number };
}

const MAX_MESSAGE = 400;
const MAX_RETRY_AFTER = 60;

export function errorFrom(code: number, body: StatusBody | undefined, retryAfter?: string): ApiError {
  // A validation message quotes the values of fields. Those are the object's data, so only the fields are named.
  const fields = body?.reason === 'Invalid' ? (body.details?.causes?.filter(({ field }) => field) ?? []) : [];
  const invalid = fields.map(({ field, reason }) => `${field ?? ''}: ${reason ?? 'invalid'}`).join(', ');
  const message = invalid || (typeof body?.message === 'string' ? body.message : `the server answered HTTP ${code}`);
  if (invalid && code === 422) {
    return new InvalidFields(
      message.slice(0, MAX_MESSAGE),
      fields.map(({ field }) => field ?? ''),
    );
  }
  const seconds = Number(retryAfter ?? body?.details?.retryAfterSeconds) || 0;
  return new ApiError(code, message.slice(0, MAX_MESSAGE), Math.min(seconds, MAX_RETRY_AFTER) * 1000);
}
