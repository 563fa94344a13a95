import { resourceName } from '../../api/kind.ts';
import type { Item } from '../../policy/evaluate/summary.ts';

/** What in admission turned down a delete. Its own words are left out, since they can quote the object. */
export type Refuser =
  | { readonly is: 'webhook'; readonly name: string; readonly isDown: boolean }
  | { readonly is: 'policy'; readonly name: string; readonly resource: string };

export interface Refused {
  readonly item: Item;
  /** Several where the refusals do not say which kind each was about. */
  readonly by: readonly Refuser[];
}

const WEBHOOK = /(admission|failed calling) webhook "([\w.-]{1,253})"/g;
const POLICY = /([\w.-]{1,253}) "[^"]{0,253}" is forbidden: ValidatingAdmissionPolicy '([\w.-]{1,253})'/g;

/** Kubernetes records the refusals that it met only as the API server worded them, joined into one message. */
export function refusersIn(message: string): Refuser[] {
  const refusers = [
    ...[...message.matchAll(WEBHOOK)].map(([, outcome, name = '']): Refuser => ({
      is: 'webhook',
      name,
      isDown: outcome !== 'admission',
    })),
    ...[...message.matchAll(POLICY)].map(([, resource = '', name = '']): Refuser => ({ is: 'policy', name, resource })),
  ];
  return [...new Map(refusers.map((refuser) => [JSON.stringify(refuser), refuser])).values()];
}

/**
 * No refusal names its object. But a Namespace is emptied a kind at a time, in the order of names, up to the first
 * refusal. So of each kind, the first object that is not terminating was refused, and the rest were never tried.
 */
export function refusedAmong(contents: readonly Item[], refusers: readonly Refuser[]): Refused[] {
  const live = contents.filter(({ summary }) => !summary.termination);
  const webhooks = refusers.filter((refuser) => refuser.is === 'webhook');
  return [...new Set(live.map(({ kind }) => resourceName(kind)))].flatMap((resource) => {
    const item = live.find(({ kind }) => resourceName(kind) === resource);
    const policies = refusers.filter((refuser) => refuser.is === 'policy' && refuser.resource === resource);
    const by = policies.length > 0 ? policies : webhooks;
    return item && by.length > 0 ? { item, by } : [];
  });
}

export function refuserName({ is, name }: Refuser): string {
  return `the ${is === 'webhook' ? 'webhook' : 'ValidatingAdmissionPolicy'} ${name}`;
}
