import { isDeepStrictEqual } from 'node:util';
import { at, isRecord } from '../api/json.ts';
import type { Policy } from '../policy/policy.ts';
import { parseDuration } from '../runtime/duration.ts';

/** One field of a spec that differs. `null` stands for absent. */
export interface FieldChange {
  readonly field: string;
  readonly before: unknown;
  readonly after: unknown;
  /** What is lost, if it takes a guard away or loosens one. */
  readonly weakens?: string;
}

/** Their fields are compared one by one. */
const GROUPS = ['limits', 'finalizers', 'archive', 'keepLast'];

type Test = (before: unknown, after: unknown) => boolean;

const length = (value: unknown, absent: number) => (typeof value === 'string' ? (parseDuration(value) ?? 0) : absent);
const count = (value: unknown, absent: number) => (typeof value === 'number' ? value : absent);
const items = (value: unknown): readonly unknown[] => (Array.isArray(value) ? value : []);
const lacksSome: Test = (wanted, found) =>
  items(wanted).some((one) => !items(found).some((other) => isDeepStrictEqual(one, other)));

const isLifted: Test = (before, after) => before === true && after !== true;
const isSet: Test = (before, after) => isLifted(after, before);
const isDropped: Test = (_, after) => after === undefined;
const isShorter: Test = (before, after) => length(after, 0) < length(before, 0);
const isHigher: Test = (before, after) => count(after, Infinity) > count(before, Infinity);
const hasMore: Test = (before, after) => lacksSome(after, before);

const GUARDS = new Map<string, readonly [Test, string]>([
  ['dryRun', [isLifted, 'it is no longer a dry run']],
  ['suspend', [isLifted, 'it is no longer suspended']],
  ['notice', [isShorter, 'owners get less warning, or none']],
  ['warnBefore', [isShorter, 'its warning event comes later, or not at all']],
  ['notify', [lacksSome, 'a channel may hear less']],
  ['archive.keepFor', [isShorter, 'there is less time to undo a deletion, or none']],
  ['maxTtl', [(before, after) => length(after, Infinity) < length(before, Infinity), 'an extension reaches less far']],
  ['keepInUse', [(before, after) => before === true || after === false, 'what is in use may no longer be kept']],
  ['since', [(before, after) => before === undefined && after === 'creation', 'a Job need no longer have finished']],
  ['ignoreUsesBy', [hasMore, 'fewer uses count']],
  ['keepLast.count', [(before, after) => count(after, 0) < count(before, 0), 'fewer of the newest are kept']],
  ['includeGitOpsManaged', [isSet, 'it deletes what Argo CD or Flux manages']],
  ['trustMarks', [hasMore, 'more marks can cause a deletion']],
  ['schedule', [isDropped, 'it deletes at any time']],
  [
    'window',
    [(before, after) => length(after, Infinity) > length(before, Infinity), 'it deletes for longer after each tick'],
  ],
  ['teardown', [isDropped, 'a Namespace is no longer emptied in order']],
  [
    'propagationPolicy',
    [(before, after) => before === 'Orphan' || after === 'Orphan', 'the fate of dependents changes'],
  ],
  ['finalizers.remove', [hasMore, 'it removes more finalizers, or after another wait']],
  ['limits.haltAbove', [isHigher, 'a larger backlog goes without a halt']],
  ['limits.deletesPerMinute', [isHigher, 'it deletes faster']],
]);

/** Weakened guards first. */
export function specChanges(older: Policy, newer: Policy): FieldChange[] {
  const keysAt = (...path: string[]) => [
    ...new Set(
      [older, newer].map(({ spec }) => at(spec, ...path)).flatMap((part) => (isRecord(part) ? Object.keys(part) : [])),
    ),
  ];
  const paths = keysAt().flatMap((key) => (GROUPS.includes(key) ? keysAt(key).map((inner) => [key, inner]) : [[key]]));
  const changes = paths.flatMap((path): FieldChange[] => {
    const [field, before, after] = [path.join('.'), at(older.spec, ...path), at(newer.spec, ...path)];
    if (isDeepStrictEqual(before, after)) return [];
    const [test, loss] = GUARDS.get(field) ?? [];
    return [{ field, before: before ?? null, after: after ?? null, ...(test?.(before, after) && { weakens: loss }) }];
  });
  return changes.sort((a, b) => Number(!a.weakens) - Number(!b.weakens));
}
