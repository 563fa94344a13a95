import { basename } from 'node:path';
import type { Command } from 'commander';
import { at, textAt } from '../../api/json.ts';
import { BUILT_IN_KINDS } from '../../api/kind.ts';
import { convertKyverno, kindsNamedBy } from '../../convert/kyverno/convert.ts';
import { names } from '../../convert/kyverno/kinds.ts';
import { parseFilters } from '../../convert/kyverno/resource-filters.ts';
import type { Kyverno } from '../../convert/kyverno/setup.ts';
import { isException, sourceOf } from '../../convert/kyverno/source.ts';
import type { ClusterChoice } from '../../kube/config.ts';
import { matching } from '../arguments.ts';
import { Failure, Findings } from '../failure.ts';
import { manifestsAt, type Located } from '../manifest-files.ts';
import { namespaceName, protectedBy, withProtectionOptions, type ProtectionOptions } from '../namespace-options.ts';
import { fileOption } from '../policy-files.ts';
import { displayName } from '../yaml-file.ts';
import { discoverKinds } from './discover.ts';
import { printConversion } from './output.ts';

interface Options extends ClusterChoice, ProtectionOptions {
  readonly filename: readonly string[];
  readonly namespace?: string;
  readonly tenants?: boolean;
  readonly resourceFilters?: string;
}

const SIGN = /kind\W+(\w*(Cleanup|Deleting)Policy|PolicyException)|resourceFilters|^kustomization\./i;

export function addKyverno(parent: Command): void {
  const command = withProtectionOptions(
    parent
      .command('kyverno')
      .description("print policies that delete what Kyverno's cleanup and deleting policies would, its roles aside")
      .addOption(fileOption().makeOptionMandatory())
      .option('-n, --namespace <name>', 'the namespace of the namespaced policies that state none', namespaceName)
      .option('--tenants', 'make each namespaced policy a NamespacedCleanupPolicy, which needs run --tenants')
      .option(
        '--resource-filters <filters>',
        "what Kyverno passes over; '' for nothing (default: from its ConfigMap in -f, else the usual namespaces)",
        matching(/^(\s*\[[^[\]]+\])*\s*$/, 'filters such as [*/*,kube-system,*] [Node,*,*]'),
      ),
  ).action(() => convert(command.optsWithGlobals<Options>()));
}

async function convert(options: Options): Promise<void> {
  const kyverno = await readKyverno(options);
  const areBuiltIn = kindsNamedBy(kyverno).every((name) => BUILT_IN_KINDS.some((kind) => names(name, kind)));
  const kinds = areBuiltIn ? BUILT_IN_KINDS : await discoverKinds(options);
  const { namespace, tenants } = options;
  printConversion(convertKyverno(kyverno, { kinds, namespace, tenants, protectedNamespaces: protectedBy(options) }));
}

/** Kustomize knows one by the name of its file, so it may state no kind. */
function isKustomization({ manifest, path }: Located): boolean {
  return /^kustomization\.ya?ml$/.test(basename(path)) || at(manifest, 'kind') === 'Kustomization';
}

async function readKyverno({ filename, resourceFilters }: Options): Promise<Kyverno> {
  const manifests: unknown[] = [];
  const faults: string[] = [];
  for await (const found of manifestsAt(filename, SIGN)) {
    if ('fault' in found) faults.push(found.fault);
    else if (isKustomization(found)) {
      faults.push(`${found.place}: a Kustomization can change the policies; pipe kubectl kustomize into -f -`);
    } else manifests.push(found.manifest);
  }
  if (faults.length > 0) {
    throw new Findings([...faults, 'no policy is printed, since it might delete what Kyverno spares']);
  }
  const sources = manifests.flatMap((manifest) => sourceOf(manifest) ?? []);
  if (sources.length === 0) {
    throw new Failure(`${filename.map(displayName).join(', ')}: no cleanup or deleting policy of Kyverno found`);
  }
  const configured = manifests.flatMap((manifest) =>
    at(manifest, 'kind') === 'ConfigMap' ? (textAt(manifest, 'data', 'resourceFilters') ?? []) : [],
  );
  const filters = resourceFilters ?? (configured.length > 0 ? configured.join(' ') : undefined);
  return {
    sources,
    exceptions: manifests.filter(isException),
    filters: filters === undefined ? undefined : parseFilters(filters),
  };
}
