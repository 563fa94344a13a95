import { groupOf, objectName, resourceName, type Kind } from '../../api/kind.ts';
import type { Readiness } from '../../api/status.ts';
import { apiServiceName } from '../../kube/discovery.ts';
import type { ApiError } from '../../kube/errors.ts';
import { grantHint } from '../../policy/rights.ts';
import type { User } from './reference.ts';
import type { UsesThatKeep } from './users.ts';

/** Another object refers to it, or it shows of itself that it is in use. */
export type Use = { readonly user: User } | { readonly evident: string };

export function describeUse(use: Use): string {
  if ('evident' in use) return use.evident;
  const { kind, field, how = field === '' ? 'is inside it' : `refers to it in ${field}` } = use.user;
  return `${objectName(kind, use.user)} ${how}`;
}

const KINDS_NAMED = 5;

function orIgnore(apiVersion: string, kind: string): string {
  const group = groupOf(apiVersion);
  return `Or, if its uses do not count, add to spec.ignoreUsesBy: {apiVersion: ${group ? `${group}/*` : 'v1'}, kind: ${kind}}`;
}

/** Names the kinds that could not be read, and both ways out. */
export function cannotSeeUsers(
  failed: readonly { kind: Kind; error: ApiError }[],
  uses: UsesThatKeep | 'leftovers',
): Readiness | undefined {
  const [first] = failed;
  if (!first) return undefined;
  const { kind, error } = first;
  const verb = error.message.includes('cannot watch') ? 'watch' : 'list';
  const what = `cannot ${verb} ${resourceName(kind)} to see what is in use, so nothing is deleted`;
  const others = failed.slice(1).map((other) => resourceName(other.kind));
  const more = others.length > KINDS_NAMED ? ` and ${others.length - KINDS_NAMED} more` : '';
  const rest = others.length > 0 ? `. Also unreadable: ${others.slice(0, KINDS_NAMED).join(', ')}${more}` : '';
  const cause = error.forbidden ? `forbidden. ${grantHint()}` : `${error.message}. Mend that`;
  if (uses === 'leftovers') {
    return { reason: error.forbidden ? 'Forbidden' : 'ListFailed', message: `${what}: ${cause}` };
  }
  const otherwise =
    uses === 'all' ? orIgnore(kind.apiVersion, kind.kind) : 'Or, to delete what is in use too, set keepInUse: false';
  return { reason: error.forbidden ? 'Forbidden' : 'ListFailed', message: `${what}: ${cause}. ${otherwise}${rest}` };
}

export function usersAreDown([apiVersion]: readonly string[]): Readiness | undefined {
  if (apiVersion === undefined) return undefined;
  const what = `the API ${apiVersion} is down, and its objects may use others, so nothing is deleted`;
  const mend = `Mend or remove it; see: kubectl get apiservice ${apiServiceName(apiVersion)}`;
  return { reason: 'ListFailed', message: `${what}. ${mend}. ${orIgnore(apiVersion, '"*"')}` };
}
