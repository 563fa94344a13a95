import { printable } from '../../../runtime/printable.ts';

/** HTML that is safe as it stands. Anything else that goes into the page is text. */
export class Markup {
  constructor(readonly source: string) {}
}

export type Content = Markup | string | number | false | undefined | readonly Content[];

const LONGEST_TEXT = 2000;

/** A template whose values are escaped, for an element's content or a quoted attribute. */
export function markup(parts: TemplateStringsArray, ...values: readonly Content[]): Markup {
  return new Markup(parts.map((part, index) => part.replace(/\n\s*/g, '\n') + sourceOf(values[index])).join(''));
}

function sourceOf(content: Content): string {
  if (content === undefined || content === false) return '';
  if (content instanceof Markup) return content.source;
  if (typeof content === 'object') return content.map(sourceOf).join('');
  return printable(shortened(String(content), LONGEST_TEXT)).replace(/[&<>"']/g, (sign) => `&#${sign.charCodeAt(0)};`);
}

export function shortened(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1).toWellFormed()}…` : text;
}

/** As many of them as fit, so that no names, however long, can make the page large. */
export function fitting<Item>(items: readonly Item[], draw: (item: Item) => Markup, bytes: number): Markup[] {
  const drawn: Markup[] = [];
  let room = bytes;
  for (const item of items) {
    const one = draw(item);
    room -= Buffer.byteLength(one.source);
    if (room < 0) break;
    drawn.push(one);
  }
  return drawn;
}
