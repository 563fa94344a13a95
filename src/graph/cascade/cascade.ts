import { is, isCrd, resourceName, type Kind } from '../../api/kind.ts';
import { isRelease } from '../../api/release.ts';
import { packUid } from '../../api/uid.ts';
import type { Graph } from './graph.ts';
import type { Resources } from './links.ts';
import { homeOf, type Node, type Source } from './node.ts';

/** How much of the cluster one policy sees. */
export interface Sight {
  readonly sources: ReadonlySet<Source>;
  readonly seesEveryKind: boolean;
  readonly tearsDownReleases: boolean;
  /** What it cannot read keeps nothing. */
  readonly isWaived: boolean;
  /** Whether these would be found, or are left out on purpose. */
  accountsFor(resources: Resources): boolean;
  /** Nothing if the cluster does not serve it. */
  kindOf(resources: Resources): Kind | undefined;
  /** Whether a release's member of this kind goes, if it lies outside the release's namespace. */
  takesOutside(kind: Kind): boolean;
}

/** Whether an owner is known to be there, with nothing about to delete it. */
export type WillStay = (owner: string, home: string | undefined) => boolean;

/** All that the deletion of one object removes, as far as a policy sees. */
export class Cascade {
  /** By key, the root first. */
  readonly nodes = new Map<string, Node>();
  /** The keys of what Applications and releases deployed, and of what those own. */
  readonly deployed = new Set<string>();
  /** The root if it is one, or those that a teardown takes. Each has the key of a Secret, and so is no member. */
  readonly releases: Node[] = [];
  /** The parts that take along more than can be found, and why, as the rest of a sentence. */
  readonly unread = new Map<Node, string>();
  /** Some dependent has an owner outside, whose fate decides. */
  hasSharedDependent = false;

  constructor(
    readonly root: Node,
    orphans: boolean,
    private readonly graph: Graph,
    private readonly sight: Sight,
    private readonly willStay: WillStay,
  ) {
    this.nodes.set(root.key, root);
    // A map's iterator also visits what is added meanwhile, and each key once. So a circle of owners ends.
    for (const node of this.nodes.values()) {
      this.#takeContents(node);
      this.#takeResources(node);
      if (isRelease(node.source.kind)) this.#takeRelease(node);
      this.#takeDependents(node, node === root ? orphans : node.traits.orphans);
    }
  }

  /** Without the root. */
  get members(): Node[] {
    return [...this.nodes.values()].slice(1);
  }

  /** The names of the Namespaces that go. */
  get namespaces(): Set<string> {
    return new Set([...this.nodes.values()].flatMap(({ source, name }) => (is(source.kind, 'Namespace') ? name : [])));
  }

  #take(node: Node): void {
    if (!this.nodes.has(node.key)) this.nodes.set(node.key, node);
  }

  #takeContents(container: Node): void {
    const { graph, sight } = this;
    const { source, name } = container;
    if (is(source.kind, 'Namespace')) {
      for (const one of sight.sources) {
        for (const node of graph.within(one, name)) {
          if (!isRelease(one.kind)) this.#take(node);
          else if (container === this.root && sight.tearsDownReleases) this.#takeRelease(node);
        }
      }
    } else if (isCrd(source.kind)) {
      const sources = [...sight.sources].filter(({ kind }) => resourceName(kind) === name);
      // A CRD can be seen before discovery shows its kind.
      if (sources.length === 0 && sight.seesEveryKind) this.unread.set(container, 'has a kind that is not served');
      for (const one of sources) {
        for (const place of graph.namespacesIn(one)) for (const node of graph.within(one, place)) this.#take(node);
      }
    }
  }

  #takeRelease(release: Node): void {
    const { graph, sight } = this;
    this.releases.push(release);
    if (release.links?.unread) this.unread.set(release, release.links.unread);
    for (const node of graph.partsOf(release)) {
      const isInReach = node.namespace === release.namespace || sight.takesOutside(node.source.kind);
      if (!isInReach || !sight.sources.has(node.source)) continue;
      if (node.tag?.role === 'member') this.deployed.add(node.key);
      this.#take(node);
    }
  }

  #takeResources(application: Node): void {
    const { graph, sight } = this;
    const { resources = [], unread } = application.links ?? {};
    if (unread) this.unread.set(application, unread);
    for (const some of resources) {
      if (!sight.accountsFor(some)) {
        const place = some.namespace === undefined ? '' : ` in "${some.namespace}"`;
        this.unread.set(application, `has Argo CD delete a ${some.kind}${place}`);
      }
      for (const source of sight.sources) {
        if (!is(source.kind, some.kind, some.group)) continue;
        for (const node of graph.within(source, source.kind.namespaced ? some.namespace : undefined, some.names)) {
          if (node.traits.isSparedByArgoCd) continue;
          this.deployed.add(node.key);
          this.#take(node);
        }
      }
    }
  }

  #takeDependents({ key }: Node, orphans: boolean): void {
    for (const node of this.graph.dependentsOf(key)) {
      if (!this.sight.sources.has(node.source)) continue;
      const isItsVolume = node.links?.claim !== undefined && packUid(node.links.claim.uid) === key;
      if (this.deployed.has(key) && !isItsVolume) this.deployed.add(node.key);
      if (this.nodes.has(node.key)) continue;
      if (isItsVolume || !(orphans || this.#hasOwnerThatStays(node))) this.#take(node);
    }
  }

  #hasOwnerThatStays(node: Node): boolean {
    const outside = node.owners.filter((owner) => !this.nodes.has(owner));
    this.hasSharedDependent ||= outside.length > 0;
    return outside.some((owner) => this.willStay(owner, homeOf(node)));
  }
}
