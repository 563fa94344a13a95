import { CORE_SCHEMA, loadAll, mergeTag, YAMLException } from 'js-yaml';

const SCHEMA = CORE_SCHEMA.withTags(mergeTag);

/** A mapping in a document that holds credentials. A fault names the field and never quotes its value. */
export class Fields {
  readonly #values: ReadonlyMap<string, unknown>;

  private constructor(
    value: unknown,
    private readonly path: string,
  ) {
    const mapping = value ?? {};
    if (typeof mapping !== 'object' || Array.isArray(mapping)) throw new Error(`${path || 'it'} is not a mapping`);
    this.#values = new Map(Object.entries(mapping).filter(([, field]) => field !== null));
  }

  /** Takes YAML or JSON. Text with no document in it has no fields. */
  static parse(text: string): Fields {
    try {
      return new Fields(loadAll(text, { schema: SCHEMA, json: true })[0], '');
    } catch (error) {
      if (!(error instanceof YAMLException)) throw error;
      // Its own message quotes the text.
      throw new Error(`line ${(error.mark?.line ?? 0) + 1} is not valid YAML or JSON`);
    }
  }

  get keys(): string[] {
    return [...this.#values.keys()];
  }

  /** The fields that are neither lists nor mappings, each as text. */
  get scalars(): Record<string, string | undefined> {
    return Object.fromEntries(
      this.keys.flatMap((key) => (typeof this.raw(key) === 'object' ? [] : [[key, this.text(key)]])),
    );
  }

  raw(key: string): unknown {
    return this.#values.get(key);
  }

  /** As in Go, an empty string is the same as none. */
  text(key: string): string | undefined {
    return asText(this.raw(key) ?? '', this.#pathTo(key)) || undefined;
  }

  /** kubectl reads YAML 1.1, which has more words for true. */
  flag(key: string): boolean {
    return /^(true|yes|y|on)$/i.test(this.text(key) ?? '');
  }

  texts(key: string): string[] {
    return this.#list(key, asText);
  }

  mapping(key: string): Fields {
    return new Fields(this.raw(key), this.#pathTo(key));
  }

  mappings(key: string): Fields[] {
    return this.#list(key, (item, path) => new Fields(item, path));
  }

  #list<Item>(key: string, read: (item: unknown, path: string) => Item): Item[] {
    const items = this.raw(key) ?? [];
    if (!Array.isArray(items)) throw new Error(`${this.#pathTo(key)} is not a list`);
    return items.map((item, index) => read(item, `${this.#pathTo(key)}[${index}]`));
  }

  #pathTo(key: string): string {
    return this.path ? `${this.path}.${key}` : key;
  }
}

function asText(value: unknown, path: string): string {
  if (typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean') return String(value);
  throw new Error(`${path} is not a string`);
}
