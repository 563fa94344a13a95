import { isBuiltIn, type Kind } from '../api/kind.ts';
import type { Since } from './since.ts';

const NO_SPEC =
  `ClusterRole ClusterRoleBinding ConfigMap ControllerRevision CSIStorageCapacity Endpoints EndpointSlice Event
  MutatingWebhookConfiguration PodTemplate PriorityClass Role RoleBinding Secret ServiceAccount StorageClass
  ValidatingWebhookConfiguration`.split(/\s+/);

const NO_STATUS = [...NO_SPEC, 'CSIDriver', 'CSINode', 'IngressClass', 'Lease', 'LimitRange', 'NetworkPolicy'];

/** The fields that some of Kubernetes' own kinds never have. A test holds this to the API server's OpenAPI schema. */
const ABSENT = [
  { field: 'spec', kinds: NO_SPEC },
  { field: 'status', kinds: NO_STATUS },
  {
    field: 'status.conditions',
    kinds: ['CronJob', 'Ingress', 'PersistentVolume', 'ResourceQuota', 'VolumeAttachment'],
  },
];

/** What this clock starts from, if no object of the kind can have that. Only Kubernetes' own kinds are known. */
export function absentClock(since: Since, kind: Kind): string | undefined {
  if (!isBuiltIn(kind)) return undefined;
  if (since.from === 'completion') return ['Job', 'Pod'].includes(kind.kind) ? undefined : 'time of completion';
  const path = since.from === 'field' ? since.path : since.from === 'condition' ? ['status', 'conditions'] : [];
  return ABSENT.find(({ field, kinds }) => kinds.includes(kind.kind) && `${path.join('.')}.`.startsWith(`${field}.`))
    ?.field;
}
