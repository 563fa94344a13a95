import { Option } from 'commander';
import { policyKey } from '../api/cleanup-policy.ts';
import { at, textAt } from '../api/json.ts';
import { freezeFrom } from '../decide/freezes.ts';
import { findCluster, type ClusterChoice } from '../kube/config.ts';
import { compileDocument, freezeFaults, isMeantAsFreeze, isMeantAsPolicy, isNamespaced } from '../policy/document.ts';
import { describeFault, type Fault } from '../api/fault.ts';
import type { Freeze } from '../policy/freeze.ts';
import type { Policy } from '../policy/policy.ts';
import { repeated } from './arguments.ts';
import { Findings } from './failure.ts';
import { manifestsAt } from './manifest-files.ts';
import { displayName } from './yaml-file.ts';

export function fileOption(): Option {
  return new Option('-f, --filename <path>', 'a file, a folder, or - for standard input; may be repeated').argParser(
    repeated,
  );
}

export interface PolicyFiles {
  readonly policies: readonly Policy[];
  /** A preview goes by those in the cluster alone. One sweep heeds these too. */
  readonly freezes: readonly Freeze[];
  /** One line each, starting with the file. */
  readonly faults: readonly string[];
}

/** Where a team's policy is, if its file does not say. As with kubectl, `stated` must agree with a file that does. */
export interface Home {
  readonly stated?: string | undefined;
  readonly ofContext: () => string | undefined;
}

/** Reads to the end, so that one run shows every fault. */
export async function readPolicyFiles(paths: readonly string[], home: Home): Promise<PolicyFiles> {
  const policies: Policy[] = [];
  const freezes: Freeze[] = [];
  const faults: string[] = [];
  const places = new Map<string, string>();

  function namespaceOf(manifest: unknown): string {
    const own = textAt(manifest, 'metadata', 'namespace') ?? '';
    return own === '' ? (home.stated ?? home.ofContext() ?? 'default') : own;
  }

  for await (const found of manifestsAt(paths, /kubesweep\.io\/v|kind\W+(Namespaced)?Cleanup(Policy|Freeze)/i)) {
    if ('fault' in found) {
      faults.push(found.fault);
      continue;
    }
    const { manifest, name, place, within } = found;
    const located = (fault: Fault) => `${place}: ${within}${describeFault(fault)}`;
    if (isMeantAsFreeze(manifest)) {
      const stored = { metadata: { name }, spec: at(manifest, 'spec') };
      freezes.push(freezeFrom(stored));
      faults.push(...freezeFaults(manifest).map(located));
      continue;
    }
    if (!isMeantAsPolicy(manifest)) continue;
    const namespace = isNamespaced(manifest) ? namespaceOf(manifest) : undefined;
    const compiled = compileDocument(manifest, namespace);
    const key = policyKey({ namespace, name });
    const earlier = name ? places.get(key) : undefined;
    places.set(key, earlier ?? place);
    if (namespace !== undefined && namespace !== (home.stated ?? namespace)) {
      faults.push(`${place}: ${within}metadata.namespace: is ${namespace}, but -n gives another`);
    }
    if (earlier) faults.push(`${place}: ${within}metadata.name: is also used in ${earlier}; rename one`);
    if ('policy' in compiled) policies.push(compiled.policy);
    else faults.push(...compiled.faults.map(located));
  }
  if (paths.length > 0 && policies.length + freezes.length + faults.length === 0) faults.push(noPolicyIn(paths));
  return { policies, freezes, faults };
}

function noPolicyIn(paths: readonly string[]): string {
  return `${paths.map(displayName).join(', ')}: no CleanupPolicy of kubesweep.io/v1 found`;
}

type Choice = ClusterChoice & { readonly namespace?: string | undefined };

export async function readValidFiles(paths: readonly string[], choice: Choice): Promise<PolicyFiles> {
  const files = await readPolicyFiles(paths, {
    stated: choice.namespace,
    ofContext: () => findCluster(choice).namespace,
  });
  if (files.faults.length > 0) throw new Findings(files.faults);
  if (paths.length > 0 && files.policies.length === 0) throw new Findings([noPolicyIn(paths)]);
  return files;
}

export async function readValidPolicies(paths: readonly string[], choice: Choice): Promise<readonly Policy[]> {
  return (await readValidFiles(paths, choice)).policies;
}
