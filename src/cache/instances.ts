import { isCrd, isCustom } from '../api/kind.ts';
import type { Source } from '../graph/cascade/node.ts';
import type { View } from './view.ts';

/**
 * Which custom kinds have every instance in the graph. An instance with no mark and no owner matters only to its CRD,
 * so it is left out until a policy deletes CRDs.
 */
export class Instances {
  #wanted = new Set<Source>();
  /** The graph lacks some of their instances, until a list that `#mending` names has ended. */
  readonly #partial = new WeakSet<Source>();
  readonly #mending = new WeakSet<Source>();

  follow(views: readonly View[]): void {
    const searched = views.flatMap(({ scope, searched }) => (isCrd(scope.kind) ? [...searched] : []));
    const wanted = new Set<Source>(searched.filter(({ kind }) => isCustom(kind)));
    for (const source of this.#wanted) if (!wanted.has(source)) this.#leaveOut(source);
    this.#wanted = wanted;
  }

  wants(source: Source): boolean {
    return this.#wanted.has(source);
  }

  isPartial(source: Source): boolean {
    return this.#partial.has(source);
  }

  needsList(source: Source): boolean {
    return this.wants(source) && this.isPartial(source) && !this.#mending.has(source);
  }

  beginList(source: Source): void {
    if (this.wants(source)) this.#mending.add(source);
    else this.#leaveOut(source);
  }

  endList(source: Source): void {
    if (this.#mending.delete(source)) this.#partial.delete(source);
  }

  #leaveOut(source: Source): void {
    this.#partial.add(source);
    this.#mending.delete(source);
  }
}
