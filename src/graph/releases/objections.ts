import { is, objectName, resourceName } from '../../api/kind.ts';
import type { KeptReason } from '../../api/status.ts';
import type { Kept } from '../../decide/protections.ts';
import type { Policy } from '../../policy/policy.ts';
import type { Sight } from '../cascade/cascade.ts';
import type { Node } from '../cascade/node.ts';

/** Why a release that is a target cannot go whole. In a teardown its Namespace goes anyway, so nothing here keeps that. */
export function* objectionsToRelease(root: Node, policy: Policy, sight: Sight): Generator<Kept> {
  const { release } = root.links ?? {};
  if (!release) return;
  const kept = (reason: KeptReason, detail: string): Kept => ({ state: 'kept', reason, detail });
  if (release.hasDeleteHooks && !policy.spec.helm?.skipHooks) {
    yield kept(
      'DeleteHooks',
      'its chart has delete hooks, and kubesweep runs none. Use helm uninstall, or set helm.skipHooks',
    );
  }
  for (const some of release.manifest) {
    const kind = sight.kindOf(some);
    if (!kind) continue;
    const [name = ''] = some.names;
    const member = objectName(kind, { namespace: kind.namespaced ? some.namespace : undefined, name });
    if (is(kind, 'Namespace')) {
      yield kept(
        'WouldOrphan',
        `${member} is part of it, and may hold more than this release. That takes a policy on Namespaces`,
      );
    } else if ((!kind.namespaced || some.namespace !== root.namespace) && !sight.takesOutside(kind)) {
      const advice = policy.tenant === undefined ? 'List its kind in helm.outsideKinds' : 'That takes a CleanupPolicy';
      yield kept('WouldOrphan', `${member} lies outside its namespace, and would stay behind. ${advice}`);
    } else if (![...sight.sources].some((source) => is(source.kind, kind.kind, kind.group))) {
      yield kept('Unreadable', `${member} is part of it, and ${resourceName(kind)} are not searched. See cascadeKinds`);
    }
  }
}
