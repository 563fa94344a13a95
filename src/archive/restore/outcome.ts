import type { Reference } from '../../api/status.ts';
import type { Caveat, Manifest } from './manifest.ts';

/** What became of one saved object. `left out` is by design; `failed` is a loss. */
export interface Outcome {
  readonly object: Reference;
  readonly result: 'restored' | 'exists' | 'left out' | 'failed';
  readonly caveats: readonly Caveat[];
  /** It was given a keep mark. */
  readonly isMarked?: boolean;
  /** In a dry run, what would be sent. */
  readonly manifest?: Manifest;
}

export function isLoss({ result, caveats }: Outcome): boolean {
  return result === 'failed' || caveats.some((caveat) => caveat.isLoss);
}
