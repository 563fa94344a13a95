import { isDeepStrictEqual } from 'node:util';
import { CRD, is, type Kind, NAMESPACE, namespaceOf, resourceName } from '../../api/kind.ts';
import { releaseKey } from '../../api/release.ts';
import { packUid } from '../../api/uid.ts';
import { MultiMap } from '../../runtime/multi-map.ts';
import { isPartOf } from './links.ts';
import { homeOf, isContainer, isPlain, type Node, plainNode, type Source } from './node.ts';

/** By key. Of a plain object, only the name is kept. */
type Objects = Map<string, Node | string>;

const CLUSTER = '';

/** Who takes whom along. One object is a node in each source that shows it. */
export class Graph {
  readonly #sources = new Map<Source, Map<string | undefined, Objects>>();
  /** By the key of their owner, or of their claim. */
  readonly #dependents = new MultiMap<Node>();
  /** Namespaces and CRDs, by their kind and name. */
  readonly #containers = new MultiMap<Node>();
  /** These two are by `releaseKey`. */
  readonly #releases = new MultiMap<Node>();
  readonly #tagged = new MultiMap<Node>();
  /** These two are by the namespaces that they point into. */
  readonly #applications = new MultiMap<Node>();
  readonly #callers = new MultiMap<Node>();

  get(source: Source, namespace: string | undefined, key: string): Node | undefined {
    const found = this.#sources.get(source)?.get(namespace)?.get(key);
    return typeof found === 'string' ? plainNode(source, key, { name: found, namespace }) : found;
  }

  /** In any source. `home` is the namespace that it lies in, if it lies in any. */
  find(key: string, home: string | undefined): Node | undefined {
    for (const source of this.#sources.keys()) {
      const found = this.get(source, source.kind.namespaced ? home : undefined, key);
      if (found) return found;
    }
    return undefined;
  }

  namespacesIn(source: Source): Iterable<string | undefined> {
    return this.#sources.get(source)?.keys() ?? [];
  }

  keysIn(source: Source, namespace: string | undefined): Iterable<string> {
    return this.#sources.get(source)?.get(namespace)?.keys() ?? [];
  }

  count(source: Source, namespace: string | undefined): number {
    return this.#sources.get(source)?.get(namespace)?.size ?? 0;
  }

  /** With `names`, only those that have one of them. */
  *within(source: Source, namespace: string | undefined, names?: ReadonlySet<string>): Generator<Node> {
    for (const [key, found] of this.#sources.get(source)?.get(namespace) ?? []) {
      if (names?.has(typeof found === 'string' ? found : found.name) === false) continue;
      yield typeof found === 'string' ? plainNode(source, key, { name: found, namespace }) : found;
    }
  }

  /** What names this key as its owner or as its claim. */
  dependentsOf(key: string): Iterable<Node> {
    return this.#dependents.get(key);
  }

  hasDependents(key: string): boolean {
    return this.#dependents.has(key);
  }

  container(kind: Kind, name: string): Node | undefined {
    const [found] = this.#containers.get(`${kind.kind} ${name}`);
    return found;
  }

  /** Its Namespace, its CRD and its release. */
  containersOf(node: Node): Node[] {
    const { source, namespace, tag } = node;
    const around = namespace === undefined ? undefined : this.container(NAMESPACE, namespace);
    const releases = tag
      ? [...this.#releases.get(releaseKey(tag))].filter(({ links }) => isPartOf(links, source.kind, node, tag))
      : [];
    return [around, this.container(CRD, resourceName(source.kind)), ...releases].filter((one) => one !== undefined);
  }

  /** All that says it belongs to this release. */
  taggedFor(release: Node): Iterable<Node> {
    return this.#tagged.get(releaseKey(release));
  }

  /** Its members, its records and its extension. */
  *partsOf(release: Node): Generator<Node> {
    for (const node of this.taggedFor(release)) {
      if (node.tag && isPartOf(release.links, node.source.kind, node, node.tag)) yield node;
    }
  }

  /** Those that deploy to where it lies, and so may have it among their resources. */
  applicationsNear(node: Node): Iterable<Node> {
    return this.#applications.get(namespaceOf(node.source.kind, node) ?? CLUSTER);
  }

  /** What the API server calls a Service in this namespace for. */
  callersInto(namespace: string): Iterable<Node> {
    return this.#callers.get(namespace);
  }

  /** Without a node, the object is gone. Returns its versions, old and new, if they differ. */
  set(source: Source, namespace: string | undefined, key: string, node: Node | undefined): Node[] {
    const former = this.get(source, namespace, key);
    if (former === node || isAlike(former, node)) return [];
    const namespaces = this.#sources.get(source) ?? new Map<string | undefined, Objects>();
    const objects = namespaces.get(namespace) ?? new Map<string, Node | string>();
    if (former) this.#index(former, 'delete');
    if (node) {
      this.#index(node, 'add');
      this.#sources.set(source, namespaces.set(namespace, objects.set(key, isPlain(node) ? node.name : node)));
    } else {
      objects.delete(key);
      if (objects.size === 0) namespaces.delete(namespace);
      if (namespaces.size === 0) this.#sources.delete(source);
    }
    return [former, node].filter((one) => one !== undefined);
  }

  /** All whose deletion this node may bear on, at any height: by key, the namespace to look for each in. */
  above(node: Node): Map<string, string | undefined> {
    const found = new Map<string, string | undefined>();
    const queue = [node];
    const visit = (key: string, home: string | undefined, known?: Node) => {
      if (found.has(key)) return;
      found.set(key, home);
      const parent = known ?? this.find(key, home);
      if (parent) queue.push(parent);
    };
    for (const one of queue) {
      const { backends = [], destination } = one.links ?? {};
      const places = [...backends.map(({ namespace }) => namespace), one.deploy && destination];
      const called = places.flatMap((place) => (place === undefined ? [] : (this.container(NAMESPACE, place) ?? [])));
      for (const key of parentsOf(one)) visit(key, homeOf(one));
      for (const parent of [...this.containersOf(one), ...this.applicationsNear(one), ...called]) {
        visit(parent.key, parent.namespace, parent);
      }
    }
    return found;
  }

  #index(node: Node, change: 'add' | 'delete'): void {
    const { source, name, links } = node;
    for (const key of parentsOf(node)) this.#dependents[change](key, node);
    if (isContainer(source.kind)) this.#containers[change](`${source.kind.kind} ${name}`, node);
    if (node.tag) this.#tagged[change](releaseKey(node.tag), node);
    if (!links) return;
    if (links.release) this.#releases[change](releaseKey(node), node);
    for (const { namespace = '' } of links.backends ?? []) this.#callers[change](namespace, node);
    const places = links.resources?.flatMap((some) => (is(some, 'Namespace') ? [...some.names] : some.namespace));
    for (const place of places ?? []) this.#applications[change](place ?? CLUSTER, node);
    if (links.destination) this.#applications[change](links.destination, node);
  }
}

function parentsOf({ owners, links }: Node): readonly string[] {
  return links?.claim ? [...owners, packUid(links.claim.uid)] : owners;
}

function isAlike(a: Node | undefined, b: Node | undefined): boolean {
  if (!a || a.traits !== b?.traits || a.name !== b.name) return false;
  return isDeepStrictEqual(
    [a.owners, a.holds, a.links, a.tag, a.deploy],
    [b.owners, b.holds, b.links, b.tag, b.deploy],
  );
}
