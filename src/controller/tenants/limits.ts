import { SECOND } from '../../runtime/duration.ts';

/** What the policies of one namespace may take together, so that no team can slow another. docs/guides/teams.md has them too. */
export const LIMITS = {
  policies: 20,
  matchedObjects: 100_000,
  /** Of `--max-deletes-per-second`. */
  shareOfWrites: 1 / 4,
  /** Of the thread. */
  shareForLists: 1 / 4,
  shareForExpressions: 1 / 10,
  /** An expression that takes more on an object is costly. */
  inlineSteps: 500,
  /** New policies and edits that are taken up at once. Each costs a list. */
  editsAtOnce: 40,
  betweenEdits: 2 * SECOND,
} as const;

/** Of the thread, for the costly expressions of all teams. */
export const SHARE_FOR_ALL_EXPRESSIONS = 1 / 4;

/**
 * A team that watches its workloads opens eight connections. If hundreds did so at once, their handshakes would time out
 * and begin again.
 */
export const BETWEEN_OPENINGS = 100;

/** A watch outlives the right to it, so a team's is short. */
export const WATCH_SECONDS = 20;
