/* What Kyverno's cleanup controller does, after its source. It shares no code with the converter. */
import { search } from '@jmespath-community/jmespath';

export const NOW = Date.parse('2027-03-01T12:00:00Z');

const fits = (glob, text) =>
  new RegExp(`^${[...glob].map((c) => ({ '*': '.*', '?': '.' })[c] ?? c.replace(/\W/, '\\$&')).join('')}$`, 's').test(
    text,
  );

/** In seconds, as Go reads it. */
function duration(text) {
  if (text === '0') return 0;
  if (typeof text !== 'string' || !/^[-+]?((\d+\.?\d*|\.\d+)(ms|h|m|s))+$/.test(text)) return undefined;
  const terms = [...text.matchAll(/([\d.]+)(ms|h|m|s)/g)].map(
    ([, n, unit]) => n * { ms: 1e-3, s: 1, m: 60, h: 3600 }[unit],
  );
  return terms.reduce((a, b) => a + b) * (text.startsWith('-') ? -1 : 1);
}

function quantity(text) {
  const parts =
    typeof text === 'string' && text !== '' && /^([-+]?\d*\.?\d*)(?:e([-+]?\d+)|(m|k|M|G|Ki|Mi|Gi))?$/.exec(text);
  if (!parts) return undefined;
  const unit = { m: 1e-3, k: 1e3, M: 1e6, G: 1e9, Ki: 2 ** 10, Mi: 2 ** 20, Gi: 2 ** 30 }[parts[3]];
  return (Number(parts[1]) || 0) * (unit ?? 10 ** (parts[2] ?? 0));
}

const float = (value) =>
  typeof value === 'number' || (typeof value === 'string' && /^[-+]?[\d.]+(e\d+)?$/.test(value) && !isNaN(value))
    ? Number(value)
    : undefined;

const both = (a, b) => (a === undefined || b === undefined ? undefined : [a, b]);

/** One must be a duration in text, and the other that or a number of seconds. */
function durations(key, value) {
  const written = (one) => (one === '0' ? undefined : duration(one));
  const seconds = (one) => written(one) ?? (typeof one === 'number' ? Math.trunc(one) : undefined);
  return written(key) === undefined && written(value) === undefined ? undefined : both(seconds(key), seconds(value));
}

/** Nothing, if both Equals and NotEquals are false. */
function equal(key, value) {
  if (key === null) return undefined;
  if (typeof key === 'number') return key === float(value);
  if (typeof key !== 'string') return JSON.stringify(key) === JSON.stringify(value);
  const pair = durations(key, value);
  if (pair) return pair[0] === pair[1];
  if (typeof value !== 'string') return false;
  if (quantity(key) === undefined || value === '') return fits(value, key);
  return quantity(value) === undefined ? undefined : quantity(key) === quantity(value);
}

const print = (item) => (item === null ? '<nil>' : typeof item === 'object' ? 'map[]' : String(item));

/** For each item of the key, whether the value has it. */
function found(key, value) {
  if (!Array.isArray(key) && !['string', 'number'].includes(typeof key)) return undefined;
  if (!Array.isArray(value) && typeof value !== 'string') return undefined;
  const keys = [key].flat().map(print);
  if (typeof value === 'string' && !Array.isArray(key)) return [fits(value, keys[0])];
  return keys.map((one) => [value].flat().some((other) => fits(print(other), one) || fits(one, print(other))));
}

function ordered(key, value) {
  if (!['string', 'number'].includes(typeof key)) return undefined;
  return durations(key, value) ?? both(quantity(key), quantity(value)) ?? both(float(key), float(value));
}

const asDuration = (one) => (typeof one === 'number' ? Math.trunc(one) : duration(one));

const ORDERS = {
  GreaterThan: (a, b) => a > b,
  GreaterThanOrEquals: (a, b) => a >= b,
  LessThan: (a, b) => a < b,
  LessThanOrEquals: (a, b) => a <= b,
};

export const operators = {
  Equals: (key, value) => equal(key, value) === true,
  NotEquals: (key, value) => equal(key, value) === false,
  AnyIn: (key, value) => found(key, value)?.some(Boolean) ?? false,
  AllIn: (key, value) => found(key, value)?.every(Boolean) ?? false,
  AnyNotIn: (key, value) => found(key, value)?.includes(false) ?? false,
  AllNotIn: (key, value) => found(key, value)?.every((one) => !one) ?? false,
};
for (const [name, holds] of Object.entries(ORDERS)) {
  const on = (pair) => pair !== undefined && holds(...pair);
  operators[name] = (key, value) => on(ordered(key, value));
  operators[`Duration${name}`] = (key, value) => on(both(asDuration(key), asDuration(value)));
}

function time(text) {
  if (!/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(Z|[-+]\d\d:\d\d)$/.test(text)) throw new Error('not RFC 3339');
  return Date.parse(text);
}

