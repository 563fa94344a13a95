import { policyKey } from '../api/cleanup-policy.ts';
import { FreezeSpec } from '../api/freeze.ts';
import { at, isRecord, listAt, textAt } from '../api/json.ts';
import { BUILT_IN_KINDS, CLEANUP_FREEZE, CLEANUP_POLICY, groupOf, NAMESPACED_POLICY, type Kind } from '../api/kind.ts';
import { Spec, type Target } from '../api/schema.ts';
import type { Fault } from '../api/fault.ts';
import { compileFreeze } from './freeze.ts';
import { compilePolicy, type Compiled, type Policy } from './policy.ts';
import { reachFaults } from './reach.ts';
import { likeliest, likeliestKind } from './suggest.ts';
import { clusterScopedFault, stepTargets } from './teardown.ts';

const NAME = /^(?=.{1,253}$)[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$/;
export const NAMESPACE_NAME = /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/;
const TOP_LEVEL = ['apiVersion', 'kind', 'metadata', 'spec', 'status'];

/** Whether a manifest is meant as a policy, even a misspelt one. Kyverno has a CleanupPolicy of its own. */
export function isMeantAsPolicy(document: unknown): boolean {
  const [group = ''] = textAt(document, 'apiVersion')?.split('/') ?? [];
  if (group === CLEANUP_POLICY.group) return true;
  const isNearlyOurs = !group.includes('.') || likeliest(group, [CLEANUP_POLICY.group]) !== undefined;
  return /^(namespaced)?cleanuppolicy$/i.test(textAt(document, 'kind') ?? '') && isNearlyOurs;
}

export function isNamespaced(document: unknown): boolean {
  return /^namespace/i.test(textAt(document, 'kind') ?? '');
}

export function isMeantAsFreeze(document: unknown): boolean {
  const [group = ''] = textAt(document, 'apiVersion')?.split('/') ?? [];
  const isOurs = !group.includes('.') || likeliest(group, [CLEANUP_FREEZE.group]) !== undefined;
  return isOurs && textAt(document, 'kind')?.toLowerCase() === CLEANUP_FREEZE.kind.toLowerCase();
}

export function freezeFaults(document: unknown): Fault[] {
  const compiled = compileFreeze('', at(document, 'spec'));
  return [...envelopeFaults(document, CLEANUP_FREEZE, FreezeSpec), ...('faults' in compiled ? compiled.faults : [])];
}

/** Finds all that can be found without a cluster: what the API server would refuse, and what the operator would. `namespace` is a team's. */
export function compileDocument(document: unknown, namespace?: string): Compiled {
  const spec = at(document, 'spec');
  // A name with a slash is a fault, and must not pass for the other kind.
  const name = textAt(document, 'metadata', 'name')?.replaceAll('/', '?') ?? '';
  const compiled = compilePolicy(policyKey({ namespace, name }), spec);
  const faults = [
    ...envelopeFaults(document, isNamespaced(document) ? NAMESPACED_POLICY : CLEANUP_POLICY, Spec),
    ...('faults' in compiled ? compiled.faults : targetFaults(compiled.policy)),
  ];
  if (faults.length > 0 && at(spec, 'namespaces') === undefined && !envelopeWarnings(document).next().done) {
    faults.push({ field: 'kind', message: `to clean up its own namespace, a team writes a ${NAMESPACED_POLICY.kind}` });
  }
  if ('faults' in compiled || faults.length > 0) return { faults };
  const warnings = [...envelopeWarnings(document), ...compiled.policy.warnings];
  return { policy: { ...compiled.policy, annotations: at(document, 'metadata', 'annotations'), warnings } };
}

function* envelopeWarnings(document: unknown): Generator<Fault> {
  if (!at(document, 'metadata', 'namespace') || isNamespaced(document)) return;
  const message = 'limits nothing, since a CleanupPolicy is cluster-scoped; spec.namespaces says where it acts';
  yield { field: 'metadata.namespace', message };
}

function* envelopeFaults(document: unknown, kind: Kind, spec: typeof Spec | typeof FreezeSpec): Generator<Fault> {
  for (const field of ['apiVersion', 'kind'] as const) {
    if (at(document, field) !== kind[field]) yield { field, message: `must be ${kind[field]}` };
  }
  if (!NAME.test(textAt(document, 'metadata', 'name') ?? '')) {
    yield { field: 'metadata.name', message: 'must be a name in lower-case letters, digits, - and .' };
  }
  const namespace = kind.namespaced ? (at(document, 'metadata', 'namespace') ?? '') : '';
  if (typeof namespace !== 'string' || (namespace !== '' && !NAMESPACE_NAME.test(namespace))) {
    yield { field: 'metadata.namespace', message: 'must be the name of one namespace, in quotes if it is a number' };
  }
  for (const map of ['labels', 'annotations']) {
    for (const [key, value] of entriesOf(at(document, 'metadata', map))) {
      if (typeof value !== 'string' && value !== null) {
        yield { field: `metadata.${map}.${key}`, message: 'must be in quotes' };
      }
    }
  }
  for (const [field] of entriesOf(document)) {
    if (TOP_LEVEL.includes(field)) continue;
    const guess = likeliest(field, TOP_LEVEL);
    const advice = Object.hasOwn(spec.properties, field)
      ? '; indent it under spec'
      : guess && `; did you mean ${guess}?`;
    yield { field, message: `unknown field${advice ?? ''}` };
  }
}

function entriesOf(value: unknown): [string, unknown][] {
  return isRecord(value) ? Object.entries(value) : [];
}

/** Only a cluster knows its custom kinds, but Kubernetes' own are the same everywhere. */
function targetFaults(policy: Policy): Fault[] {
  const faults: Fault[] = [];
  const check = (field: string, target: Target) => {
    const meant = builtInMeantBy(target);
    if (meant && !isSpeltAs(meant, target)) {
      const advice = likeliestKind(target.kind.replace(/\..*/, ''), [meant.kind, meant.plural])
        ? `did you mean {apiVersion: ${meant.apiVersion}, kind: ${meant.kind}}?`
        : 'find its name with: kubectl api-resources';
      faults.push({ field, message: `no such kind; ${advice}` });
    }
    return meant;
  };
  const kinds = policy.spec.targets.flatMap((target, index) =>
    target.kind === '*'
      ? { group: '', kind: 'every kind', namespaced: true }
      : (check(`spec.targets[${index}]`, target) ?? []),
  );
  for (const { field, target } of stepTargets(policy)) {
    if (check(field, target)?.namespaced === false) faults.push(clusterScopedFault(field, target));
  }
  for (const field of ['ignoreUsesBy', 'cascadeKinds'] as const) {
    for (const [index, target] of policy.spec[field]?.entries() ?? []) {
      if (target.kind !== '*') check(`spec.${field}[${index}]`, target);
    }
  }
  return [...faults, ...reachFaults(policy, kinds)];
}

function isSpeltAs({ apiVersion, group, kind }: Kind, target: Target): boolean {
  const versions = [apiVersion, `${group}/*`, ...(group === 'autoscaling' ? ['autoscaling/v1'] : [])];
  return versions.includes(target.apiVersion) && kind.toLowerCase() === target.kind.toLowerCase();
}

function builtInMeantBy({ apiVersion, kind }: Target) {
  const group = groupOf(apiVersion);
  if (group !== 'core' && !BUILT_IN_KINDS.some((known) => known.group === group)) return undefined;
  const name = likeliest(
    kind.replace(/\..*/, ''),
    BUILT_IN_KINDS.flatMap((known) => [known.kind, known.plural]),
  );
  return BUILT_IN_KINDS.find((known) => known.kind === name || known.plural === name);
}

/** The manifests in a document: itself, or the items of a List. */
export function manifestsIn(document: unknown): { path: string; manifest: unknown }[] {
  const isList = textAt(document, 'kind')?.endsWith('List') && at(document, 'items') !== undefined;
  if (!isList && !Array.isArray(document)) return [{ path: '', manifest: document }];
  const [prefix, items] = isList ? ['items', listAt(document, 'items')] : ['', listAt(document)];
  return items.flatMap((item, index) =>
    manifestsIn(item).map(({ path, manifest }) => ({ path: `${prefix}[${index}].${path}`, manifest })),
  );
}
