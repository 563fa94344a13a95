import { objectName } from '../../api/kind.ts';
import { MAX_BLOCKERS, type Blocker, type Reference, type StuckReason } from '../../api/status.ts';
import { KEEP } from '../../policy/evaluate/marks.ts';
import { referenceTo, type ObjectSummary } from '../../policy/evaluate/summary.ts';
import { formatTime } from '../../runtime/timestamp.ts';
import type { ArgoCdWait } from './applications.ts';
import { rootsOf, type Cause, type Explanation, type Root, type Waiting } from './explanation.ts';
import { refuserName } from './refusals.ts';

/** A tree of causes, summed up for status. It holds no age or count that would change while the causes stay. */
export interface Diagnosis {
  readonly reason: StuckReason;
  readonly message: string;
  readonly blockers: Blocker[];
}

const REASONS: Record<Cause['is'], StuckReason> = {
  finalizer: 'Finalizer',
  specFinalizer: 'Finalizer',
  argoCd: 'Finalizer',
  refused: 'Contents',
  dependents: 'Dependents',
  contents: 'Contents',
  instances: 'Contents',
  users: 'VolumeInUse',
  grace: 'GracePeriod',
  node: 'Node',
  api: 'ApiUnavailable',
  provisioner: 'Provisioner',
  teardown: 'Teardown',
  cycle: 'Dependents',
  live: 'Unknown',
  unknown: 'Unknown',
};

const WAITS: Record<Waiting, string> = {
  dependents: 'waits for its dependents (foregroundDeletion)',
  contents: 'waits for its contents',
  instances: 'waits for its custom resources',
  users: 'is in use',
};

const ROOTS_IN_MESSAGE = 3;
const NAMES_IN_MESSAGE = 3;
const MAX_FINALIZERS = 8;

/** What is the matter, as the rest of a sentence about the object. */
export function describeCause(cause: Cause): string {
  switch (cause.is) {
    case 'finalizer':
      return `is held by the finalizer ${cause.name}${cause.manager ? ` (set by ${cause.manager})` : ''}`;
    case 'specFinalizer':
      return `is held by the entry ${cause.name} in its spec.finalizers`;
    case 'refused': {
      const outcome = cause.what === 'itself' ? 'deleted' : 'emptied';
      return `cannot be ${outcome}, since ${cause.by.map(refuserName).join(' or ')} refuses`;
    }
    case 'argoCd':
      return describeArgoCdWait(cause);
    case 'grace':
      return `is shutting down, with a grace period until ${formatTime(cause.until)}`;
    case 'node':
      return `waits for the node ${cause.node.name}, which ${cause.detail}`;
    case 'api':
      return `waits for the APIService ${cause.apiService.name}, which is unavailable`;
    case 'teardown':
      return `is at ${cause.step} of its teardown${cause.gap ? `, but ${cause.gap}` : ''}`;
    case 'provisioner':
      return 'waits for its provisioner to remove the disk';
    case 'cycle':
      return 'waits for itself, through a cycle of ownerReferences';
    case 'live':
      return 'has not been deleted';
    case 'unknown':
      return `is held by something unknown: ${cause.detail}`;
    default: {
      const outcome =
        cause.gap ?? (cause.on.length === 0 ? 'none was found, so kube-controller-manager may be behind' : '');
      return outcome ? `${WAITS[cause.is]}, but ${outcome}` : WAITS[cause.is];
    }
  }
}

function describeArgoCdWait({ stage, hooks, resources }: ArgoCdWait): string {
  if (stage !== 'sync') return `waits for its ${stage} hooks${hooks.length > 0 ? ` (${names(hooks)})` : ''}`;
  const awaited = [
    ...(hooks.length > 0 ? [`the ${hooks.length > 1 ? 'hooks' : 'hook'} ${names(hooks)}`] : []),
    ...(resources.length > 0 ? [`the health of ${names(resources)}`] : []),
  ];
  return awaited.length > 0 ? `waits for its sync, which waits for ${awaited.join(' and ')}` : 'waits for its sync';
}

