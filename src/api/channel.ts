import { valueOf, type Labels } from './labels.ts';

/** Without it, a policy could name any Secret beside the operator and have its `authorization` sent out. */
export const CHANNEL_LABEL = 'kubesweep.io/channel';

export function isChannel({ labels }: { readonly labels?: Labels | undefined }): boolean {
  return valueOf(labels, CHANNEL_LABEL) === 'true';
}
