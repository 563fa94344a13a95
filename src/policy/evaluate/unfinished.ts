import { at, listAt, textAt } from '../../api/json.ts';
import { groupOf, is } from '../../api/kind.ts';
import type { KubeObject, OwnerReference } from '../../api/object.ts';
import type { Deadline } from './deadline.ts';
import type { Marks } from './marks.ts';
import type { Scope } from './scope.ts';
import { isPodTerminal, JOB_ENDINGS } from './start.ts';

/** Without a `since`, a `ttl` is for Jobs that have finished. Telling which have takes more than their metadata. */
export function waitsForJobs({ policy, kind }: Pick<Scope, 'policy' | 'kind'>): boolean {
  return policy.ttl !== undefined && policy.spec.since === undefined && (is(kind, 'Job', 'batch') || is(kind, 'Pod'));
}

/** Whether this Job, or Pod of one, is given the time to finish. It is not if a trusted mark of its own ends it. */
export function isLeftToFinish(scope: Scope, object: KubeObject, marks: Marks, { cutShort }: Deadline): boolean {
  if (!waitsForJobs(scope)) return false;
  const endsByMark = cutShort === undefined && marks.deadlines.some(({ tool }) => scope.policy.trusted.has(tool));
  return !endsByMark && (is(scope.kind, 'Pod') ? isRunningPodOfJob(object) : !jobHasFinished(object));
}

/** A condition need not say when it came true, so this asks for no time. */
export function jobHasFinished(job: object): boolean {
  return listAt(job, 'status', 'conditions').some(
    (condition) => JOB_ENDINGS.includes(textAt(condition, 'type') ?? '') && at(condition, 'status') === 'True',
  );
}

function isRunningPodOfJob(pod: KubeObject): boolean {
  const isJob = ({ apiVersion = '', kind }: OwnerReference) => kind === 'Job' && groupOf(apiVersion) === 'batch';
  return (pod.metadata.ownerReferences?.some(isJob) ?? false) && !isPodTerminal(pod);
}
