import type { Cipher } from './format.ts';

/** Nothing if one is not an age public key. */
export async function encryptorFor(recipients: readonly string[]): Promise<Cipher | undefined> {
  const { encryptTo } = await import('./age.ts');
  return unlessRefused(() => encryptTo(recipients));
}

/** Nothing if one is not an age secret key. */
export async function decryptorFor(identities: readonly string[]): Promise<Cipher | undefined> {
  const { decryptWith } = await import('./age.ts');
  return unlessRefused(() => decryptWith(identities));
}

/** The library's own message may quote the key. */
function unlessRefused(make: () => Cipher): Cipher | undefined {
  try {
    return make();
  } catch {
    return undefined;
  }
}
