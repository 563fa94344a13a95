/** The input does not show a value. The text says why. */
export interface Unresolved {
  readonly unresolved: string;
}

export type Value = string | Unresolved;

/** What one kube-janitor finds when it starts, and when it is started. */
export interface Installation {
  /** For messages, such as `Deployment ops/kube-janitor`. */
  readonly name: string;
  readonly image: string;
  readonly args: readonly string[];
  readonly variable: (name: string) => Value | undefined;
  readonly file: (path: string) => Value;
  readonly timing: Timing;
}

export interface Timing {
  readonly schedule?: string | undefined;
  readonly timeZone?: string | undefined;
  readonly suspend?: boolean | undefined;
}