const timeFunctions = {
  time_now_utc: () => new Date(NOW).toISOString().replace('.000', ''),
  time_since: (_, from) => `${(NOW - time(from)) / 1000}s`,
  time_diff: (from, to) => `${(time(to) - time(from)) / 1000}s`,
  time_add: (from, length) => new Date(time(from) + duration(length) * 1000).toISOString().replace('.000', ''),
  time_before: (a, b) => time(a) < time(b),
  time_after: (a, b) => time(a) > time(b),
};

/** Innermost first. It throws where Kyverno fails, as on a field that is not there. */
function substitute(text, target) {
  const [whole, inside] = (typeof text === 'string' && /\{\{([^{}]*)\}\}/.exec(text)) || [];
  if (whole === undefined) return text;
  const [, name, args] = /^\s*(time_\w+)\((.*)\)\s*$/.exec(inside) ?? [];
  const result = name
    ? timeFunctions[name](...search({ target }, `[${args || '@'}]`))
    : search({ target }, inside.trim());
  if (result === null) throw new Error('unknown key');
  return whole === text ? result : substitute(text.replace(whole, result), target);
}

function conditionsHold({ all = [], any = [] } = {}, target) {
  const holds = ({ key, operator, value }) => operators[operator](substitute(key, target), substitute(value, target));
  try {
    return all.every(holds) && (any.length === 0 || any.some(holds));
  } catch {
    return false;
  }
}

const hasEntries = (wanted = {}, actual = {}) =>
  Object.entries(wanted).every(([key, value]) =>
    Object.entries(actual).some(([k, v]) => fits(key, k) && fits(value, v)),
  );

function selects({ matchLabels, matchExpressions = [] } = {}, labels = {}) {
  const meets = ({ key, operator, values }) =>
    (values ? values.includes(labels[key]) : key in labels) !== operator.includes('Not');
  return hasEntries(matchLabels, labels) && matchExpressions.every(meets);
}

function isKind(written, { apiVersion, kind }) {
  const [name, version = '*', group = '*'] = written.split('/').reverse();
  const [ownVersion, ownGroup = ''] = apiVersion.split('/').reverse();
  return fits(name, kind) && fits(version, ownVersion) && fits(group, ownGroup);
}

/** To list a kind, Kyverno takes all before its name as an apiVersion, or with a last `*` as the start of one. */
function isListedAs(written, { apiVersion, kind }) {
  const [, given = '*', name] = /^(?:(.*)\/)?(.*)$/.exec(written);
  return name === kind && (given.endsWith('*') ? apiVersion.startsWith(given.slice(0, -1)) : apiVersion === given);
}

function passes({ resources = {}, ...user }, object, namespaceLabels) {
  const { kind, metadata } = object;
  const oneOf = (globs, text) => !globs || globs.some((glob) => fits(glob, text));
  return (
    Object.keys(user).length === 0 &&
    Object.keys(resources).length > 0 &&
    (resources.kinds?.some((written) => isKind(written, object)) ?? true) &&
    oneOf(resources.names, metadata.name) &&
    oneOf(resources.namespaces, kind === 'Namespace' ? metadata.name : (metadata.namespace ?? '')) &&
    hasEntries(resources.annotations, metadata.annotations) &&
    selects(resources.selector, metadata.labels) &&
    (kind === 'Namespace' || selects(resources.namespaceSelector, namespaceLabels))
  );
}

/** Whether a ClusterCleanupPolicy deletes the object at NOW. */
export function cleanupDeletes({ match, exclude, conditions }, object, namespaceLabels) {
  const test = (filter) => passes(filter, object, namespaceLabels);
  const covers = ({ any, all }) => (any ? any.some(test) : all.every(test));
  const listed = (match.any ?? match.all).flatMap(({ resources }) => resources?.kinds ?? []);
  return (
    listed.some((written) => isListedAs(written, object)) &&
    covers(match) &&
    !(exclude && covers(exclude)) &&
    conditionsHold(conditions, object)
  );
}

/** Whether `matchConstraints` take the object. */
export function constraintsTake(constraints, object, { group, plural, namespaced }, namespaceLabels) {
  const { resourceRules, excludeResourceRules = [], objectSelector, namespaceSelector } = constraints;
  const has = (list, item) => list.includes('*') || list.includes(item);
  const covers = ({ apiGroups, resources, resourceNames, scope = '*' }) =>
    has(apiGroups, group) &&
    has(resources, plural) &&
    (resourceNames?.includes(object.metadata.name) ?? true) &&
    has([scope], namespaced ? 'Namespaced' : 'Cluster');
  // Kyverno lists what each rule names, letter for letter, and then matches those objects against all the rules.
  const lists = ({ apiGroups, apiVersions, resources }) =>
    apiGroups.includes(group) &&
    apiVersions.includes(object.apiVersion.split('/').at(-1)) &&
    resources.includes(plural);
  return (
    resourceRules.some(lists) &&
    resourceRules.some(covers) &&
    !excludeResourceRules.some(covers) &&
    selects(objectSelector, object.metadata.labels) &&
    (!namespaceLabels || selects(namespaceSelector, namespaceLabels))
  );
}
