import { Failure } from '../../expression/cel/failure.ts';
import { parseDuration } from '../../expression/cel/library/go-text.ts';
import { HOUR, parseDuration as parseOurs, SECOND, type Duration } from '../../runtime/duration.ts';
import { quote, textIn } from './cel-text.ts';
import { all, ALWAYS, any, where, type Formula } from './formula.ts';
import { refuse, Unsayable, type Notes } from './obstacle.ts';

export type Relation = '<' | '<=' | '>' | '>=';

export const MIRRORED = { '<': '>', '<=': '>=', '>': '<', '>=': '<=' } as const;

/** A time that an object holds. */
export interface Clock {
  /** Each `since` that reads it. A condition has one for each status. */
  readonly since: readonly string[];
  /** `since` takes more forms of a time than Kyverno does, and for an absent annotation takes creation. */
  readonly guard: Formula;
  /** Kyverno can read it. */
  readonly readable: Formula;
}

/** A time or a duration, as a sum: so many times now, so many times a clock, and a constant. */
export interface Term {
  readonly now: number;
  readonly clocks: readonly { readonly clock: Clock; readonly sign: number }[];
  readonly offset: Duration;
}

export const NOW: Term = { now: 1, clocks: [], offset: 0 };

export function lasting(offset: Duration): Term {
  return { now: 0, clocks: [], offset };
}

export function reading(clock: Clock): Term {
  return { now: 0, clocks: [{ clock, sign: 1 }], offset: 0 };
}

export function plus(a: Term, b: Term, sign = 1): Term {
  const clocks = [...a.clocks, ...b.clocks.map((entry) => ({ ...entry, sign: entry.sign * sign }))];
  return { now: a.now + sign * b.now, clocks, offset: a.offset + sign * b.offset };
}

export function minus(a: Term, b: Term): Term {
  return plus(a, b, -1);
}

export function goDuration(text: string): Duration | undefined {
  try {
    return Number(parseDuration(text).nanos) / 1e6;
  } catch (error) {
    if (error instanceof Failure) return undefined;
    throw error;
  }
}

/** Why a comparison with this text never holds. */
export function notADuration(text: string): string {
  const meant = parseOurs(text);
  const advice = meant === undefined ? 'one such as 36h' : `${meant / HOUR}h`;
  return `${text} is not a duration to Kyverno, so this is never true there. If it should delete, write ${advice} and convert again`;
}

const FORMATS = {
  time: '[0-9-]{10}T[0-9]{2}:[0-9]{2}:[0-9.]+(Z|[+-][0-9]{2}:[0-9]{2})',
  date: '[0-9-]{10}',
};

export type Format = keyof typeof FORMATS;

export const CREATION = ['metadata', 'creationTimestamp'];

/** By Kubernetes' conventions such a field holds a time in RFC 3339. */
export function isTimeField(path: readonly string[]): boolean {
  return /[a-z](Time|Timestamp)$/.test(path.at(-1) ?? '') && (path[0] !== 'metadata' || path.length === 2);
}

export function clockAt(path: readonly string[], format: Format = 'time', orCreation = false): Clock {
  const [root, map, key] = path;
  const isAnnotation = root === 'metadata' && map === 'annotations' && path.length === 3;
  if (format === 'date' && isTimeField(path)) refuse('its layout does not fit that time, so this is never true there');
  if (path.join() === CREATION.join()) return { since: ['creation'], guard: ALWAYS, readable: ALWAYS };
  if (!isAnnotation && (orCreation || path.some((step) => !/^[\w-]+$/.test(step)))) {
    refuse(`since cannot read ${path.join('.')}${orCreation ? ' with a default' : ''}`);
  }
  const pattern = orCreation ? `(${FORMATS[format]})?` : FORMATS[format];
  const readable = where(`${textIn(path)}.matches(${quote(`^${pattern}$`)})`);
  const since = isAnnotation ? `annotation:${key ?? ''}` : `field:${path.join('.')}`;
  return { since: [since], guard: isTimeField(path) ? ALWAYS : readable, readable };
}

export function clockOfCondition(type: string, status: string | undefined, readable: Formula): Clock {
  const statuses = status === undefined ? ['True', 'False', 'Unknown'] : [status];
  return { since: statuses.map((one) => `condition:${type}=${one}`), guard: ALWAYS, readable };
}

/** Whether Kyverno can work out these terms. */
export function isReadable(...terms: Term[]): Formula {
  return all(...terms.flatMap(({ clocks }) => clocks.map(({ clock }) => clock.readable)));
}

/** The `since` and `ttl` of a comparison, if it says that a time of the object lies far enough back. */
export function ageTest(left: Term, relation: Relation, right: Term, notes: Notes): Formula {
  const { now, clocks, offset } = relation.startsWith('>') ? minus(left, right) : minus(right, left);
  const [only, another] = clocks;
  if (!only || another || Math.abs(now) !== 1 || only.sign !== -now) {
    refuse('a ttl can only compare one time of the object with now');
  }
  if (now < 0) throw new Unsayable('it takes objects while they are young, and a ttl only when they are old');
  if (offset > 0) notes.differ('an object goes when its time has come, and not ahead of it');
  const { since, guard } = only.clock;
  if (since.some((one) => one.startsWith('annotation:'))) {
    notes.differ('a time in an annotation that is before the creation of its object counts as that');
  }
  const ttl = Math.max(0, Math.ceil(-offset / SECOND) * SECOND);
  const ages = since.map((one): Formula => ({ is: 'age', since: one, ttl }));
  return all(any(...ages), guard);
}
