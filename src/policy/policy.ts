import { parsePolicyKey, policyKey, type StoredPolicy } from '../api/cleanup-policy.ts';
import { type Fault, InvalidValue, messageOf } from '../api/fault.ts';
import { at, textAt } from '../api/json.ts';
import { BUILT_IN_KINDS, NAMESPACE } from '../api/kind.ts';
import { noticeKey } from '../api/notice.ts';
import { RELEASE } from '../api/release.ts';
import { CLUSTER_FIELDS, NamespacedSpec, type Propagation, Spec, type Tool } from '../api/schema.ts';
import { unusedKey } from '../api/unused-since.ts';
import { compileCel } from '../expression/cel.ts';
import type { Expression } from '../expression/expression.ts';
import { compileJmesPathField } from '../expression/jmespath.ts';
import { type Duration, MINUTE, parseDuration } from '../runtime/duration.ts';
import { absentClock } from './absent-clocks.ts';
import { checkSpec } from './check.ts';
import { DEPLOYED_KINDS } from './evaluate/deploys.ts';
import { Globs } from './glob.ts';
import { type KeepLast, parseKeepLast } from './keep-last.ts';
import { type MetadataKey, parseMetadataKey } from './metadata-key.ts';
import { parseSchedule, parseTimeZone, type Schedule } from './schedule.ts';
import { Selector } from './selector.ts';
import { parseSince, type Since } from './since.ts';
import { guardsVolume } from './storage-finalizers.ts';
import { namesKind, type Teardown } from './teardown.ts';

/** A policy that has been checked and parsed, with its defaults. Nothing that holds one needs to doubt it. */
export interface Policy {
  /** `NAMESPACE/NAME` for a NamespacedCleanupPolicy. */
  readonly name: string;
  /** The namespace of such a policy. */
  readonly tenant: string | undefined;
  readonly spec: Spec;
  /** Those of its file, if it came from one. */
  readonly annotations?: unknown;
  /** What is valid, but does not do what it seems to. */
  readonly warnings: readonly Fault[];

  readonly namespaces: Globs | undefined;
  /** Present if it names each of its namespaces, so that Roles in those will do. */
  readonly exactNamespaces: readonly string[] | undefined;
  readonly namespaceSelector: Selector | undefined;
  readonly selector: Selector | undefined;
  readonly names: Globs | undefined;
  readonly expressions: readonly { readonly field: 'where' | 'jmespath'; readonly expression: Expression }[];

  readonly ttl: Duration | undefined;
  readonly maxTtl: Duration | undefined;
  readonly trusted: ReadonlySet<Tool>;
  readonly since: Since;
  readonly keepLast: KeepLast | undefined;
  readonly schedule: Schedule | undefined;
  readonly window: Duration | undefined;
  readonly warnBefore: Duration | undefined;
  /** Absent too if the policy deletes nothing. */
  readonly notice: { readonly length: Duration; readonly key: string } | undefined;
  /** The annotation in which it keeps since when an object is unused. Absent if it needs none. */
  readonly unusedKey: string | undefined;
  readonly owner: MetadataKey | undefined;

  readonly propagation: Propagation;
  readonly teardown: Teardown | undefined;
  readonly stuckAfter: Duration;
  /** Each finalizer that may be removed, with its wait. */
  readonly removals: ReadonlyMap<string, Duration>;

  readonly targetsNamespaces: boolean;
  /** It deletes Helm releases, as targets or in a teardown. */
  readonly deletesReleases: boolean;
  /** It saves or empties Namespaces, or asks whether they are empty. That takes every kind, whatever `cascadeKinds` says. */
  readonly needsAllContents: boolean;
  readonly deletes: boolean;
  /** Its archive keeps the data of the claims that go. */
  readonly holdsVolumes: boolean;
  /** It can neither delete nor remove finalizers. */
  readonly reportOnly: boolean;
  /** Evaluating takes more of an object than its metadata. */
  readonly readsBody: boolean;
}

