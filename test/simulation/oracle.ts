import { cascadeOf } from './cascade.ts';
import { isOnlyInside, isInUse, USABLE_KINDS, USER_KINDS } from './references.ts';

/*
 * A naive reading of a policy, written from the manual. It takes nothing from src/, remembers no object, and works
 * everything out afresh from a `world`. It knows the fields and marks that histories.ts generates.
 */

const PROTECTED = ['kube-system', 'kube-public', 'kube-node-lease', 'kubesweep-system'];
const KEEP = 'kubesweep.io/keep';
const NEAR_MISS = 'kubesweep.io/Keep';
const MINUTE = 60_000;
export const SWEEP_NOW = 'kubesweep.io/sweep-now';
export const NOT_BEFORE = 'kubesweep.io/not-before';
export const UNUSED = 'unused.kubesweep.io/';
export const SETTLES_FOR = MINUTE;
export const EXTENSION = 'kubesweep-extension';
export const CONTENT_KINDS = ['Widget', 'Gadget'];
export const TARGET_KINDS = ['Namespace', ...CONTENT_KINDS, ...USABLE_KINDS];
export const POLICY_KINDS = ['CleanupPolicy', 'NamespacedCleanupPolicy'];

export const policyKindOf = ({ namespace }) => POLICY_KINDS[namespace ? 1 : 0];

/**
 * A team's policy means what a CleanupPolicy on its namespace would, unless it `isBarred`. One with `keepInUse` is the
 * `keeper` of its clocks.
 */
export function asPolicy(stored) {
  const { metadata, spec } = stored;
  const { namespace } = metadata;
  if (!namespace) return spec.keepInUse ? { ...stored, spec: { ...spec, keeper: metadata } } : stored;
  const isBarred = PROTECTED.includes(namespace) || spec.targets.some(isNamespace);
  return { ...stored, spec: { ...spec, namespaces: [namespace], isBarred } };
}

export function worldOf(all, now) {
  const of = (...kinds) => all.filter(({ kind }) => kinds.includes(kind));
  const [policies, freezes, configMaps] = [of(...POLICY_KINDS).map(asPolicy), of('CleanupFreeze'), of('ConfigMap')];
  return {
    now,
    objects: of(...TARGET_KINDS),
    users: of(...USER_KINDS, ...USABLE_KINDS),
    policies,
    freezes,
    configMaps,
  };
}

/** What each CEL expression means. Undefined stands for a failure. */
export const EXPRESSIONS = {
  'object.spec.size > 1': ({ spec }) => (spec?.size === undefined ? undefined : spec.size > 1),
};

/** Histories use few texts, and read each very often. */
function memoized(read) {
  const results = new Map();
  return (text) => results.get(text) ?? results.set(text, read(text)).get(text);
}

export const duration = memoized((text) => {
  const [, count, unit] = /^(\d+)([smh])$/.exec(text) ?? [];
  return count * { s: 1000, m: 60_000, h: 3_600_000 }[unit];
});
const parseTime = memoized(Date.parse);
const patternOf = memoized((glob) => new RegExp(`^${glob.replaceAll('*', '.*')}$`));

const createdAt = ({ metadata }) => parseTime(metadata.creationTimestamp);
export const endingSince = ({ metadata }) => Date.parse(metadata.deletionTimestamp);
export const isTerminating = ({ metadata }) => metadata.deletionTimestamp !== undefined;
export const isNamespace = ({ kind }) => kind === 'Namespace';
export const controllerOf = ({ metadata }) => metadata.ownerReferences?.find(({ controller }) => controller);
const isWildcard = (spec) => spec.targets.some(({ kind }) => kind === '*');
export const isOutOfBounds = (spec, name) => PROTECTED.includes(name) && !spec.namespaces?.includes(name);

