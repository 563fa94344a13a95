import type { Graph } from '../graph/cascade/graph.ts';
import type { Collection } from './collection.ts';

/** One list that is being fed to the graph, of a whole collection or of one namespace of it. */
export class Listing {
  /** By namespace, the keys that it has yet to show. Those that are left at its end have gone. */
  readonly unlisted = new Map<string | undefined, Set<string>>();
  /** What a watch or another list has shown meanwhile. This one may be older for those. */
  readonly overtaken = new Set<string>();
  /** It has put every object in the graph. */
  fillsRoster: boolean;

  constructor(graph: Graph, collection: Collection, namespace: string | undefined) {
    const isWhole = namespace === undefined || namespace === collection.namespace;
    this.fillsRoster = isWhole && collection.roster !== 'none';
    for (const place of isWhole ? graph.namespacesIn(collection) : [namespace]) {
      this.unlisted.set(place, new Set(graph.keysIn(collection, place)));
    }
  }
}
