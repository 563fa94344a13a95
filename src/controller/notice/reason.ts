import { is } from '../../api/kind.ts';
import { isRelease } from '../../api/release.ts';
import { describeCause, type Timed } from '../../policy/evaluate/expiry.ts';
import { isApplication } from '../../policy/evaluate/gitops.ts';
import { NOT_BEFORE } from '../../policy/evaluate/marks.ts';
import type { Scope } from '../../policy/evaluate/scope.ts';
import { spellDuration } from '../../runtime/duration.ts';

/** Why an object goes, as a person would say it: `not deployed for 2 days`. It is true at the time of the deletion. */
export function whyItGoes(scope: Pick<Scope, 'policy' | 'kind'>, { cause, markOn }: Timed): string {
  const { maxTtl = 0, spec } = scope.policy;
  const destroys = spec.reclaimVolumes ? '; its disk and its data go with it' : '';
  if (cause === 'ttl') return byTtl(scope) + destroys;
  if (cause === 'maxTtl') {
    return `it has had the longest life that the policy allows, ${spellDuration(maxTtl)}${destroys}`;
  }
  const time = cause === NOT_BEFORE ? 'its extension' : `the time set by ${describeCause(cause, markOn)}`;
  return `${spec.keepInUse ? 'not in use, and ' : ''}${time} is over${destroys}`;
}

function byTtl({ policy, kind }: Pick<Scope, 'policy' | 'kind'>): string {
  const { ttl = 0, since, spec } = policy;
  const [lasting, ago] = ttl > 0 ? [` for ${spellDuration(ttl)}`, ` more than ${spellDuration(ttl)} ago`] : ['', ''];
  if (spec.keepInUse) return ttl > 0 ? `not used or changed${lasting}` : 'not in use';
  if (spec.reclaimVolumes) return `without a claim${lasting}`;
  switch (since.from) {
    case 'lastDeploy':
      return `not deployed${lasting || ' again'}`;
    case 'completion':
      return `finished${ago}`;
    case 'condition':
      return `${{ True: '', False: 'not ' }[since.status] ?? 'not known to be '}${inWords(since.type)}${lasting}`;
    case 'creation':
      if (spec.since === undefined && isRelease(kind)) return `not deployed${lasting || ' again'}`;
      if (spec.since === undefined && is(kind, 'Job', 'batch')) return `finished, and created${ago || ' earlier'}`;
      return ttl > 0 ? `older than ${spellDuration(ttl)}` : 'the policy deletes all of its kind here';
    default: {
      const name = since.from === 'field' ? (since.path.at(-1) ?? '') : since.key.replace(/.*\//, '');
      if (isApplication(kind) && name === 'finishedAt') return `not deployed${lasting || ' again'}`;
      const words = inWords(name).replace(/ (at|time|timestamp|date)$/, '');
      return words.endsWith('ed') ? `${words}${ago}` : `its ${words} time was${ago || ' reached'}`;
    }
  }
}

/** `last used`, from `lastUsed` or `last-used`. */
function inWords(name: string): string {
  return name.replace(/(?<=[a-z])(?=[A-Z])|[-_.]/g, ' ').toLowerCase();
}