export const onlyReports = (spec) => !spec.ttl && !spec.trustMarks && !spec.finalizers?.remove;
export const isValid = ({ ttl = '0s', maxTtl = ttl, isBarred, keepInUse, ignoreUsesBy }) =>
  !isBarred && duration(ttl) <= duration(maxTtl) && (keepInUse || !ignoreUsesBy);
export const isActive = (spec) => isValid(spec) && !spec.dryRun && !spec.suspend;

export function hasKeepMark({ metadata: { annotations, labels } }) {
  const values = [annotations?.[KEEP], labels?.[KEEP], annotations?.[NEAR_MISS]];
  return values.some((value) => value !== undefined && value !== 'false');
}

/** Flux is never among an object's managers here, so a child that has managers has only inherited the label. */
function isGitOpsManaged(spec, object) {
  const { labels, managedFields } = object.metadata;
  const isInherited = controllerOf(object) && managedFields;
  return labels?.['kustomize.toolkit.fluxcd.io/name'] !== undefined && !isInherited && !spec.includeGitOpsManaged;
}

/** The reason for which this object keeps the Namespace that it lies in, if it does. */
export function keepsItsNamespace(spec, object) {
  if (hasKeepMark(object)) return 'KeepMark';
  return isGitOpsManaged(spec, object) ? 'GitOpsManaged' : undefined;
}

export function namespaceOf(object, { objects }) {
  if (isNamespace(object)) return object;
  return objects.find((other) => isNamespace(other) && other.metadata.name === object.metadata.namespace);
}

export function fitsGlobs(globs, name) {
  const fits = (glob) => patternOf(glob).test(name);
  return globs.some(fits) && !globs.some((glob) => glob.startsWith('!') && fits(glob.slice(1)));
}

export function fitsSelector(selector, object) {
  return Object.entries(selector?.matchLabels ?? {}).every(([key, value]) => object?.metadata.labels?.[key] === value);
}

/** As far as its own labels and marks go, the policy may write in this namespace. */
export const isOpenTo = (spec, namespace) => !hasKeepMark(namespace) && fitsSelector(spec.namespaceSelector, namespace);

const isDoubtful = (spec, object) => spec.where !== undefined && EXPRESSIONS[spec.where](object) === undefined;

export function matches(spec, object, world) {
  const { name, namespace = name } = object.metadata;
  return (
    isValid(spec) &&
    (isWildcard(spec) ? !isNamespace(object) : spec.targets.some(({ kind }) => kind === object.kind)) &&
    fitsSelector(spec.selector, object) &&
    (!spec.namespaces || fitsGlobs(spec.namespaces, namespace)) &&
    fitsSelector(spec.namespaceSelector, namespaceOf(object, world)) &&
    (isNamespace(object) || onlyReports(spec) || !isOutOfBounds(spec, namespace)) &&
    (!spec.where || EXPRESSIONS[spec.where](object) !== false)
  );
}

/** Infinity if the time is missing or zero, and NaN if it cannot be read. */
function timeIn(text) {
  if (text === undefined) return Infinity;
  const time = text.endsWith('Z') ? parseTime(text) : NaN;
  return time <= 0 ? Infinity : time;
}

/** Zero without the annotation. */
function timeOn(object, key) {
  const text = object?.metadata.annotations?.[key];
  return text === undefined ? 0 : timeIn(text);
}

/** Infinity if the clock has not started, and NaN if its start cannot be read. */
function sinceOf({ since = 'creation' }, object) {
  const { status } = object;
  const [from, name, wanted] = since.split(/[:=]/);
  return {
    creation: () => createdAt(object),
    completion: () => timeIn(timeIn(status?.completionTime) === Infinity ? status?.finishedAt : status.completionTime),
    annotation: () => Math.max(createdAt(object), timeOn(object, name)),
    condition: () =>
      timeIn(status?.conditions?.find((one) => one.type === name && one.status === wanted)?.lastTransitionTime),
    field: () => timeIn(name.split('.').reduce((value, key) => value?.[key], object)),
  }[from]();
}

