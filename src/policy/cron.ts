/** One of the five fields of a schedule. */
interface Field {
  readonly min: number;
  readonly max: number;
  /** Of the values from `min` upwards. */
  readonly names?: readonly string[];
}

const FIELDS: readonly Field[] = [
  { min: 0, max: 59 },
  { min: 0, max: 23 },
  { min: 1, max: 31 },
  { min: 1, max: 12, names: 'jan feb mar apr may jun jul aug sep oct nov dec'.split(' ') },
  { min: 0, max: 6, names: 'sun mon tue wed thu fri sat'.split(' ') },
];

const DESCRIPTORS = new Map([
  ['@hourly', '0 * * * *'],
  ['@daily', '0 0 * * *'],
  ['@midnight', '0 0 * * *'],
  ['@weekly', '0 0 * * 0'],
  ['@monthly', '0 0 1 * *'],
  ['@yearly', '0 0 1 1 *'],
  ['@annually', '0 0 1 1 *'],
]);

/** Kubernetes ignores what follows a star and a hyphen. */
const RANGE = /^(?:(?<star>[*?])(?:-[^/]*)?|(?<low>\w+)(?:-(?<high>\w+))?)(?:\/(?<step>\d{1,18}))?$/;

export interface Crontab {
  /** Each field that a CronJob takes is here `*` or a list of numbers, which every cron reads alike. */
  readonly pattern: string;
  /** Whether a CronJob takes all of it, and its days are ones that every month has. */
  readonly surelyTicks: boolean;
}

/** Reads a schedule as robfig/cron does for a CronJob. A field that it would refuse, such as `L`, stays as written. */
export function readCrontab(text: string): Crontab {
  const written = (DESCRIPTORS.get(text) ?? text).split(/\s+/);
  const read = FIELDS.map((field, index) => readField(written[index] ?? '', field));
  const [, , days] = read;
  return {
    pattern: written.map((part, index) => read[index]?.toString() ?? part).join(' '),
    surelyTicks:
      written.length === FIELDS.length &&
      !read.includes(undefined) &&
      (days === '*' || (days ?? []).some((day) => day <= 28)),
  };
}

/** A star is more than all the values: it leaves the choice of days to the other of the two day fields. */
type Values = '*' | number[];

function readField(text: string, field: Field): Values | undefined {
  const values = new Set<number>();
  let hasStar = false;
  for (const part of text.split(',').filter(Boolean)) {
    const range = readRange(part, field);
    if (!range) return undefined;
    if (range === '*') hasStar = true;
    else for (const value of range) values.add(value);
  }
  if (hasStar) return '*';
  return values.size > 0 ? [...values] : undefined;
}

function readRange(text: string, field: Field): Values | undefined {
  const { star, low = '', high, step } = RANGE.exec(text)?.groups ?? {};
  const stride = Number(step ?? 1);
  if (star && stride === 1) return '*';
  const first = star ? field.min : readValue(low, field);
  const last = high === undefined && step !== undefined ? field.max : readValue(high ?? low, field);
  if (!(field.min <= first && first <= last && last <= field.max && stride > 0)) return undefined;
  return Array.from({ length: Math.floor((last - first) / stride) + 1 }, (_, index) => first + index * stride);
}

function readValue(text: string, { min, names = [] }: Field): number {
  if (/^\d+$/.test(text)) return Number(text);
  const index = names.indexOf(text.toLowerCase());
  return index < 0 ? NaN : min + index;
}
