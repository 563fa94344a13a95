import { isChannel } from '../../api/channel.ts';
import { is, isOwnCrd, type Kind } from '../../api/kind.ts';
import { managersOf, metadataField } from '../../api/managed-fields.ts';
import { controllerOf, type KubeObject } from '../../api/object.ts';
import { isRecordSecret } from '../../api/record.ts';
import { hasHoldAnnotation } from '../../api/volume-hold.ts';
import { isReleased, isVolume, volumeOf } from '../../api/volume.ts';
import { gitOpsTool, isPostDeleteHook, type GitOpsTool } from '../../policy/evaluate/gitops.ts';
import { keepMarkOf, NOT_BEFORE, readMarks, type Marks } from '../../policy/evaluate/marks.ts';
import { HOUR, type Instant } from '../../runtime/duration.ts';
import { parseTime } from '../../runtime/timestamp.ts';

/** The latest time that a mark asks for, and the key of that mark. */
export interface Postponement {
  readonly at: Instant;
  readonly cause: string;
}

/** What an object says against a deletion that would take it along. */
export interface Holds {
  /** The key of its keep mark, or of a near miss. */
  readonly keepMark: string | undefined;
  /** What is wrong with a mark that cannot be read. */
  readonly unreadable: string | undefined;
  readonly gitOps: GitOpsTool | undefined;
  /** Present for a PostDelete hook of Argo CD, which outlives its Application and is managed only while it runs. */
  readonly hookRunsUntil: Instant | undefined;
  /** It is a CRD, a record or a channel of kubesweep. */
  readonly isOwn: boolean;
  /** It is a volume that keeps the data of a claim which has gone. */
  readonly isHeldVolume: boolean;
  readonly until: Postponement | undefined;
}

/** Metadata does not show whether a hook has finished, and its Application may be in another cluster. */
const POST_DELETE_HOOK_RUNS_FOR = HOUR;

/** Nothing for most objects. */
export function holdsOf(kind: Kind, served: KubeObject): Holds | undefined {
  const object = withoutCopies(kind, served);
  const marks = readMarks(object);
  const gitOps = gitOpsTool(kind, object);
  const createdAt = () => parseTime(object.metadata.creationTimestamp);
  const isHook = gitOps === 'Argo CD' && isPostDeleteHook(object);
  const isOwnSecret = is(kind, 'Secret') && (isChannel(object.metadata) || isRecordSecret(object));
  const holds = {
    keepMark: keepMarkOf(object),
    unreadable: marks.unreadable.values().next().value,
    gitOps,
    hookRunsUntil: isHook ? (createdAt() ?? Infinity) + POST_DELETE_HOOK_RUNS_FOR : undefined,
    isOwn: isOwnSecret || isOwnCrd(kind, object.metadata),
    isHeldVolume: isVolume(kind) && hasHoldAnnotation(object) && isReleased(volumeOf(object)),
    until: postponementBy(marks, is(kind, 'PersistentVolumeClaim') ? createdAt() : undefined),
  };
  return Object.values(holds).some(Boolean) ? holds : undefined;
}

/** Controllers make their children anew, so a duration on one would never end. It counts only on a claim, from its creation. */
function postponementBy({ deadlines, notBefore }: Marks, start: Instant | undefined): Postponement | undefined {
  let latest = notBefore === undefined ? undefined : { at: notBefore, cause: NOT_BEFORE };
  for (const mark of deadlines) {
    const at = 'expires' in mark ? mark.expires : mark.ttl === Infinity ? Infinity : (start ?? -Infinity) + mark.ttl;
    if (at > (latest?.at ?? -Infinity)) latest = { at, cause: mark.key };
  }
  return latest;
}

/** A Deployment's annotations are copied to its ReplicaSets, and stay there when the Deployment loses them. */
function withoutCopies(kind: Kind, object: KubeObject): KubeObject {
  if (!is(kind, 'ReplicaSet', 'apps') || controllerOf(object)?.kind !== 'Deployment') return object;
  const isCopy = (key: string) =>
    managersOf(object, ...metadataField('annotations', key)).join() === 'kube-controller-manager';
  const annotations = Object.entries(object.metadata.annotations ?? {}).filter(([key]) => !isCopy(key));
  return { metadata: { ...object.metadata, annotations: Object.fromEntries(annotations) } };
}