export type Compiled = { readonly policy: Policy } | { readonly faults: readonly Fault[] };

/** `suspend` implies it. */
export function isDryRun({ dryRun = false, suspend = false }: Spec): boolean {
  return dryRun || suspend;
}

export function compileStored({ metadata, spec }: StoredPolicy): Compiled {
  return compilePolicy(policyKey(metadata), spec);
}

/** Against the schema alone. `name` says which kind it is. */
export function checkPolicySpec(name: string, unchecked: unknown): { spec: Spec } | { faults: readonly Fault[] } {
  if (parsePolicyKey(name).namespace === undefined) return checkSpec(Spec, unchecked);
  const checked = checkSpec(NamespacedSpec, unchecked);
  const message = 'is only for a CleanupPolicy; a NamespacedCleanupPolicy stays within its own namespace';
  const explained = (fault: Fault) =>
    CLUSTER_FIELDS.some((field) => fault.field === `spec.${field}`) ? { ...fault, message } : fault;
  return 'faults' in checked ? { faults: checked.faults.map(explained) } : checked;
}

export function compilePolicy(name: string, unchecked: unknown): Compiled {
  const checked = checkPolicySpec(name, unchecked);
  const faults = 'faults' in checked ? [...checked.faults] : [];

  /** Parses a field that a schema cannot fully check. It runs on a faulty spec too, so that all faults show at once. */
  function parsed<Value>(field: keyof Spec, parse: (text: string) => Value): Value | undefined {
    const text = textAt(unchecked, field);
    if (text === undefined || faults.some((fault) => fault.field === `spec.${field}`)) return undefined;
    try {
      return parse(text);
    } catch (error) {
      // Whatever a parser throws, a stack overflow included, is this policy's fault alone.
      faults.push({
        field: `spec.${field}`,
        message: error instanceof RangeError ? 'it nests too deeply' : messageOf(error),
      });
      return undefined;
    }
  }

  const timeZone = parsed('timeZone', parseTimeZone);
  const schedule = parsed('schedule', (text) => parseSchedule(text, timeZone, at(unchecked, 'window') !== undefined));
  const maxTtl = parsed('maxTtl', (text) => parseMaxTtl(text, textAt(unchecked, 'ttl')));
  const expressions = [
    parsed('where', (text) => ({ field: 'where' as const, expression: compileCel(text) })),
    parsed('jmespath', (text) => ({ field: 'jmespath' as const, expression: compileJmesPathField(text) })),
  ].filter((entry) => entry !== undefined);
  if ('spec' in checked) faults.push(...volumeGuardsIn(checked.spec), ...undeployedTargetsIn(checked.spec));
  if ('faults' in checked || faults.length > 0) return { faults };

  const { spec } = checked;
  const since = parseSince(spec.since ?? 'creation');
  const rules = spec.finalizers?.remove ?? [];
  const removals = new Map(rules.map((rule) => [rule.name, duration(rule.after) ?? Infinity]));
  const trusted = new Set(spec.trustMarks);
  const deletes = spec.ttl !== undefined || trusted.size > 0;
  const address = parsePolicyKey(name);
  const namespaces = address.namespace === undefined ? spec.namespaces : [address.namespace];
  const targetsNamespaces = namesKind(spec, NAMESPACE);
  const needsAllContents = targetsNamespaces && !!(spec.archive ?? spec.teardown ?? spec.keepInUse);
  const policy: Policy = {
    name,
    tenant: address.namespace,
    spec,
    warnings: [...warningsOn(spec, deletes, needsAllContents)],
    namespaces: namespaces && new Globs(namespaces),
    exactNamespaces: namespaces?.every((one) => !/[*?!]/.test(one)) ? [...new Set(namespaces)] : undefined,
    namespaceSelector: spec.namespaceSelector && new Selector(spec.namespaceSelector),
    selector: spec.selector && new Selector(spec.selector),
    names: spec.names && new Globs(spec.names),
    expressions,
    ttl: duration(spec.ttl),
    maxTtl,
    trusted,
    since,
    keepLast: spec.keepLast && parseKeepLast(spec.keepLast),
    schedule,
    window: duration(spec.window),
    warnBefore: duration(spec.warnBefore),
    notice: deletes && spec.notice ? { length: duration(spec.notice) ?? Infinity, key: noticeKey(address) } : undefined,
    unusedKey: spec.keepInUse && duration(spec.ttl) ? unusedKey(address.name) : undefined,
    owner: spec.owner === undefined ? undefined : parseMetadataKey(spec.owner),
    propagation: spec.propagationPolicy ?? 'Background',
    teardown: spec.teardown && { steps: spec.teardown.steps, timeout: duration(spec.teardown.timeout) ?? Infinity },
    stuckAfter: duration(spec.finalizers?.stuckAfter) ?? 5 * MINUTE,
    removals,
    targetsNamespaces,
    deletesReleases: deletes && namesReleases(spec),
    needsAllContents,
    deletes,
    holdsVolumes: deletes && spec.archive !== undefined && spec.archive.volumes !== 'Delete',
    reportOnly: !deletes && rules.length === 0,
    readsBody: !['creation', 'annotation'].includes(since.from) || expressions.some((e) => e.expression.readsBody),
  };
  return { policy };
}

