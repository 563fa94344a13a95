import type { Store } from '../../cache/store.ts';
import type { Matched } from '../../cache/view.ts';

/** By the first of these policies that names one. */
export function ownerAmong(store: Store, matches: readonly Matched[]): string | undefined {
  for (const { view, entry } of matches) {
    const owner = view.scope.policy.owner && store.ownerOf(view, entry);
    if (owner) return owner;
  }
  return undefined;
}
