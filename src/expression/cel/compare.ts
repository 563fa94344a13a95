import { fail } from './failure.ts';
import { Duration, List, Mapping, Optional, Timestamp, TypeName, Uint, type Value } from './value.ts';

/** Values of different types are unequal, except for numbers. */
export function equal(a: Value | undefined, b: Value | undefined): boolean {
  if (a === undefined || b === undefined || typeof a === 'string') return a === b;
  if (a instanceof List) {
    return b instanceof List && a.size === b.size && a.inOrder().every((item, index) => equal(item, b.at(index)));
  }
  if (a instanceof Mapping) {
    if (!(b instanceof Mapping)) return false;
    const keys = [...a.keys()];
    return keys.length === b.keys().size && keys.every((key) => equal(a.get(key), b.get(key)));
  }
  if (a instanceof Optional) return b instanceof Optional && equal(a.value, b.value);
  if (a instanceof TypeName) return b instanceof TypeName && a.name === b.name;
  return a === b || difference(a, b) === 0;
}

/** Negative if `a` comes first, and positive if `b` does. */
export function compare(a: Value, b: Value): number {
  const order = difference(a, b);
  return Number.isNaN(order) ? fail('these values have no order') : order;
}

function difference(a: Value, b: Value): number {
  const [x, y] = [a instanceof Uint ? a.value : a, b instanceof Uint ? b.value : b];
  if (typeof x === 'bigint' && typeof y === 'bigint') return Number(x - y);
  // Beside a double, Kubernetes rounds an integer to a double.
  if (isNumber(x) && isNumber(y)) return Number(x) === Number(y) ? 0 : Number(x) - Number(y);
  if (typeof x === 'boolean' && typeof y === 'boolean') return Number(x) - Number(y);
  // Go orders strings by their UTF-8, and JavaScript by their UTF-16.
  if (typeof x === 'string' && typeof y === 'string') return Buffer.compare(Buffer.from(x), Buffer.from(y));
  if (x instanceof Uint8Array && y instanceof Uint8Array) return Buffer.compare(x, y);
  if (x instanceof Timestamp && y instanceof Timestamp) return Number(x.nanos - y.nanos);
  if (x instanceof Duration && y instanceof Duration) return Number(x.nanos - y.nanos);
  return NaN;
}

function isNumber(value: Value): value is bigint | number {
  return typeof value === 'bigint' || typeof value === 'number';
}