function names(references: readonly Reference[]): string {
  const shown = references.slice(0, NAMES_IN_MESSAGE).map((reference) => objectName(reference, reference));
  return shown.join(', ') + (references.length > shown.length ? ` and ${references.length - shown.length} more` : '');
}

/** The first root of each sort comes before the rest, so that a crowd of one sort hides no other. */
export function variedFirst(roots: readonly Root[]): Root[] {
  const sorts = new Set(roots.map(({ cause }) => cause.is));
  const firsts = [...sorts].flatMap((sort) => roots.find(({ cause }) => cause.is === sort) ?? []);
  return [...new Set([...firsts, ...roots])];
}

/** A wait in which nothing was found, and nothing went unread, explains nothing. */
function explains(cause: Cause): boolean {
  return !('on' in cause) || cause.on.length > 0 || cause.is === 'teardown';
}

export function withoutSearch({ termination }: ObjectSummary): { reason: string; message: string } {
  const finalizers = termination?.finalizers.join(', ');
  return finalizers
    ? { reason: 'Finalizer', message: `it has the finalizers ${finalizers}` }
    : { reason: 'Terminating', message: 'it is still terminating' };
}

export function diagnose(explanation: Explanation): Diagnosis {
  const main = explanation.causes.find(explains) ?? explanation.causes[0];
  const all = variedFirst([...rootsOf(explanation)]);
  const roots = all.some(({ cause }) => explains(cause)) ? all.filter(({ cause }) => explains(cause)) : all;
  const sentences = roots.slice(0, ROOTS_IN_MESSAGE).map(sentence);
  if (roots.length > ROOTS_IN_MESSAGE) sentences.push(`and ${roots.length - ROOTS_IN_MESSAGE} more`);
  // What could not be read may hide further causes.
  for (const cause of explanation.causes) {
    if ('on' in cause && cause.gap && roots !== all && !roots.some((root) => root.cause === cause)) {
      sentences.push(cause.gap);
    }
  }

  const blockers = new Map(
    roots
      .slice(0, 100)
      .flatMap(blockersOf)
      .map((blocker) => [objectName(blocker, blocker), blocker]),
  );
  return {
    reason: main && (explains(main) || ('gap' in main && main.gap)) ? REASONS[main.is] : 'Unknown',
    message:
      (main?.is === 'teardown' && main.on.length > 0 ? `at ${main.step} of its teardown, ` : '') + sentences.join('; '),
    blockers: [...blockers.values()].slice(0, MAX_BLOCKERS),
  };
}

function sentence({ explanation, cause, through }: Root): string {
  const marked = cause.is === 'finalizer' && explanation.summary.traits.keepMark ? `, and carries ${KEEP}` : '';
  if (through.length === 0) return `it ${describeCause(cause)}${marked}`;
  const chain = [...through.slice(1), explanation].map(({ kind, summary }) => objectName(kind, summary));
  return `it waits for ${chain.join(', which waits for ')}, which ${describeCause(cause)}${marked}`;
}

function blockersOf({ explanation: { kind, summary, causes }, cause, through }: Root): Blocker[] {
  const inSpec = causes.flatMap((other) => (other.is === 'specFinalizer' ? other.name : []));
  const finalizers = [...(summary.termination?.finalizers ?? []), ...inSpec].slice(0, MAX_FINALIZERS);
  const itself = { ...referenceTo(kind, summary), ...(finalizers.length > 0 && { finalizers }) };
  if (cause.is === 'api') return [cause.apiService];
  if (cause.is === 'node') return through.length > 0 ? [itself, cause.node] : [cause.node];
  if (cause.is === 'argoCd') return [itself, ...cause.hooks, ...cause.resources];
  return through.length > 0 || cause.is === 'finalizer' || cause.is === 'specFinalizer' ? [itself] : [];
}
