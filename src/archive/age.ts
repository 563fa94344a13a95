import { Decrypter, Encrypter } from 'age-encryption';
import type { Cipher } from './format.ts';

/* Built apart from the program, and loaded only for an archive that is encrypted. */

/** Throws if one is not an age public key. */
export function encryptTo(recipients: readonly string[]): Cipher {
  const encrypter = new Encrypter();
  for (const recipient of recipients) encrypter.addRecipient(recipient);
  return (bytes) => encrypter.encrypt(bytes);
}

/** Throws if one is not an age secret key. */
export function decryptWith(identities: readonly string[]): Cipher {
  const decrypter = new Decrypter();
  for (const identity of identities) decrypter.addIdentity(identity);
  return (bytes) => decrypter.decrypt(bytes);
}
