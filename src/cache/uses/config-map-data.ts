import { at, isRecord } from '../../api/json.ts';
import type { Kind, Named } from '../../api/kind.ts';
import type { KubeObject } from '../../api/object.ts';
import { wordsIn } from '../../graph/uses/words.ts';
import { ApiError } from '../../kube/errors.ts';
import { MultiMap } from '../../runtime/multi-map.ts';
import type { Candidate, Candidates } from './candidates.ts';
import type { SourceEvents } from './sources.ts';

/** A ConfigMap whose data names objects beside it. Nothing else of the data is kept. */
interface Naming<Entry> {
  readonly configMap: Candidate<Entry>;
  readonly names: readonly string[];
}

/** One list of ConfigMaps, beside their watch or as its start. */
export interface DataSearch {
  readonly put: (configMap: KubeObject) => void;
  readonly end: (isComplete: boolean) => void;
}

const keyOf = ({ namespace = '', name }: Named) => `${namespace}/${name}`;

/** Which ConfigMaps name each candidate in their data. A candidate that comes later takes a search of its namespace. */
export class ConfigMapData<Entry> {
  /** The serial of the newest candidate that every ConfigMap has been read for. */
  covers = -1;
  synced = false;
  error: ApiError | undefined;
  readonly #coversIn = new Map<string | undefined, number>();
  readonly #namings = new Map<string, Naming<Entry>>();
  /** By the namespace and name that they name. */
  readonly #byNamed = new MultiMap<Candidate<Entry>>();
  /** For each search that is under way, the ConfigMaps that the watch has shown meanwhile. */
  readonly #overtaken = new Set<Set<string>>();

  constructor(
    readonly kind: Kind,
    /** Without one, the whole cluster. */
    readonly namespace: string | undefined,
    private readonly candidates: Candidates<Entry>,
    private readonly events: SourceEvents<Entry>,
  ) {}

  coversIn(namespace: string | undefined): number {
    return Math.max(this.covers, this.#coversIn.get(namespace) ?? -1);
  }

  /** A ConfigMap that names itself is no use of itself. */
  configMapsNaming(candidate: Candidate<Entry>): Candidate<Entry>[] {
    return [...this.#byNamed.get(keyOf(candidate))].filter(({ uid }) => uid !== candidate.uid);
  }

  namedBy(configMap: Candidate<Entry>): Candidate<Entry>[] {
    return this.#named(configMap.namespace, this.#namings.get(keyOf(configMap))?.names ?? []);
  }

  /** From the watch. Without `configMap`, it has gone. */
  observe(identity: Named, configMap: KubeObject | undefined): void {
    for (const keys of this.#overtaken) keys.add(keyOf(identity));
    this.#set(identity, configMap);
  }

  beginSearch(namespace: string | undefined): DataSearch {
    const [covers, overtaken, listed] = [this.candidates.latest, new Set<string>(), new Set<string>()];
    this.#overtaken.add(overtaken);
    const put = (configMap: KubeObject) => {
      const key = keyOf(configMap.metadata);
      if (!overtaken.has(key)) this.#set(configMap.metadata, configMap);
      if (this.#namings.has(key)) listed.add(key);
    };
    const end = (isComplete: boolean) => {
      if (!this.#overtaken.delete(overtaken) || !isComplete) return;
      for (const [key, { configMap }] of this.#namings) {
        const isInside = namespace === undefined || configMap.namespace === namespace;
        if (isInside && !listed.has(key) && !overtaken.has(key)) this.#set(configMap, undefined);
      }
      this.#cover(namespace, covers);
    };
    return { put, end };
  }

  report(synced: boolean, error?: ApiError): void {
    Object.assign(this, { synced, error });
    this.events.statusChanged();
  }

  /** No policy needs it any more. */
  close(): void {
    for (const { configMap } of this.#namings.values()) this.candidates.remove(configMap);
    this.#overtaken.clear();
  }

  #cover(namespace: string | undefined, serial: number): void {
    if (namespace === this.namespace) this.covers = Math.max(this.covers, serial);
    else this.#coversIn.set(namespace, Math.max(serial, this.coversIn(namespace)));
    for (const [place, covered] of this.#coversIn) {
      const [any] = this.candidates.inNamespace(place);
      if (!any || covered <= this.covers) this.#coversIn.delete(place);
    }
  }

  #set(identity: Named, object: KubeObject | undefined): void {
    const { candidates, kind } = this;
    const [key, { namespace }] = [keyOf(identity), identity];
    const former = this.#namings.get(key);
    const names = object ? this.#namesIn(object) : [];
    if (!former && names.length === 0) return;

    const isSame = names.length > 0 && former?.configMap.uid === object?.metadata.uid;
    if (former) {
      for (const name of former.names) this.#byNamed.delete(keyOf({ namespace, name }), former.configMap);
      if (!isSame) candidates.remove(former.configMap);
      this.#namings.delete(key);
    }
    if (object && names.length > 0) {
      const configMap = former && isSame ? former.configMap : candidates.add(undefined, kind, object.metadata);
      candidates.describe(configMap, kind, object);
      for (const name of names) this.#byNamed.add(keyOf({ namespace, name }), configMap);
      this.#namings.set(key, { configMap, names });
    }
    this.events.usersChanged(this.#named(namespace, [...(former?.names ?? []), ...names]));
  }

  #namesIn(configMap: KubeObject): string[] {
    const { namespace, uid } = configMap.metadata;
    const [data, names] = [at(configMap, 'data'), new Set<string>()];
    const texts = isRecord(data) ? Object.entries(data).flat().map(String) : [];
    for (const word of new Set(texts.flatMap((text) => [...wordsIn(text)]))) {
      // The candidate's own string, since a word would keep all of its text in memory.
      for (const candidate of this.candidates.at(namespace, word)) if (candidate.uid !== uid) names.add(candidate.name);
    }
    return [...names];
  }

  #named(namespace: string | undefined, names: readonly string[]): Candidate<Entry>[] {
    return [...new Set(names)].flatMap((name) => [...this.candidates.at(namespace, name)]);
  }
}
