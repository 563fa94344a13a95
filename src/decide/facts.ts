import type { Item } from '../policy/evaluate/summary.ts';
import type { Readiness } from '../api/status.ts';
import type { ApiError } from '../kube/errors.ts';
import type { Freeze } from '../policy/freeze.ts';
import type { Policy } from '../policy/policy.ts';
import type { Clock } from '../runtime/clock.ts';
import type { Instant } from '../runtime/duration.ts';

/** What is known of one policy and its cluster, beyond any one object. The operator has it from watches, and a command from lists. */
export interface Facts {
  readonly policy: Policy;
  /** False for a file under `run --once`, which has no object to annotate. */
  readonly isInCluster: boolean;
  readonly dryRun: boolean;
  readonly clock: Clock;
  readonly freezes: {
    readonly all: readonly Freeze[];
    readonly isKnown: boolean;
    /** Why they cannot be read, once that is more than a passing fault. */
    readonly error: ApiError | undefined;
  };
  readonly backlog: {
    readonly size: number;
    readonly isHalted: boolean;
    /** False too while it has been counted only in part. */
    readonly isWithinLimit: boolean;
  };
  readonly lookInside: {
    /** It goes on though it cannot read all that a deletion takes along. */
    readonly isWaived: boolean;
    /** Why some of the kinds that a deletion can take along cannot be seen, in this namespace or else in any. */
    problem(place: string | undefined): Readiness | undefined;
  };
  readonly cascades: {
    /** In which the deletion of this object removes something, beside its own. */
    namespacesTakenWith(object: Item): readonly string[];
    /** A policy with `archive` that would delete this object now too, or a part of what goes with it. */
    archivingRivalOf(object: Item): string | undefined;
  };
  /** From when on it is known that the object's last use is more than a minute past. */
  readonly uses: { surelyUnusedAt(object: Item): Instant };
  /** Why the archive's store cannot be used. */
  readonly archive: { readonly problem: string | undefined };
  readonly sweeps: {
    readonly lastStartedAt: Instant | undefined;
    /** False once the last one is known to have nothing left. */
    readonly mayBeUnderWay: boolean;
    isInWindow(now: Instant): boolean;
  };
}