function* warningsOn(spec: Spec, deletes: boolean, needsAllContents: boolean): Generator<Fault> {
  if (deletes && needsAllContents && spec.cascadeKinds?.every(({ kind }) => kind !== '*')) {
    const message = 'does nothing, since archive, teardown and keepInUse need every kind inside a Namespace';
    yield { field: 'spec.cascadeKinds', message };
  }
  for (const field of deletes ? [] : (['notice', 'archive', 'cascadeKinds', 'reclaimVolumes'] as const)) {
    if (spec[field]) {
      yield { field: `spec.${field}`, message: 'does nothing, since the policy has no ttl or trustMarks' };
    }
  }
  if (spec.helm && !namesReleases(spec)) {
    yield { field: 'spec.helm', message: `does nothing, since no target or teardown step is a ${RELEASE.kind}` };
  }
  for (const kind of BUILT_IN_KINDS.filter((one) => namesKind(spec, one))) {
    const absent = absentClock(parseSince(spec.since ?? 'creation'), kind);
    if (absent) {
      yield {
        field: 'spec.since',
        message: `${kind.kind} has no ${absent}, so its clock never starts and none is deleted`,
      };
    }
  }
}

function namesReleases(spec: Spec): boolean {
  return [spec, ...(spec.teardown?.steps ?? [])].some((naming) => namesKind(naming, RELEASE));
}

function* undeployedTargetsIn({ since, targets }: Spec): Generator<Fault> {
  for (const [index, target] of since === 'lastDeploy' ? targets.entries() : []) {
    if (DEPLOYED_KINDS.some((kind) => namesKind({ targets: [target] }, kind))) continue;
    const kinds = DEPLOYED_KINDS.map(({ kind }) => kind).join(', ');
    yield { field: `spec.targets[${index}]`, message: `since: lastDeploy works only for ${kinds}` };
  }
}

function* volumeGuardsIn(spec: Spec): Generator<Fault> {
  for (const [index, { name }] of spec.finalizers?.remove?.entries() ?? []) {
    const message = `${name} guards a volume, so it is never removed; take it out`;
    if (guardsVolume(name)) yield { field: `spec.finalizers.remove[${index}]`, message };
  }
}

/** CEL's durations have no days or weeks, so the schema cannot compare the two. */
function parseMaxTtl(text: string, ttl: string | undefined): Duration {
  const maxTtl = duration(text) ?? Infinity;
  if (maxTtl < (duration(ttl) ?? 0)) throw new InvalidValue(`${text} is shorter than the ttl of ${ttl ?? ''}`);
  return maxTtl;
}

function duration(text: string | undefined): Duration | undefined {
  return text === undefined ? undefined : parseDuration(text);
}
