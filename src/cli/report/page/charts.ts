import { sumOf } from '../../../preview/report/daily.ts';
import { DAY } from '../../../runtime/duration.ts';
import { END_OF_TIME } from '../../../runtime/timestamp.ts';
import { counted, formatCount, MEASURES, NO_OWNER } from '../figures.ts';
import { PAST_DAYS, startOfDay, type Overview } from '../overview.ts';
import { drawBars, type Bar } from './bars.ts';
import { dayOf, weekdayOf } from './dates.ts';
import { markup, shortened, type Markup } from './markup.ts';

const COLOURS = 5;
const MOST_SLOTS = 45;
const LONGEST_OWNER = 40;

/** The owners with the most to lose each have a colour, and the rest share one. */
function seriesOf({ owners }: Overview) {
  const named = [...owners]
    .flatMap(([owner, { upcoming }]) => (owner !== undefined && upcoming > 0 ? { owner, upcoming } : []))
    .sort((a, b) => b.upcoming - a.upcoming)
    .map(({ owner }) => owner);
  const others = named.slice(COLOURS);
  const [only] = others.length === 1 ? others : [];
  const rest = only === undefined ? counted(others.length, 'other owner') : shortened(only, LONGEST_OWNER);
  return [
    ...named.slice(0, COLOURS).map((owner, index) => {
      return { label: shortened(owner, LONGEST_OWNER), colour: `owner-${index}`, members: [owner] };
    }),
    ...(others.length > 0 ? [{ label: rest, colour: 'others', members: others }] : []),
    ...(owners.get(undefined)?.upcoming ? [{ label: NO_OWNER, colour: 'nobody', members: [undefined] }] : []),
  ];
}

export function timeline(overview: Overview): Markup {
  const { at, within, days } = overview;
  const first = startOfDay(at);
  const length = (Math.max(startOfDay(Math.min(at + within, END_OF_TIME)), ...days.keys()) - first) / DAY + 1;
  const step = Math.ceil(length / MOST_SLOTS) * DAY;
  const starts = Array.from({ length: Math.ceil((length * DAY) / step) }, (_, slot) => first + slot * step);
  const series = seriesOf(overview);
  const bars = starts.flatMap((start, slot) => {
    const counts = [...days].flatMap(([day, byOwner]) => (day >= start && day < start + step ? byOwner : []));
    return series.flatMap(({ label, colour, members }): Bar | [] => {
      let value = 0;
      for (const byOwner of counts) for (const owner of members) value += byOwner.get(owner) ?? 0;
      const tooltip = `${step > DAY ? 'From ' : ''}${dayOf(start)}, ${label}: ${counted(value, 'object')}`;
      return value > 0 ? { slot, value, tooltip, colour: `var(--${colour})` } : [];
    });
  });
  const chart = drawBars({
    description: `Objects that go in each ${step > DAY ? counted(step / DAY, 'day') : 'day'}, by owner`,
    slots: starts.map(starts.length <= 8 ? weekdayOf : dayOf),
    bars,
    format: formatCount,
  });
  return markup`${chart}<ul class="legend">${series.map(({ label, colour }) => markup`<li class="${colour}">${label}</li>`)}</ul>`;
}

/** One chart for each measure that has anything to show. Radio buttons choose among them, with no script. */
export function freedEachDay({ daily, firstDay }: Overview): Markup {
  const total = sumOf(daily);
  const measures = MEASURES.filter(({ field }) => total[field] > 0);
  const slots = Array.from({ length: PAST_DAYS }, (_, slot) => dayOf(firstDay + slot * DAY));
  const charts = measures.map(({ field, title, format }) => {
    const bars = daily.map((day) => ({
      slot: Math.min(PAST_DAYS - 1, (Date.parse(day.date) - firstDay) / DAY),
      value: day[field],
      colour: 'var(--freed)',
      tooltip: `${dayOf(Date.parse(day.date))}: ${format(day[field])}`,
    }));
    const base = field.endsWith('Bytes') ? 1024 : 10;
    const chart = drawBars({ description: `${title}, for each day`, slots, bars, format, base });
    return markup`<div class="measure ${field}">${chart}</div>`;
  });
  const choices = measures.map(
    ({ field, title, format }, index) =>
      markup`<label><input type="radio" name="measure" value="${field}"${index === 0 && ' checked'}>${title} <b>${format(total[field])}</b></label>`,
  );
  return markup`${charts}<div class="choices" role="radiogroup" aria-label="What the chart shows">${choices}</div>`;
}
