import { packUid, unpackUuid, UUID } from '../api/uid.ts';
import { isAnnotated, type ObjectSummary, type Traits } from '../policy/evaluate/summary.ts';
import { type Instant, SECOND } from '../runtime/duration.ts';

/** V8 holds a whole number below this in the field itself, and any other in an allocation of its own. */
const SMALL = 2 ** 31;
const EPOCH = Date.UTC(2020, 0, 1);

/** The summary of an ordinary live object, in two thirds of the memory. The store may hold a million. */
export class PackedSummary implements ObjectSummary {
  readonly name: string;
  readonly namespace: string | undefined;
  readonly traits: Traits;
  readonly packedUid: string;
  readonly #version: number;
  readonly #createdSecond: number;

  /** The same summary, packed if that loses nothing. */
  static of(summary: ObjectSummary): ObjectSummary {
    const { uid, resourceVersion, createdAt, termination, protectedUntil } = summary;
    const [version, second] = [Number(resourceVersion), (createdAt - EPOCH) / SECOND];
    const fits = isSmall(version) && String(version) === resourceVersion && isSmall(second) && UUID.test(uid);
    const isOrdinary =
      !termination && !isAnnotated(summary) && protectedUntil === undefined && summary.record === undefined;
    return fits && isOrdinary ? new PackedSummary(summary, version, second) : summary;
  }

  private constructor({ name, namespace, traits, uid }: ObjectSummary, version: number, second: number) {
    this.name = name;
    this.namespace = namespace;
    this.traits = traits;
    this.packedUid = packUid(uid);
    // Without this, the result of a division would still be allocated.
    this.#version = version | 0;
    this.#createdSecond = second | 0;
  }

  get uid(): string {
    return unpackUuid(this.packedUid);
  }

  get resourceVersion(): string {
    return String(this.#version);
  }

  get createdAt(): Instant {
    return EPOCH + this.#createdSecond * SECOND;
  }

  get termination(): undefined {
    return undefined;
  }
}

function isSmall(number: number): boolean {
  return Number.isInteger(number) && Math.abs(number) < SMALL;
}
