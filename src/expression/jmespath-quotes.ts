/** A 'raw string', a "quoted identifier" or a `literal`. In each, a backslash hides the next character. */
export const QUOTED = /(['"`])(?:\\.|(?!\1)[^\\])*\1/gs;

/** The source with each quoted part overwritten, so that nothing in it reads as syntax or as space. */
export function unquoted(source: string): string {
  return source.replace(QUOTED, ({ length }) => '_'.repeat(length));
}

/** What stands between the quotes of a part. Only its own quote is unescaped: two backslashes stay two. */
export function insideOf(part: string): string {
  const quote = part.charAt(0);
  return part.slice(1, -1).replaceAll(`\\${quote}`, quote);
}

export function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/**
 * The source with each constant as plain JSON, which the library reads as kube-janitor does. Left to itself, it halves
 * the backslashes of a raw string, unescapes only the first backtick of a literal, and takes `true ` for text.
 */
export function withPlainConstants(source: string): string {
  return source.replace(QUOTED, (part) => {
    if (part.startsWith('"')) return part;
    const inside = insideOf(part);
    const json = part.startsWith("'") ? JSON.stringify(inside) : asJson(inside);
    return json === undefined ? part : `\`${json.replaceAll('`', '\\u0060')}\``;
  });
}

/** In the old syntax, a literal that is not JSON is text without its quotes. */
function asJson(literal: string): string | undefined {
  return [literal, `"${literal.trimStart()}"`].find(isJson)?.trim();
}