/** The time that the policy has written on this very object. Infinity if there is none. */
export function unusedSince({ keeper }, { metadata: { uid, annotations, managedFields } }) {
  const key = UNUSED + keeper?.name;
  const written = JSON.parse(annotations?.[key] ?? '{}');
  const writer = managedFields?.find(({ fieldsV1 }) => fieldsV1?.['f:metadata']['f:annotations'][`f:${key}`]);
  const isOwn = written.uid === uid && written.policyUid === keeper.uid;
  return isOwn && (writer?.manager ?? 'kubesweep') === 'kubesweep' ? parseTime(written.since) : Infinity;
}

/** As far as the object shows, its ttl under `keepInUse` cannot begin before this. */
function unusedFrom(spec, object) {
  if (!spec.keepInUse) return 0;
  const others = (object.metadata.managedFields ?? []).filter(({ manager }) => manager !== 'kubesweep');
  const changes = others.map(({ time }) => parseTime(time));
  const recorded = duration(spec.ttl) > 0 ? unusedSince(spec, object) : 0;
  return Math.max(createdAt(object) + 1000 + SETTLES_FOR, ...changes, recorded);
}

const startOf = (spec, object) =>
  Math.max(sinceOf(spec, object), timeOn(object, 'kubesweep.io/renewed'), unusedFrom(spec, object));

/** NaN if a mark or the clock's start cannot be read. */
function markedDeadline(spec, object) {
  const start = startOf(spec, object);
  const marks = object.metadata.annotations ?? {};
  const [ttl, expires, janitorTtl] = ['kubesweep.io/ttl', 'kubesweep.io/expires', 'janitor/ttl'].map(
    (key) => marks[key],
  );
  const after = (text) => start + duration(text);
  const byTool = {};
  if (ttl || expires) {
    byTool.kubesweep = Math.min(ttl ? after(ttl) : Infinity, expires ? Date.parse(expires) : Infinity);
  }
  if (ttl === 'forever') byTool.kubesweep = Infinity;
  if (janitorTtl) byTool['kube-janitor'] = janitorTtl === '0s' ? Infinity : after(janitorTtl);

  const deadlines = Object.values(byTool);
  if (!spec.trustMarks?.some((tool) => tool in byTool)) deadlines.push(spec.ttl ? after(spec.ttl) : Infinity);
  return Math.max(...deadlines, Number.isFinite(start) ? 0 : start, timeOn(object, NOT_BEFORE));
}

function takenWith(spec, object, world) {
  return spec.ttl || spec.trustMarks ? cascadeOf(spec, object, world) : [];
}

/** The times that an object's marks ask of whatever takes it along. NaN for one that cannot be read. */
function timesAskedBy(object) {
  const marks = object.metadata.annotations ?? {};
  const lasting = (key, never) => {
    if (marks[key] === undefined) return 0;
    if (marks[key] === never) return Infinity;
    return (object.kind === 'PersistentVolumeClaim' ? createdAt(object) : -Infinity) + duration(marks[key]);
  };
  const expires = marks['kubesweep.io/expires'];
  const renewed = Number.isNaN(timeOn(object, 'kubesweep.io/renewed')) ? NaN : 0;
  return [
    ...[lasting('kubesweep.io/ttl', 'forever'), lasting('janitor/ttl', '0s')],
    ...[expires ? Date.parse(expires) : 0, timeOn(object, NOT_BEFORE), renewed],
  ];
}

/** The reason for which something that would go with it keeps it. */
export function keptByCascade(spec, object, world) {
  const taken = takenWith(spec, object, world);
  const reasons = taken.map((other) => keepsItsNamespace(spec, other));
  const isUnread = (other) =>
    !hasKeepMark(other) && (timesAskedBy(other).some(Number.isNaN) || NEAR_MISS in (other.metadata.annotations ?? {}));
  return (
    ['KeepMark', 'GitOpsManaged'].find((one) => reasons.includes(one)) ??
    (taken.some(isUnread) ? 'Unreadable' : undefined)
  );
}

