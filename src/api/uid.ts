export const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;

const scratch = Buffer.alloc(16);
/** Judging one object asks for its key several times over. */
const last = { uid: '', packed: '' };

/** A UUID's 16 bytes as a string, which takes half the memory. Any other uid stays as it is. */
export function packUid(uid: string): string {
  if (uid !== last.uid) {
    last.packed = UUID.test(uid) ? scratch.toString('latin1', 0, scratch.write(uid.replaceAll('-', ''), 'hex')) : uid;
    last.uid = uid;
  }
  return last.packed;
}

export function unpackUuid(packed: string): string {
  const hex = scratch.toString('hex', 0, scratch.write(packed, 'latin1'));
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-${hex.slice(12, 16)}-${hex.slice(16, 20)}-${hex.slice(20)}`;
}
