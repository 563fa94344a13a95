import { groupOf, is, isEvent, type Kind } from '../api/kind.ts';
import type { Spec, Target, TeardownStep } from '../api/schema.ts';
import type { Duration } from '../runtime/duration.ts';
import type { Fault } from '../api/fault.ts';
import { isRelease, RELEASE } from '../api/release.ts';

export interface Teardown {
  readonly steps: readonly TeardownStep[];
  readonly timeout: Duration;
}

/** A release goes as it would in a step of its Namespace. */
const OF_A_RELEASE: Teardown = {
  steps: [{ targets: [{ apiVersion: RELEASE.apiVersion, kind: RELEASE.kind }] }],
  timeout: Infinity,
};

/** What a policy deletes before an object of this kind. */
export function teardownOf({
  policy,
  kind,
}: {
  policy: { teardown: Teardown | undefined };
  kind: Kind;
}): Teardown | undefined {
  return isRelease(kind) ? OF_A_RELEASE : is(kind, 'Namespace') ? policy.teardown : undefined;
}

/** Whether a member of this kind may be deleted outside the namespace of its release. A Namespace holds what others made. */
export function takesOutside({ spec }: { readonly spec: Spec }, kind: Kind): boolean {
  return !is(kind, 'Namespace') && coversKind({ targets: spec.helm?.outsideKinds ?? [] }, kind);
}

/** Whether the targets of a step, or of a policy, spell out this kind. Every version of a kind holds the same objects. */
export function namesKind(
  { targets = [] }: { readonly targets?: readonly Target[] },
  { group, kind }: Pick<Kind, 'group' | 'kind'>,
): boolean {
  return targets.some(
    (target) => groupOf(target.apiVersion) === group && target.kind.toLowerCase() === kind.toLowerCase(),
  );
}

export function coversEveryKind({ targets }: TeardownStep): boolean {
  return targets?.some(({ kind }) => kind === '*') ?? true;
}

export function coversKind(step: TeardownStep, kind: Kind): boolean {
  return namesKind(step, kind) || (coversEveryKind(step) && !isEvent(kind));
}

/** Each kind that the steps spell out, with its field. */
export function stepTargets({
  teardown,
}: {
  readonly teardown: Teardown | undefined;
}): { field: string; target: Target }[] {
  return (teardown?.steps ?? []).flatMap(({ targets = [] }, step) =>
    targets.flatMap((target, index) =>
      target.kind === '*' ? [] : { field: `spec.teardown.steps[${step}].targets[${index}]`, target },
    ),
  );
}

export function clusterScopedFault(field: string, { kind }: Pick<Kind, 'kind'>): Fault {
  return { field, message: `${kind} is cluster-scoped, and a step takes only what is inside the Namespace` };
}

/** Kubernetes' own finalizers need nothing from the namespace, so no order helps them. */
export function isThirdParty(finalizer: string): boolean {
  return !/^(orphan|foregroundDeletion|([^/]+\.)?kubernetes\.io(\/.*)?)$/.test(finalizer);
}
