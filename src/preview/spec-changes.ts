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
  /** The policy may match objects that it did not. */
  readonly widens?: true;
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
  ['archive.volumes', [(_, after) => after === 'Delete', 'the data of a claim can no longer be restored']],
  ['reclaimVolumes', [isSet, 'it destroys the data of a volume, and not only its object']],
  ['maxTtl', [(before, after) => length(after, Infinity) < length(before, Infinity), 'an extension reaches less far']],
  ['keepInUse', [(before, after) => before === true || after === false, 'what is in use may no longer be kept']],
  ['since', [(before, after) => before === undefined && after === 'creation', 'a Job need no longer have finished']],
  ['ignoreUsesBy', [hasMore, 'fewer uses count']],
  [
    'cascadeKinds',
    [
      (before, after) => after !== undefined && (before === undefined || lacksSome(before, after)),
      'a mark on what goes along may no longer be seen',
    ],
  ],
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

const patterns = (value: unknown, excludes: boolean) =>
  items(value).filter((pattern) => String(pattern).startsWith('!') === excludes);
const hasWiderGlobs: Test = (before, after) =>
  before !== undefined &&
  (after === undefined ||
    hasMore(patterns(before, false), patterns(after, false)) ||
    lacksSome(patterns(before, true), patterns(after, true)));
const requirements = (selector: unknown) => {
  const labels = at(selector, 'matchLabels');
  return [...Object.entries(isRecord(labels) ? labels : {}), ...items(at(selector, 'matchExpressions'))];
};
const requiresLess: Test = (before, after) => lacksSome(requirements(before), requirements(after));
/** Nobody can tell in general whether one expression implies another. */
const wasSet: Test = (before) => before !== undefined;

const REACH = new Map<string, Test>([
  ['targets', hasMore],
  ['namespaces', hasWiderGlobs],
  ['names', hasWiderGlobs],
  ['namespaceSelector', requiresLess],
  ['selector', requiresLess],
  ['ownerless', isLifted],
  ['where', wasSet],
  ['jmespath', wasSet],
]);

/** A wider reach first, and then weakened guards. */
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
    const change = { field, before: before ?? null, after: after ?? null };
    if (newer.deletes && REACH.get(field)?.(before, after)) return [{ ...change, widens: true }];
    return [{ ...change, ...(test?.(before, after) && { weakens: loss }) }];
  });
  return changes.sort((a, b) => Number(!a.widens) - Number(!b.widens) || Number(!a.weakens) - Number(!b.weakens));
}