export const isHeldByCascade = (spec, object, world) =>
  keptByCascade(spec, object, world) !== undefined ||
  takenWith(spec, object, world)
    .flatMap(timesAskedBy)
    .some((time) => time > world.now);

/** Under `maxTtl`, a mark that cannot be read stands for the cap. */
export function deadlineOf(spec, object, world) {
  const asked = takenWith(spec, object, world)
    .flatMap(timesAskedBy)
    .filter((time) => !Number.isNaN(time));
  const marked = Math.max(markedDeadline(spec, object), ...asked);
  if (!spec.maxTtl) return marked;
  return Math.min(Number.isNaN(marked) ? Infinity : marked, sinceOf(spec, object) + duration(spec.maxTtl));
}

const isUnreadable = (spec, object, world) =>
  isDoubtful(spec, object) ||
  Number.isNaN(deadlineOf(spec, object, world)) ||
  NEAR_MISS in (object.metadata.annotations ?? {});

function isAmongLast(spec, object, world) {
  const { count, by = 'namespace', rankBy } = spec.keepLast;
  const groupOf = (member) => {
    if (by === 'owner') return controllerOf(member)?.uid;
    return by === 'namespace' ? '' : member.metadata.labels?.[by.replace('label:', '')];
  };
  const rankOf = (member) =>
    rankBy ? Number(member.metadata.labels?.[rankBy.replace('label:', '')]) : startOf(spec, member);
  const lead = (other) =>
    rankOf(other) - rankOf(object) ||
    createdAt(other) - createdAt(object) ||
    Number(other.metadata.name > object.metadata.name);
  const newer = world.objects.filter(
    (other) =>
      other.kind === object.kind &&
      other.metadata.namespace === object.metadata.namespace &&
      groupOf(other) === groupOf(object) &&
      Number.isFinite(startOf(spec, other) + rankOf(other)) &&
      lead(other) > 0 &&
      matches(spec, other, world) &&
      !isTerminating(other) &&
      !isUnreadable(spec, other, world),
  );
  return groupOf(object) === undefined || Number.isNaN(rankOf(object)) || newer.length < count;
}

/** A state, the reason for which the object is kept, or `unmatched`. Notices are left out. */
export function stateOf(spec, object, world) {
  if (!matches(spec, object, world)) return 'unmatched';
  if (isTerminating(object)) {
    return world.now < endingSince(object) + duration(spec.finalizers?.stuckAfter ?? '5m') ? 'pending' : 'stuck';
  }
  if (isUnreadable(spec, object, world)) return 'Unreadable';
  const namespace = namespaceOf(object, world);
  if (!namespace) return 'waiting';
  if (world.now >= deadlineOf(spec, object, world)) return stateOnceExpired(spec, object, world);
  // What keeps an object shows at once while its clock stands still.
  const standsStill =
    endsIfUnused(spec, object, world) && (world.now < unusedFrom(spec, object) || isInUse(spec, object, world));
  return standsStill ? stateOnceExpired(spec, object, world).replace('due', 'waiting') : 'waiting';
}

const endsIfUnused = (spec, object, world) =>
  spec.keepInUse && deadlineOf({ ...spec, keepInUse: false }, object, world) < Infinity;

/** The policy should write on it that it is unused, once its first minute is over. */
export const lacksItsClock = (spec, object, world) =>
  unusedFrom(spec, object) === Infinity &&
  endsIfUnused(spec, object, world) &&
  stateOf(spec, object, world) === 'waiting';

