import { valueOf } from '../../api/labels.ts';
import type { KubeObject } from '../../api/object.ts';
import type { Tool } from '../../api/schema.ts';
import { editDistance, likeliest } from '../suggest.ts';
import { parseDuration, UNITS, type Duration, type Instant } from '../../runtime/duration.ts';
import { parseTime } from '../../runtime/timestamp.ts';

export const KEEP = 'kubesweep.io/keep';
export const RENEWED = 'kubesweep.io/renewed';
export const NOT_BEFORE = 'kubesweep.io/not-before';
const PREFIX = 'kubesweep.io/';
const OWN_MARKS = ['ttl', 'expires', 'renewed', 'not-before', 'keep'];
const MAX_MARK_LENGTH = 64;

/** What one mark says. `forever` is an infinite ttl. */
type Meaning = { readonly ttl: Duration } | { readonly expires: Instant };

export type Mark = Meaning & { readonly tool: Tool; readonly key: string };

export interface Marks {
  readonly deadlines: readonly Mark[];
  readonly renewed: Instant | undefined;
  readonly notBefore: Instant | undefined;
  /** What is wrong, by the key of each mark that cannot be read or was nearly written. */
  readonly unreadable: ReadonlyMap<string, string>;
}

type Place = 'annotations' | 'labels';

interface Format {
  readonly tool: Tool;
  readonly key: string;
  readonly place: Place;
  readonly read: (text: string) => Meaning | undefined;
  readonly wanted: string;
}

const A_TIME = 'a date, or a time with a zone such as 2027-01-05T10:00:00Z';

/* Other tools' marks are read only in the forms that those tools take at face value. */
const formats: readonly Format[] = [
  {
    tool: 'kubesweep',
    key: 'kubesweep.io/ttl',
    place: 'annotations',
    read: (text) => lasting(/^\s*forever\s*$/i.test(text) ? Infinity : typedDuration(text)),
    wanted: 'a duration in s, m, h, d or w such as 30m or 7d, or forever',
  },
  {
    tool: 'kubesweep',
    key: 'kubesweep.io/expires',
    place: 'annotations',
    read: (text) => until(text.trim()),
    wanted: A_TIME,
  },
  {
    tool: 'kube-janitor',
    key: 'janitor/ttl',
    place: 'annotations',
    read: (text) => lasting(janitorDuration(text)),
    wanted: 'one whole number and a unit (s, m, h, d or w) such as 7d, or forever',
  },
  {
    tool: 'kube-janitor',
    key: 'janitor/expires',
    place: 'annotations',
    read: (text) => (/^[\d-]{10}(T\d\d:\d\d(:\d\dZ)?)?$/.test(text) ? until(text.replace(/T.{5}$/, '$&Z')) : undefined),
    wanted: '2027-01-05T10:00:00Z, 2027-01-05T10:00 or 2027-01-05',
  },
  {
    tool: 'kyverno',
    key: 'cleanup.kyverno.io/ttl',
    place: 'labels',
    read: (text) =>
      /^\d{4}-\d\d-\d\d(T\d{6}Z)?$/.test(text)
        ? until(text.replace(/T(..)(..)/, 'T$1:$2:'))
        : lasting(/^(\d+(\.\d\d?)?[hms])+$/.test(text) ? typedDuration(text) : parseDuration(text)),
    wanted: 'a duration such as 2h or 7d, 2027-01-05T100000Z or 2027-01-05',
  },
];

export function toolOf(key: string): Tool | undefined {
  return formats.find((format) => format.key === key)?.tool;
}

