/** Dots, dashes and underscores join. `\n` in JSON, and `:-` before a default in a shell, do not. */
const BETWEEN_WORDS = /\\[nrt]|:-|[^\w.-]+/;
const NAME = /^[a-z0-9][a-z0-9.-]{0,253}$/;

/** The whole words of a text that could be the name of an object. */
export function* wordsIn(text: string): Generator<string> {
  for (const word of text.split(BETWEEN_WORDS)) {
    if (NAME.test(word)) yield word.endsWith('.') ? word.slice(0, -1) : word;
  }
}
