import { at, isRecord } from '../../api/json.ts';
import { is, type Kind } from '../../api/kind.ts';
import type { KubeObject } from '../../api/object.ts';
import { KEEP, keepMarkOf } from '../../policy/evaluate/marks.ts';
import type { Client } from '../../kube/client.ts';
import type { ApiObject } from '../../kube/resource.ts';
import { amend } from '../../kube/write/records.ts';
import { placeOfKeepMark } from './keep-mark.ts';
import type { Caveat, Manifest } from './manifest.ts';
import { dropAddresses } from './services.ts';
import { RESTORE_MANAGER } from '../../api/managed-fields.ts';

/** What a team adds to the ServiceAccount `default`, which Kubernetes makes a moment after its namespace. */
const ACCOUNT_FIELDS = ['imagePullSecrets', 'automountServiceAccountToken', 'secrets'];

/** Whether the object that has the name already says all that the copy does, its metadata and status aside. */
export function compare(manifest: Manifest, live: ApiObject, kind: Kind): Caveat[] {
  if (at(live, 'metadata', 'deletionTimestamp')) {
    return [{ text: 'it is terminating, so run this again once it has gone', isLoss: true }];
  }
  if (is(kind, 'Service')) dropAddresses(manifest);
  const isSame = isWithin({ ...manifest, metadata: undefined, status: undefined }, live);
  return isSame ? [] : [{ text: 'it differs from its copy, and is not overwritten', isLoss: true }];
}

function isWithin(part: unknown, whole: unknown): boolean {
  if (Array.isArray(part)) {
    return (
      Array.isArray(whole) && part.length === whole.length && part.every((one, index) => isWithin(one, whole[index]))
    );
  }
  if (isRecord(part)) return Object.entries(part).every(([key, value]) => isWithin(value, at(whole, key)));
  return part === undefined || part === null || part === whole;
}

/** Marks the very object that was saved, if it is still there. That stops a teardown, or a DELETE that is being retried. */
export async function spare(client: Client, live: KubeObject, kind: Kind, savedUid: string): Promise<boolean> {
  if (live.metadata.uid !== savedUid || live.metadata.deletionTimestamp || keepMarkOf(live)) return false;
  await amend(client, kind, live, { metadata: { [placeOfKeepMark(kind)]: { [KEEP]: 'true' } } });
  return true;
}

export function isDefaultAccount(kind: Kind, name: string): boolean {
  return is(kind, 'ServiceAccount') && name === 'default';
}

/** Gives a blank ServiceAccount `default` what its copy had. Nothing if there is nothing to add, or anything to overwrite. */
export async function fillInDefaultAccount(client: Client, manifest: Manifest, live: ApiObject, kind: Kind) {
  if (!isDefaultAccount(kind, live.metadata.name)) return undefined;
  const isBlank = (account: unknown) =>
    ACCOUNT_FIELDS.every((field) => at(account, field) === undefined) &&
    ['labels', 'annotations'].every((field) => at(account, 'metadata', field) === undefined);
  if (!isBlank(live) || isBlank(manifest)) return undefined;
  const { labels, annotations } = manifest.metadata;
  const fields = Object.fromEntries(ACCOUNT_FIELDS.map((field) => [field, manifest[field]]));
  return amend(client, kind, live, { ...fields, metadata: { labels, annotations } }, RESTORE_MANAGER);
}
