import { isRecord } from '../../api/json.ts';
import { fail } from './failure.ts';

/** An int is a bigint, and a double a number. */
export type Value = Scalar | List | Mapping | Optional;
type Scalar = null | boolean | bigint | number | string | Uint8Array | Uint | Timestamp | Duration | TypeName;

export function int64(value: bigint): bigint {
  return BigInt.asIntN(64, value) === value ? value : fail('integer overflow');
}

export class Uint {
  constructor(readonly value: bigint) {
    if (BigInt.asUintN(64, value) !== value) fail('unsigned integer overflow');
  }
}

export const NANOS_PER_SECOND = 1_000_000_000n;
const YEAR_1 = -62_135_596_800n * NANOS_PER_SECOND;
const YEAR_10000 = 253_402_300_800n * NANOS_PER_SECOND;

export class Timestamp {
  /** `offset` is the one that it was written with, in seconds, which string() shows again. */
  constructor(
    readonly nanos: bigint,
    readonly offset = 0,
  ) {
    if (nanos < YEAR_1 || nanos >= YEAR_10000) fail('timestamp overflow');
  }

  /** Since 1970, rounded down. */
  get seconds(): bigint {
    return (this.nanos - YEAR_1) / NANOS_PER_SECOND + YEAR_1 / NANOS_PER_SECOND;
  }

  get nanosOfSecond(): bigint {
    return (this.nanos - YEAR_1) % NANOS_PER_SECOND;
  }
}

export class Duration {
  constructor(readonly nanos: bigint) {
    int64(nanos);
  }
}

/** What type() gives. */
export class TypeName {
  constructor(readonly name: string) {}
}

export class Optional {
  static readonly none = new Optional(undefined);

  constructor(readonly value: Value | undefined) {}
}

/** A view of an array, so that an object's lists need no copy. */
export abstract class List {
  abstract readonly size: number;
  /** False if it came from the keys of a map, which Kubernetes visits in random order. */
  abstract readonly ordered: boolean;
  protected abstract item(index: number): Value;

  at(index: number): Value | undefined {
    this.#needOrder();
    return index >= 0 && index < this.size ? this.item(index) : undefined;
  }

  inOrder(): Value[] {
    this.#needOrder();
    return [...this];
  }

  *[Symbol.iterator](): Generator<Value> {
    for (let index = 0; index < this.size; index++) yield this.item(index);
  }

  #needOrder(): void {
    if (!this.ordered && this.size > 1) fail("the order of a map's keys is not defined");
  }
}

class ArrayList<Item> extends List {
  readonly #read: (item: Item | null) => Value;
  readonly #ordered: boolean;

  constructor(
    readonly items: readonly Item[],
    read: (item: Item | null) => Value,
    ordered: boolean,
  ) {
    super();
    this.#read = read;
    this.#ordered = ordered;
  }

  get size(): number {
    return this.items.length;
  }

  get ordered(): boolean {
    return this.#ordered;
  }

  protected item(index: number): Value {
    return this.#read(this.items[index] ?? null);
  }
}

export function toList(items: readonly Value[], ordered = true): List {
  return new ArrayList(items, (item) => item, ordered);
}

export abstract class Mapping {
  abstract has(key: Value): boolean;
  abstract get(key: Value): Value | undefined;
  abstract keys(): List;
}

class JsonMapping extends Mapping {
  constructor(readonly fields: Readonly<Record<string, unknown>>) {
    super();
  }

  has(key: Value): boolean {
    return this.#field(key) !== undefined;
  }

  get(key: Value): Value | undefined {
    const field = this.#field(key);
    return field === undefined ? undefined : fromJson(field);
  }

  keys(): List {
    const present = Object.keys(this.fields).filter((key) => this.has(key));
    return toList(present, false);
  }

  #field(key: Value): unknown {
    if (typeof key !== 'string') fail('the key is not a string');
    return Object.hasOwn(this.fields, key) ? this.fields[key] : undefined;
  }
}

export class LiteralMapping extends Mapping {
  readonly entries = new Map<unknown, readonly [Value, Value]>();

  constructor(entries: readonly (readonly [Value, Value])[]) {
    super();
    for (const entry of entries) this.entries.set(identityOf(entry[0]), entry);
    if (this.entries.size < entries.length) fail('a key is repeated');
  }

  has(key: Value): boolean {
    return this.entries.has(identityOf(key));
  }

  get(key: Value): Value | undefined {
    return this.entries.get(identityOf(key))?.[1];
  }

  keys(): List {
    const keys = Array.from(this.entries.values(), ([key]) => key);
    return toList(keys, false);
  }
}

function identityOf(key: Value): string | boolean | bigint {
  if (typeof key === 'string' || typeof key === 'boolean' || typeof key === 'bigint') return key;
  return key instanceof Uint ? key.value : fail('the key is not a string, an integer or a boolean');
}

/** Wraps one level of JSON. What lies below is wrapped when it is read. */
export function fromJson(json: unknown): Value {
  if (typeof json === 'string' || typeof json === 'boolean') return json;
  if (Array.isArray(json)) return new ArrayList<unknown>(json, fromJson, true);
  if (isRecord(json)) return new JsonMapping(json);
  if (typeof json !== 'number') return null;
  if (Number.isSafeInteger(json)) return BigInt(json);
  // Kubernetes has every digit of an int64, and JSON.parse has rounded this one.
  return Number.isInteger(json) && Math.abs(json) <= 2 ** 63 ? fail('the integer is too large to read exactly') : json;
}
