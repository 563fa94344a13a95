import type { KeptByCascade } from '../cascade/verdict.ts';
import type { Unsearched } from '../cascade/unsearched.ts';
import type { Content, Contents } from '../contents/reader.ts';

/** Another object keeps this one, and the graph does not show that. */
export type KeptByAnother = KeptByCascade;

/** What the lists around an expired object have shown. What they found of marks is in the graph. */
export interface Inspection extends Unsearched {
  readonly kept: KeptByAnother | undefined;
  /** They showed a mark that its watch had not, so the watch is behind. */
  readonly isNews: boolean;
  /** Of a Namespace with a teardown or an archive, which must act on the very versions that were searched. */
  readonly contents: Contents | undefined;
  /** What else its copy must hold. */
  readonly beyond: readonly Content[];
}
