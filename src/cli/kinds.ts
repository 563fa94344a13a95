import { resourceName } from '../api/kind.ts';
import { guessKind, kindNamed } from '../cache/targets.ts';
import type { Catalog, ServedKind } from '../kube/discovery.ts';
import { Failure } from './failure.ts';

/** A kind that the user typed, in any form that kubectl takes. */
export function requireKind(text: string, catalog: Catalog): ServedKind {
  const kind = kindNamed(text, catalog);
  if (kind) return kind;
  const guess = guessKind(text, catalog);
  const advice = guess ? `did you mean ${resourceName(guess)}?` : 'list those that it has with: kubectl api-resources';
  throw new Failure(`the cluster has no kind "${text}"; ${advice}`);
}
