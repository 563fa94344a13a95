import { createHash } from 'node:crypto';
import { gunzipSync } from 'node:zlib';

/* A naive reading of docs/reference/formats.md. `files` has the bytes of each path. */

export function fileAt(path) {
  const [, folder, uid, keepFor, role] = /^(.+\/)[^_]+_([^_]+)_(\w+)\.(\w+)$/.exec(path);
  return { path, folder, uid, keepFor, role };
}

const opened = new WeakMap();

/** Nothing for a file that is missing or damaged. */
function open(bytes) {
  if (!bytes || opened.has(bytes)) return opened.get(bytes);
  const end = bytes.indexOf('\n');
  const [header, body] = [JSON.parse(bytes.subarray(0, end)), bytes.subarray(end + 1)];
  if (header.size !== body.length || header.sha256 !== createHash('sha256').update(body).digest('hex')) return;
  const lines = gunzipSync(body).toString().trimEnd().split('\n');
  opened.set(bytes, { ...header.record, objects: lines.map((line) => JSON.parse(line)) });
  return opened.get(bytes);
}

/** The `versions` that the record of a uid has of its object, its `contents`, and the files that it names and has `lost`. */
export function recordOf(files, uid) {
  const copies = [...files.keys()]
    .sort()
    .map(fileAt)
    .filter((file) => file.uid === uid && ['record', 'pending'].includes(file.role))
    .map((file) => ({ ...file, ...open(files.get(file.path)) }));
  const named = copies
    .filter((copy) => copy === copies.at(-1) || copy.contents?.teardown)
    .flatMap(({ folder, contents }) => contents?.files.map((name) => folder + name) ?? []);
  return {
    versions: copies.flatMap(({ objects = [] }) => objects),
    contents: named.flatMap((path) => open(files.get(path))?.objects ?? []),
    lost: named.filter((path) => !open(files.get(path))),
  };
}
