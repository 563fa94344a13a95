import { CLEANUP_POLICY, is, resourceName, type Kind } from '../../api/kind.ts';
import { REFUSED_FINALIZERS } from '../../api/schema.ts';
import { rootsOf, type Root } from '../../graph/blockers/explanation.ts';
import { graceEndAt } from '../../graph/blockers/grace.ts';
import { blockersIn } from '../../cache/finalizer-patches.ts';
import type { ObjectSummary } from '../../policy/evaluate/summary.ts';
import { guardsVolume } from '../../policy/storage-finalizers.ts';
import { formatObjectArgument } from '../object-argument.ts';
import { shellWord } from '../terminal.ts';
import type { Answer } from './answer.ts';

/** The last resort: lines for a policy, and what they can cost. */
export interface RemovalAdvice {
  /** The matching policy to add them to. Without one, the lines are a whole policy. */
  readonly policy: string | undefined;
  readonly lines: readonly string[];
  /** What else it takes, and what to undo afterwards. */
  readonly afterwards: readonly string[];
  /** For a person with one stuck object: each removes one finalizer, with no policy. */
  readonly commands: readonly string[];
  readonly risk: string;
}

const MAX_COMMANDS = 5;

export function removalAdvice({ kind, summary, explanation, reports }: Answer): RemovalAdvice | undefined {
  const matching = reports.filter((report) => report.matched);
  const planned = new Set(matching.flatMap(({ finalizers }) => finalizers.map(({ finalizer }) => finalizer)));
  const late = explanation ? [...rootsOf(explanation)].filter((root) => graceEndAt(root) === undefined) : [];
  const roots = late.filter((root) => removable(root).some((name) => !planned.has(name)));
  const finalizers = [...new Set(roots.flatMap(removable))];
  if (finalizers.length === 0) return undefined;

  // A report has no reach, so adding `finalizers.remove` to it would make it invalid, or far too wide.
  const policy = matching.find(({ acts }) => acts)?.name;
  const blockers = roots.filter(({ through }) => through.length > 0).map((root) => resourceName(root.explanation.kind));
  const blockerFlags = [...new Set(blockers)].map((name) => ` --blocker ${name}`);
  return {
    policy,
    lines: [
      ...(policy ? ['spec:'] : policyFor(kind, summary)),
      '  finalizers:',
      '    remove:',
      ...finalizers.map((name) => `      - {name: ${JSON.stringify(name)}, after: 30m}`),
    ],
    afterwards: [
      `Grant the rights that it needs: kubesweep rbac -f POLICY_FILE${blockerFlags.join('')} | kubectl apply -f -`,
      ...(policy
        ? ['The rule holds for all that this policy matches, now and later.']
        : removalOf(oneOffName(summary))),
    ],
    // From the last, so that each leaves the positions of the others as they were.
    commands: roots.slice(0, MAX_COMMANDS).toReversed().flatMap(patchFor),
    risk:
      "The controller's clean-up never runs. Whatever it would have removed, such as cloud resources, DNS records or accounts, " +
      'stays behind and may go on costing money.',
  };
}

/** It fails if the object has been replaced, or if another finalizer has taken that place. */
function patchFor(root: Root): string[] {
  const { kind, summary } = root.explanation;
  return removable(root).map((finalizer) => {
    const path = `/metadata/finalizers/${summary.termination?.finalizers.indexOf(finalizer) ?? 0}`;
    const patch = [
      { op: 'test', path: '/metadata/uid', value: summary.uid },
      { op: 'test', path, value: finalizer },
      { op: 'remove', path },
    ];
    return `kubectl patch ${formatObjectArgument(kind, summary)} --type=json -p ${shellWord(JSON.stringify(patch))}`;
  });
}

function oneOffName({ name, uid }: ObjectSummary): string {
  const slug = name.toLowerCase().replace(/[^a-z0-9]+/g, '-');
  return `release-${slug.slice(0, 40)}-${uid.slice(0, 4) || '1'}`;
}

/** Names each role that `kubesweep rbac` can print for this policy. Any other is some other policy's. */
function removalOf(policy: string): string[] {
  const roles = ['policy', 'blockers', 'look-inside'].map((purpose) => `kubesweep:${purpose}:${policy}`);
  return [
    'Afterwards remove the policy, or it will also release the next object of this name:',
    `  kubectl delete ${resourceName(CLEANUP_POLICY)} ${policy}`,
    `  kubectl delete clusterrole --ignore-not-found ${roles.join(' ')}`,
  ];
}

/** The opening lines of a policy that matches this object and no other. */
function policyFor(kind: Kind, summary: ObjectSummary): string[] {
  const { name, namespace } = summary;
  const isNamespace = is(kind, 'Namespace');
  const place = isNamespace ? name : namespace;
  return [
    'apiVersion: kubesweep.io/v1',
    'kind: CleanupPolicy',
    'metadata:',
    `  name: ${oneOffName(summary)}`,
    'spec:',
    `  targets: [{apiVersion: ${kind.apiVersion}, kind: ${kind.kind}}]`,
    ...(place === undefined ? [] : [`  namespaces: ["${place}"]`]),
    // A name may hold characters that a glob does not take.
    ...(isNamespace ? [] : [`  names: ["${name.replace(/[^\w.:@+=-]/g, '?')}"]`]),
  ];
}

/** `finalizers.remove` reaches dependents and a namespace's contents, but not a volume's users or what is marked keep. */
function removable({ explanation, cause, through }: Root): string[] {
  const chain = [...through, explanation];
  const reached = through.every((above, index) => blockersIn(above).some((child) => child === chain[index + 1]));
  if (cause.is !== 'finalizer' || !reached || chain.some(({ summary }) => summary.traits.keepMark)) return [];
  return REFUSED_FINALIZERS.includes(cause.name) || guardsVolume(cause.name) ? [] : [cause.name];
}
