import { FreezeSpec } from '../api/freeze.ts';
import type { Instant } from '../runtime/duration.ts';
import { parseTime } from '../runtime/timestamp.ts';
import { checkSpec } from './check.ts';
import type { Fault } from '../api/fault.ts';
import { Globs } from './glob.ts';

export interface Freeze {
  readonly name: string;
  readonly reason: string;
  readonly from: Instant;
  /** Present for one in the cluster. It held nothing before then. */
  readonly createdAt?: Instant | undefined;
  readonly until: Instant;
  /** Absent if it holds everywhere. */
  readonly namespaces: Globs | undefined;
}

export function compileFreeze(name: string, unchecked: unknown): { freeze: Freeze } | { faults: readonly Fault[] } {
  const checked = checkSpec(FreezeSpec, unchecked);
  if ('faults' in checked) return checked;
  const { spec } = checked;
  const faults = (['from', 'until'] as const)
    .filter((field) => spec[field] !== undefined && parseTime(spec[field]) === undefined)
    .map((field) => ({ field: `spec.${field}`, message: 'there is no such date or time' }));
  if (faults.length > 0) return { faults };
  const [from = -Infinity, until = Infinity] = [parseTime(spec.from), parseTime(spec.until)];
  return {
    freeze: { name, reason: spec.reason, from, until, namespaces: spec.namespaces && new Globs(spec.namespaces) },
  };
}
