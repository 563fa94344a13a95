/** Holds files that never change. It knows nothing of what is in them. */
export interface ArchiveStore {
  /** For a message. */
  readonly name: string;
  /** Kubernetes guards what it holds as it guards any Secret. */
  readonly isInCluster: boolean;
  /** Once this resolves, the file outlasts a crash. Until then it is absent, or listed with `PARTIAL` after its path. */
  put(path: string, bytes: Buffer, policy: string): Promise<void>;
  get(path: string): Promise<Buffer | undefined>;
  /** The paths under `NAMESPACE/RESOURCE/NAME/`, `NAMESPACE/` or nothing. Those of one folder come together. */
  list(prefix: string): AsyncIterable<string>;
  /** A file that is not there counts as removed. */
  remove(path: string): Promise<void>;
  /** Of a store with a limit: the share of it that is used, as far as is known. With a policy, of its own share if that is fuller. */
  fullness?(policy?: string): number;
  /** Likewise: throws Full unless these files would fit. */
  expectRoom?(policy: string, sizes: readonly number[]): Promise<void>;
  /** What one of the above threw, with the way out. It names no file, so that it stays the same over retries. */
  explain(error: unknown): string;
}

/** The store has reached a limit of its own. */
export class Full extends Error {}

export const PARTIAL = '.partial';
