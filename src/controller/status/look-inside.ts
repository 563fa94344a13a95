import { conditionOf, waivesLookInside, type StoredPolicy } from '../../api/cleanup-policy.ts';
import { at } from '../../api/json.ts';
import { listKinds, type Kind } from '../../api/kind.ts';
import type { LookInside, Readiness } from '../../api/status.ts';
import { cannotSeeCascade } from '../../graph/cascade/kinds.ts';
import type { ListRights } from '../../graph/contents/list-rights.ts';
import { cannotLookInside, howToWaive, type Unsearched } from '../../graph/contents/unsearched.ts';
import { ApiError, MissingRight } from '../../kube/errors.ts';
import { grantHint } from '../../policy/rights.ts';

/** A keep mark inside a Namespace counts only if it is found. So no Namespace goes unless every kind can be searched. */
export class LookInsideCondition {
  /** This tells a right that was taken away from one that was never given. */
  #wasGranted: boolean;

  constructor(
    private readonly stored: () => StoredPolicy,
    private readonly rights: ListRights,
    private readonly isInCluster: boolean,
    /** The kinds that a deletion can take along, and that may not be read. */
    private readonly hiddenKinds: (place?: string) => readonly Kind[],
  ) {
    this.#wasGranted = ['Granted', 'Revoked'].includes(conditionOf(stored(), 'LookInside')?.reason ?? '');
  }

  /** Undefined until the operator's rights are known. */
  get current(): LookInside | undefined {
    const { forbidden, unavailable } = this.rights;
    if (!forbidden) return undefined;
    this.#wasGranted ||= forbidden.length === 0;
    const { problem } = this;
    if (problem?.reason === 'Forbidden') return { ...problem, reason: this.#wasGranted ? 'Revoked' : 'NotGranted' };
    if (problem) return { ...problem, reason: 'ApiUnavailable' };
    if (forbidden.length + unavailable.length === 0) {
      return { reason: 'Granted', message: 'every kind inside a Namespace is searched before it is deleted' };
    }
    const risk =
      'some kinds inside a Namespace cannot be listed, so a keep mark or GitOps object among them does not keep it';
    const causes = [
      ...(forbidden.length > 0 ? [grantHint(), `The kinds: ${listKinds(forbidden)}`] : []),
      ...unavailable.map((apiVersion) => `The API ${apiVersion} is down`),
    ];
    return { reason: 'Waived', message: [risk, ...causes].join('. ') };
  }

  /** For a policy on any other kind. Nothing while it may read all that it searches. */
  get forCascades(): LookInside | undefined {
    const [hidden, problem] = [this.hiddenKinds(), this.cascadeProblem()];
    if (problem) return { ...problem, reason: 'NotGranted' };
    const risk = `cannot list and watch ${listKinds(hidden)}, so a mark among them keeps nothing that takes it along`;
    return hidden.length > 0 ? { reason: 'Waived', message: `${risk}. ${grantHint()}` } : undefined;
  }

  /** Why it deletes nothing. */
  cascadeProblem(place?: string): Readiness | undefined {
    const { metadata } = this.stored();
    const hidden = this.hiddenKinds(place);
    if (hidden.length === 0 || waivesLookInside(metadata)) return undefined;
    return cannotSeeCascade(hidden, howToWaive(this.isInCluster ? metadata.name : undefined));
  }

  /** Why it deletes no Namespace. */
  get problem(): Readiness | undefined {
    const { forbidden = [], unavailable } = this.rights;
    return waivesLookInside(this.stored().metadata)
      ? undefined
      : cannotLookInside({ forbidden, unavailable }, this.#waiver);
  }

  /** Throws if this policy may not rely on a search that passed these over. */
  insistOn(unsearched: Unsearched): void {
    this.rights.compare(unsearched.forbidden);
    const problem = !waivesLookInside(this.stored().metadata) && cannotLookInside(unsearched, this.#waiver);
    if (!problem) return;
    throw problem.reason === 'Forbidden' ? new MissingRight(problem.message) : new ApiError(503, problem.message);
  }

  get #waiver(): string | undefined {
    if (at(this.stored().spec, 'archive') !== undefined) return undefined;
    return howToWaive(this.isInCluster ? this.stored().metadata.name : undefined);
  }
}
