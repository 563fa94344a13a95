import { isDeepStrictEqual } from 'node:util';
import type { Node, Source } from './node.ts';
/** Who takes whom along, as Kubernetes' garbage collector has it. One object is a node in each source that shows it. */
export class Graph {
  /** How many nodes hold something back. */
  holding = 0;
  readonly #bySource = new Map<Source, Map<string, Node>>();
  /** Most owners have one dependent, and a set for each would double the graph. */
  readonly #below = new Map<string, Node | Set<Node>>();

  keysIn(source: Source): string[] {
    return [...(this.#bySource.get(source)?.keys() ?? [])];
  }

  find(key: string): Node | undefined {
    for (const nodes of this.#bySource.values()) if (nodes.has(key)) return nodes.get(key);
    return undefined;
  }

  /** What has this key among its owners or its containers. */
  below(key: string): Iterable<Node> {
    const below = this.#below.get(key);
    return below instanceof Set ? below : below ? [below] : [];
  }

  hasBelow(key: string): boolean {
    return this.#below.has(key);
  }

  /** Without a node, the object is gone. Returns its versions, old and new, if they differ. */
  set(source: Source, key: string, node: Node | undefined): Node[] {
    const former = this.#bySource.get(source)?.get(key);
    if (former === node || isAlike(former, node)) return [];
    const nodes = this.#bySource.get(source) ?? new Map<string, Node>();
    if (former) this.#unlink(former);
    if (node) this.#link(node);
    if (node) this.#bySource.set(source, nodes.set(key, node));
    else if (nodes.delete(key) && nodes.size === 0) this.#bySource.delete(source);
    return [former, node].filter((one) => one !== undefined);
  }

  /** The keys of all that can take this node along, at any height. */
  above(node: Node): Set<string> {
    const keys = new Set(parentsOf(node));
    for (const key of keys) for (const parent of parentsOf(this.find(key))) keys.add(parent);
    return keys;
  }

  #link(node: Node): void {
    if (node.holds) this.holding++;
    for (const parent of parentsOf(node)) {
      const below = this.#below.get(parent);
      if (below instanceof Set) below.add(node);
      else this.#below.set(parent, below ? new Set([below, node]) : node);
    }
  }

  #unlink(node: Node): void {
    if (node.holds) this.holding--;
    for (const parent of parentsOf(node)) {
      const below = this.#below.get(parent);
      if (below instanceof Set) below.delete(node);
      if (below === node || (below instanceof Set && below.size === 0)) this.#below.delete(parent);
    }
  }
}

function parentsOf(node: Node | undefined): string[] {
  return node ? [...node.owners, ...node.containers] : [];
}

function isAlike(a: Node | undefined, b: Node | undefined): boolean {
  return !!a && !!b && isDeepStrictEqual({ ...a, source: undefined }, { ...b, source: undefined });
}
