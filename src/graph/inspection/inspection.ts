import type { Kind } from '../../api/kind.ts';
import type { NamespaceContents } from '../contents/reader.ts';
import type { Unsearched } from '../contents/unsearched.ts';
import type { Impact } from '../../policy/evaluate/impact.ts';
import type { Kept } from '../../decide/protections.ts';
import type { User } from '../uses/reference.ts';

/** Another object keeps this one. */
export interface KeptByAnother extends Kept {
  readonly by: Kind;
  /** Present if the reason is InUse. */
  readonly user?: User;
}

/** What depends on an expired object, as far as a look at other objects could tell. */
export interface Inspection extends Unsearched {
  readonly kept: KeptByAnother | undefined;
  /** Of what would go with a Namespace. */
  readonly impacts: ReadonlySet<Impact>;
  /** For a policy with a teardown or an archive, which must act on the very versions that were searched. */
  readonly contents?: NamespaceContents | undefined;
}

/** What a look that needed no search of a Namespace has found. */
export function inspectionBy(kept: KeptByAnother | undefined): Inspection {
  return { kept, forbidden: [], unavailable: [], impacts: new Set() };
}
