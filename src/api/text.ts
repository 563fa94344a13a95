/** The text of a file that a user has saved. Files that were joined with cat each bring their byte order mark. */
export function decodeText(bytes: Uint8Array): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes).replace(/^\uFEFF/gm, '');
  } catch {
    throw new Error('not UTF-8 text; save it as UTF-8');
  }
}
