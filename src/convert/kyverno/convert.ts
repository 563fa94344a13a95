import { at } from '../../api/json.ts';
import { CLEANUP_POLICY, NAMESPACED_POLICY } from '../../api/kind.ts';
import type { Spec } from '../../api/schema.ts';
import { compileDocument, NAMESPACE_NAME } from '../../policy/document.ts';
import { describeFault } from '../../api/fault.ts';
import type { Conversion } from '../conversion.ts';
import { same } from './formula.ts';
import type { KindName } from './kinds.ts';
import { attempt, reasonOf, refuse, type Notes } from './obstacle.ts';
import { USUAL_NAMESPACES } from './resource-filters.ts';
import type { Choices, Kyverno } from './setup.ts';
import { readSource, type Source } from './source.ts';
import { specsOf } from './specs.ts';

const ALWAYS_DIFFERENT = [
  'Kyverno deletes only the kinds that its controller has rights to, and those are not read. A policy that never worked there for want of them works here; check the plan',
  'objects in a protected namespace go only if a policy names it, and that Namespace itself never does; kube-root-ca.crt, the default ServiceAccount and whatever carries kubesweep.io/keep stay',
  "a later time in an object's own mark, such as cleanup.kyverno.io/ttl, postpones it. No policy here deletes by that label: add one with trustMarks: [kyverno]",
  'an object is kept if an expression fails on it, or if a field has another type than the value that it is compared with',
];

const FILTERS_UNKNOWN =
  `Kyverno's resourceFilters are not in the input, so only the usual namespaces are spared: ${USUAL_NAMESPACES.join(', ')}. ` +
  'If it spares more, add its ConfigMap with -f';

/** The kinds that these policies name, as far as they can be read. */
export function kindsNamedBy({ sources, exceptions }: Kyverno): KindName[] {
  const unheard: Notes = { omit: () => undefined, differ: () => undefined };
  return sources.flatMap(
    (source) => attempt('', unheard, () => readSource(source, exceptions, unheard))?.selection.kinds ?? [],
  );
}

export function convertKyverno(kyverno: Kyverno, choices: Choices): Conversion {
  const conversion: Conversion = { policies: [], omissions: new Set(), differences: new Set() };
  const namespaceOf = ({ namespaced, manifest }: Source) =>
    namespaced ? at(manifest, 'metadata', 'namespace') || choices.namespace : undefined;
  const titleOf = (source: Source) => {
    const namespace = namespaceOf(source);
    return `${source.kind} ${typeof namespace === 'string' ? `${namespace}/` : ''}${source.name}`;
  };
  const versions = new Map<string, Source[]>();
  for (const source of kyverno.sources) {
    versions.set(titleOf(source), [...(versions.get(titleOf(source)) ?? []), source]);
  }

  const taken = new Set<string>();
  for (const [title, [source, ...namesakes]] of versions) {
    if (!source) continue;
    const differences: string[] = [];
    const notes: Notes = {
      omit: (what, reason) => conversion.omissions.add(`${title}: ${what} is left out: ${reason}`),
      differ: (difference) => differences.push(`${title}: ${difference}`),
    };
    try {
      if (namesakes.some(({ manifest }) => !same(at(manifest, 'spec'), at(source.manifest, 'spec')))) {
        refuse('the input has several that differ; give the one that is in force');
      }
      const namespace = source.namespaced ? checkNamespace(namespaceOf(source), choices) : undefined;
      const specs = specsOf(readSource(source, kyverno.exceptions, notes), namespace, kyverno, choices, notes);
      conversion.policies.push(...manifestsOf(source.name, namespace, specs, choices, taken, notes));
      for (const difference of differences) conversion.differences.add(difference);
    } catch (error) {
      conversion.omissions.add(`${title} is left out: ${reasonOf(error)}`);
    }
  }
  const general = [...(kyverno.filters ? [] : [FILTERS_UNKNOWN]), ...ALWAYS_DIFFERENT];
  for (const difference of conversion.policies.length > 0 ? general : []) conversion.differences.add(difference);
  return conversion;
}

function checkNamespace(namespace: unknown, { namespace: stated, tenants, protectedNamespaces }: Choices): string {
  if (namespace === undefined) refuse('it states no namespace; give one with -n');
  if (typeof namespace !== 'string' || !NAMESPACE_NAME.test(namespace)) {
    refuse('metadata.namespace: must be the name of one namespace');
  }
  if (namespace !== (stated ?? namespace)) refuse('-n gives another namespace');
  if (tenants && protectedNamespaces.matches(namespace)) {
    refuse('no NamespacedCleanupPolicy runs in a protected namespace; convert it without --tenants');
  }
  return namespace;
}

function manifestsOf(
  name: string,
  namespace: string | undefined,
  specs: readonly Spec[],
  { tenants }: Choices,
  taken: Set<string>,
  notes: Notes,
): object[] {
  const tenant = tenants ? namespace : undefined;
  // A namespace has no dot in its name, so those of two namespaces cannot meet.
  const stem = namespace === undefined || tenant ? name : `${namespace}.${name}`;
  const { apiVersion, kind } = tenant ? NAMESPACED_POLICY : CLEANUP_POLICY;
  const manifests = specs.map(({ namespaces, ...local }, index) => {
    const wanted = specs.length > 1 ? `${stem}-${index + 1}` : stem;
    let free = wanted;
    for (let count = 2; taken.has(`${tenant ?? ''}/${free}`); count++) free = `${wanted}-${count}`;
    taken.add(`${tenant ?? ''}/${free}`);
    const { targets, ...rest } = local;
    const spec = { targets, ...(!tenant && namespaces && { namespaces }), ...rest };
    const manifest = { apiVersion, kind, metadata: { name: free, ...(tenant && { namespace: tenant }) }, spec };
    const compiled = compileDocument(manifest, tenant);
    const faults = 'faults' in compiled ? compiled.faults : compiled.policy.warnings;
    return faults.length > 0 ? refuse(`as a ${kind}, ${faults.map(describeFault).join('; ')}`) : manifest;
  });
  const names = manifests.map(({ metadata }) => metadata.name).join(', ');
  if (names !== name) notes.differ(`it becomes ${names}`);
  return manifests;
}
