import { axisX, axisY, barY, gridY, plot, ruleY, text } from '@observablehq/plot';
import { parseHTML } from 'linkedom';
import { printable } from '../../../runtime/printable.ts';
import { Markup } from './markup.ts';

/** One part of a bar. Those of one slot are stacked. */
export interface Bar {
  readonly slot: number;
  readonly value: number;
  /** A CSS colour. */
  readonly colour: string;
  readonly tooltip: string;
}

export interface Chart {
  /** For those who cannot see it. */
  readonly description: string;
  /** The label of each slot. */
  readonly slots: readonly string[];
  readonly bars: readonly Bar[];
  readonly format: (value: number) => string;
  /** The axis has round multiples of a power of this. */
  readonly base?: number;
}

const MOST_LABELS = 8;

export function drawBars({ description, slots, bars, format, base = 10 }: Chart): Markup {
  const domain = slots.map((_, slot) => slot);
  const totals = domain.map((slot) => ({
    slot,
    value: bars.reduce((sum, bar) => sum + (bar.slot === slot ? bar.value : 0), 0),
  }));
  const highest = Math.max(...totals.map(({ value }) => value));
  const ticks = ticksUpTo(highest, base);
  const isRoomy = slots.length <= MOST_LABELS;
  const every = isRoomy ? 1 : Math.ceil(slots.length / 5);
  const { document } = parseHTML('<html></html>') as { document: unknown };
  const svg: unknown = plot({
    document,
    className: 'plot',
    ariaLabel: description,
    ...{ width: 520, height: 220, marginLeft: 58, marginRight: 10, marginTop: 24, marginBottom: 30 },
    x: { domain, padding: isRoomy ? 0.3 : 0.2 },
    y: { domain: [0, ticks.at(-1) ?? highest] },
    color: { type: 'identity' },
    marks: [
      gridY(ticks, { stroke: 'var(--line)', strokeOpacity: 1 }),
      axisY(ticks, { tickSize: 0, label: null, tickFormat: format }),
      axisX(
        domain.filter((slot) => slot % every === 0),
        { tickSize: 0, label: null, tickFormat: (slot: number) => slots[slot] },
      ),
      barY(bars, { x: 'slot', y: 'value', fill: 'colour', title: (bar: Bar) => printable(bar.tooltip), r: 2 }),
      ruleY([0], { stroke: 'var(--faint)' }),
      text(isRoomy ? totals.filter(({ value }) => value > 0) : [], {
        ...{ x: 'slot', y: 'value', dy: -10, fill: 'var(--ink)', fontWeight: 600 },
        text: ({ value }: { value: number }) => format(value),
      }),
    ],
  });
  // The page's policy allows only its own style sheet.
  return new Markup(
    String(svg)
      .replace(/<style>.*?<\/style>/s, '')
      .replace('<svg', '<svg role="img"'),
  );
}

/** A few whole numbers, of which the last is at least `highest`. */
function ticksUpTo(highest: number, base: number): number[] {
  const unit = base ** Math.max(0, Math.floor(Math.log(highest / 4) / Math.log(base)));
  const step = unit * ([1, 2, 5, 10, 20, 50, 100, 200, 256, 512].find((one) => one * unit * 4 >= highest) ?? base);
  return Array.from({ length: Math.ceil(highest / step) + 1 }, (_, index) => index * step);
}
