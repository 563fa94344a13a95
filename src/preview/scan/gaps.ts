import { listKinds, resourceName, type Kind } from '../../api/kind.ts';
import type { View } from '../../cache/view.ts';
import { apiServiceName, type Catalog } from '../../kube/discovery.ts';
import type { ApiError } from '../../kube/errors.ts';
import type { Snapshot } from '../snapshot.ts';

/** Something that a scan could not see, and the recipes that may have found more if it could. */
export interface Gap {
  readonly message: string;
  readonly recipes: readonly string[];
}

interface Unread {
  readonly kind: Kind;
  readonly error: ApiError | undefined;
  readonly view: View;
}

export function gapsIn(snapshot: Snapshot, views: readonly View[], { unavailable }: Catalog): Gap[] {
  const targets = views.map((view) => ({ kind: view.scope.kind, error: view.error, view }));
  const searched = views.filter(({ listed, counters }) => listed && counters.Unreadable > 0);
  const users = searched.flatMap((view) => {
    return (view.users?.required ?? []).map(({ kind, error }) => ({ kind, error, view }));
  });
  const waitingForApi = searched.filter(({ users }) => users?.sources.unavailable.length);
  const unsearched = views.flatMap((view) => {
    const [message] = [...snapshot.findingsIn(view).values()].flatMap(({ doubt }) => doubt ?? []);
    return message === undefined ? [] : gap(message, [view]);
  });
  return [
    ...unreadGaps(targets, (kinds) => `you may not list ${kinds}`),
    ...unreadGaps(
      users,
      (kinds) => `a user may be in any namespace, and you may not list across the cluster: ${kinds}`,
    ),
    ...unavailable.map((api) =>
      gap(`the API ${api} is down; see: kubectl get apiservice ${apiServiceName(api)}`, waitingForApi),
    ),
    ...unsearched,
  ];
}

/** One for all that is forbidden, and one for each other cause. */
function unreadGaps(all: readonly Unread[], forbidden: (kinds: string) => string): Gap[] {
  const causes = new Set(all.flatMap(({ error }) => (error ? causeOf(error) : [])));
  return [...causes].map((cause) => {
    const unread = all.filter(({ error }) => error && causeOf(error) === cause);
    const kinds = listKinds([...new Map(unread.map(({ kind }) => [resourceName(kind), kind])).values()], KINDS_NAMED);
    const message = cause === FORBIDDEN ? forbidden(kinds) : `cannot list ${kinds}: ${cause}`;
    return gap(
      message,
      unread.map(({ view }) => view),
    );
  });
}

const KINDS_NAMED = 3;
const FORBIDDEN = 'forbidden';

function causeOf(error: ApiError): string {
  return error.forbidden ? FORBIDDEN : error.message;
}

/** A wildcard misses a kind in nearly every cluster, and goes on with the rest. */
function gap(message: string, views: readonly View[]): Gap {
  const scopes = views.map(({ scope }) => scope).filter(({ byWildcard, policy }) => !byWildcard && policy.deletes);
  return { message, recipes: [...new Set(scopes.map(({ policy }) => policy.name))] };
}