/** Reads every tool's marks, trusted or not, since any of them may postpone a deletion. */
export function readMarks({ metadata }: KubeObject): Marks {
  const unreadable = new Map([...slipsIn(metadata, 'annotations'), ...slipsIn(metadata, 'labels')]);
  function value<Value>(key: string, place: Place, read: (text: string) => Value | undefined, wanted: string) {
    const text = valueOf(metadata[place], key);
    if (text === undefined) return undefined;
    const meaning = text.length <= MAX_MARK_LENGTH ? read(text) : undefined;
    if (meaning === undefined && !unreadable.has(key)) {
      unreadable.set(key, `${key} is ${JSON.stringify(text.slice(0, MAX_MARK_LENGTH))}; write ${wanted}`);
    }
    return meaning;
  }

  const deadlines: Mark[] = [];
  for (const { tool, key, place, read, wanted } of formats) {
    const meaning = value(key, place, read, wanted);
    if (meaning) deadlines.push({ tool, key, ...meaning });
  }
  const renewed = value(RENEWED, 'annotations', typedTime, A_TIME);
  return { deadlines, renewed, notBefore: value(NOT_BEFORE, 'annotations', typedTime, A_TIME), unreadable };
}

/** The mark of kubesweep's own that this key is, or nearly is, in its prefix or its name. */
function meantBy(key: string): string | undefined {
  const [, tool = '', name = ''] = /^(k[a-z-]{6,10})(?:\.[a-z]+)?[/.](.+)$/i.exec(key) ?? [];
  const mark = name && (/^keep\b/i.test(name) ? 'keep' : likeliest(name, OWN_MARKS));
  return mark && editDistance(tool.toLowerCase(), 'kubesweep') <= 2 ? PREFIX + mark : undefined;
}

/** A near miss was probably meant to save the object. */
function* slipsIn(metadata: KubeObject['metadata'], place: Place): Generator<[meant: string, fault: string]> {
  for (const key in metadata[place]) {
    const meant = meantBy(key);
    if (meant === undefined) continue;
    const isMisplaced = place === 'labels' && key !== KEEP && valueOf(metadata.annotations, key) === undefined;
    if (key !== meant) yield [meant, `${key} is not a mark; write ${meant}`];
    else if (isMisplaced) yield [meant, `${key} is a label; make it an annotation`];
  }
}

/** The key of an object's keep mark. A near miss protects wherever the mark would. */
export function keepMarkOf({ metadata }: KubeObject): string | undefined {
  for (const marks of [metadata.annotations, metadata.labels]) {
    for (const key in marks) if (meantBy(key) === KEEP && marks[key] !== 'false') return key;
  }
  return undefined;
}

/** kube-janitor takes zero to mean never. */
function janitorDuration(text: string): Duration | undefined {
  if (/^0+[smhdw]$/.test(text) || text.toLowerCase() === 'forever') return Infinity;
  return /^\d+[smhdw]$/.test(text) ? parseDuration(text) : undefined;
}

const UNIT_WORDS = /^(s(ecs?|econds?)?|m(ins?|inutes?)?|h(rs?|ours?)?|d(ays?)?|w(ks?|eeks?)?)$/i;

/** A duration as people type one: `7D`, `2 hours`, `1.5h`, `1 day and 6 hours`. */
function typedDuration(text: string): Duration | undefined {
  let total: Duration | undefined;
  let rest = text.trim();
  let previous = '';
  while (rest !== '') {
    const [whole = '', count, word = ''] = /^(\d{1,9}(?:\.\d\d?)?)\s*([a-z]+)[\s,]*(?:and\s+)?/i.exec(rest) ?? [];
    const unit = word.charAt(0).toLowerCase();
    // A capital M is months to many people, unless it follows hours.
    if (!UNIT_WORDS.test(word) || (word === 'M' && previous !== 'h')) return undefined;
    total = (total ?? 0) + Math.round(Number(count) * (UNITS.get(unit) ?? NaN));
    rest = rest.slice(whole.length);
    previous = unit;
  }
  return total;
}

function lasting(ttl: Duration | undefined): Meaning | undefined {
  return ttl === undefined ? undefined : { ttl };
}

/** A zero time is what a program writes for "not set", so it is not taken as "long ago". */
function until(text: string): Meaning | undefined {
  const expires = parseTime(text);
  return expires === undefined || expires <= 0 ? undefined : { expires };
}

function typedTime(text: string): Instant | undefined {
  return parseTime(text.trim());
}