function stateOnceExpired(spec, object, world) {
  const { name } = object.metadata;
  const namespace = namespaceOf(object, world);
  if (isNamespace(object) && (name === 'default' || PROTECTED.includes(name))) return 'Protected';
  if (hasKeepMark(object) || hasKeepMark(namespace)) return 'KeepMark';
  if (isGitOpsManaged(spec, object)) return 'GitOpsManaged';
  if (isWildcard(spec) && controllerOf(object)) return 'Owned';
  const kept = keptByCascade(spec, object, world);
  // A user that a watch on users shows comes first. One that is only inside comes after what is marked there.
  const outside = () => ({ users: world.users?.filter((user) => !isOnlyInside(user, object)) });
  if (isInUse(spec, object, kept && kept !== 'Unreadable' ? outside() : world)) return 'InUse';
  return kept ?? (spec.keepLast && isAmongLast(spec, object, world) ? 'KeepLast' : 'due');
}

/** It is due, or will be if nothing changes. */
export function isBound(spec, object, world) {
  const now = Math.max(world.now, deadlineOf(spec, object, world));
  return now < Infinity && stateOf(spec, object, { ...world, now }) === 'due';
}

/** It should carry a notice by now. */
export const isUpForNotice = (spec, object, world) =>
  world.now >= deadlineOf(spec, object, world) - duration(spec.notice) && isBound(spec, object, world);

/** The first tick after a time, of a schedule that names at most a minute and an hour. Infinity without a schedule. */
export function tickAfter({ schedule }, time) {
  if (!schedule) return Infinity;
  const [minute, hour] = schedule.split(' ');
  const fits = (field, value) => field === '*' || Number(field) === value;
  let tick = (Math.floor(time / MINUTE) + 1) * MINUTE;
  while (!fits(minute, (tick / MINUTE) % 60) || !fits(hour, new Date(tick).getUTCHours())) tick += MINUTE;
  return tick;
}

/** The value of `sweep-now`, unless status says that it has been seen. */
export function openRequest({ metadata, status }) {
  const request = metadata.annotations?.[SWEEP_NOW];
  return request === status?.lastSweepRequest ? undefined : request;
}

/** The reason of Ready, if status describes the present spec. */
export function shownReason({ metadata, status }) {
  if (status?.observedGeneration !== metadata.generation) return undefined;
  return status.conditions.find(({ type }) => type === 'Ready').reason;
}

function holdsUp({ metadata: { namespace, ownerReferences = [] } }, other) {
  if (isNamespace(other)) return other.metadata.name === namespace;
  const blocks = ownerReferences.some(
    ({ uid, blockOwnerDeletion }) => blockOwnerDeletion && uid === other.metadata.uid,
  );
  return blocks && other.metadata.finalizers?.includes('foregroundDeletion');
}

/** The matched objects for whose sake this one may be released. `links` may lie on the way from it to them. */
export function servedBy(spec, object, world, links = world.objects) {
  const isFree = (candidate) => {
    const namespace = namespaceOf(candidate, world);
    if (!isTerminating(candidate) || !namespace || isOutOfBounds(spec, namespace.metadata.name)) return false;
    const unsure = isDoubtful(spec, candidate) && matches(spec, candidate, world);
    const isUsed = !isNamespace(candidate) && matches(spec, candidate, world) && isInUse(spec, candidate, world);
    return !hasKeepMark(candidate) && !hasKeepMark(namespace) && !unsure && !isUsed;
  };
  const chain = new Set([object].filter(isFree));
  const heldUp = (objects) => objects.filter((other) => [...chain].some((at) => holdsUp(at, other)) && isFree(other));
  for (let size = 0; size < chain.size;) {
    size = chain.size;
    for (const link of heldUp(links)) chain.add(link);
  }
  return [...[object].filter(isFree), ...heldUp(world.objects)].filter((root) => matches(spec, root, world));
}

/** The object's finalizers that the policy names, and whose wait is over. */
export function overdueFinalizers(spec, object, { now }) {
  return (spec.finalizers?.remove ?? [])
    .filter(({ name }) => object.metadata.finalizers?.includes(name))
    .filter(({ after }) => now >= endingSince(object) + duration(after))
    .map(({ name }) => name);
}
