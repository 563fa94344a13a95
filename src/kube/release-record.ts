import { gunzipSync } from 'node:zlib';
import { FAILSAFE_SCHEMA, load } from 'js-yaml';
import { formatTime, parseTime } from '../runtime/timestamp.ts';
import { at, listAt, textAt } from '../api/json.ts';
import { groupOf, isCrd } from '../api/kind.ts';
import { valueOf } from '../api/labels.ts';
import type { KubeObject } from '../api/object.ts';
import { RELEASE, RESOURCE_POLICY, revisionOf, type ManifestObject, type Release } from '../api/release.ts';

const MAX_UNPACKED_MIB = 32;
const HELM_LABELS = ['owner', 'name', 'status', 'version', 'createdAt', 'modifiedAt'];
const OWN_TEMPLATE = /^# Source: (\S+\/)?kubesweep\/templates\//m;

/** Its message is safe to show. A parser's is not, since it quotes the values. */
class Defect extends Error {}

/** Keeps nothing of the values, and of the manifest only the names. */
export function releaseFrom(secret: KubeObject, name: string): Release {
  const { metadata } = secret;
  const labels = Object.entries(metadata.labels ?? {}).filter(([key]) => !HELM_LABELS.includes(key));
  let stored: unknown;
  let contents: Omit<Release['record'], 'name'>;
  try {
    stored = unpack(textAt(secret, 'data', 'release') ?? '');
    contents = contentsOf(stored, metadata.namespace);
  } catch (error) {
    const defect = `its record ${metadata.name} ${error instanceof Defect ? error.message : 'is damaged'}`;
    contents = { objects: [], hasDeleteHooks: false, isOwn: false, defect };
  }
  const [chart = '', version = ''] = ['name', 'version'].map((key) => textAt(stored, 'chart', 'metadata', key));
  // Whoever writes a record chooses the time in it, and the API server that of its creation.
  const times = [at(stored, 'info', 'last_deployed'), metadata.creationTimestamp].map((time) => parseTime(time) ?? 0);
  const release = {
    apiVersion: RELEASE.apiVersion,
    kind: RELEASE.kind,
    metadata: { ...metadata, name, labels: Object.fromEntries(labels) },
    chart: { name: chart, version },
    status: {
      status: valueOf(metadata.labels, 'status') ?? 'unknown',
      revision: revisionOf(secret),
      lastDeployed: formatTime(Math.max(...times)),
    },
    record: { name: metadata.name, ...contents },
  };
  // A piece of a string keeps the whole of it alive, and here that is the manifest.
  return structuredClone(release);
}

function unpack(data: string): unknown {
  const packed = Buffer.from(Buffer.from(data, 'base64').toString(), 'base64');
  try {
    return JSON.parse(gunzipSync(packed, { maxOutputLength: MAX_UNPACKED_MIB * 2 ** 20 }).toString());
  } catch (error) {
    throw error instanceof RangeError ? new Defect(`unpacks to more than ${MAX_UNPACKED_MIB} MiB`) : error;
  }
}

function contentsOf(stored: unknown, namespace: string | undefined): Omit<Release['record'], 'name'> {
  // A chart that renders nothing has no manifest.
  const manifest = at(stored, 'manifest') ?? '';
  if (typeof manifest !== 'string' || !textAt(stored, 'name')) throw new Defect('is damaged');
  const events = listAt(stored, 'hooks').flatMap((hook) => listAt(hook, 'events'));
  return {
    objects: manifest.split(/^---.*$/m).flatMap((document) => objectsIn(headOf(document), namespace)),
    hasDeleteHooks: events.includes('pre-delete') || events.includes('post-delete'),
    isOwn: OWN_TEMPLATE.test(manifest),
  };
}

/** To parse only the fields that name an object is many times faster. That fails on JSON, and on an alias of the rest. */
function headOf(document: string): unknown {
  if (!/^\s*[^\s#]/m.test(document)) return undefined;
  const parse = (text: string) => load(text, { schema: FAILSAFE_SCHEMA, json: true });
  const fields = document.split(/^(?=[A-Za-z])/m).filter((field) => /^(apiVersion|kind|metadata|items)\b/.test(field));
  try {
    const head = parse(fields.join(''));
    if (textAt(head, 'kind') && (textAt(head, 'metadata', 'name') ?? at(head, 'items'))) return head;
  } catch {
    // The whole document is tried next.
  }
  return load(document, { json: true });
}

function objectsIn(document: unknown, home: string | undefined): ManifestObject[] {
  if (document === undefined || document === null) return [];
  const [apiVersion, kind] = ['apiVersion', 'kind'].map((key) => textAt(document, key));
  const [name, namespace = ''] = ['name', 'namespace'].map((key) => textAt(document, 'metadata', key));
  if (!name && kind?.endsWith('List')) return listAt(document, 'items').flatMap((item) => objectsIn(item, home));
  if (!apiVersion || !kind || !name) throw new Defect('has a manifest with an object that lacks a kind or a name');
  const type = { group: groupOf(apiVersion), kind };
  const stays = isCrd(type) || at(document, 'metadata', 'annotations', RESOURCE_POLICY) !== undefined;
  return [{ ...type, namespace: ['', 'null', '~'].includes(namespace) ? home : namespace, name, stays }];
}
