import { textAt } from '../../api/json.ts';
import { builtInKind } from '../../api/kind.ts';
import { isRecordSecret, RECORD_LABEL } from '../../api/record.ts';
import type { Client } from '../../kube/client.ts';
import { toApiError } from '../../kube/errors.ts';
import { get, objects } from '../../kube/list.ts';
import type { ApiObject } from '../../kube/resource.ts';
import { create, remove } from '../../kube/write/records.ts';
import { sha256 } from '../../runtime/hash.ts';
import { PARTIAL, type ArchiveStore } from '../store.ts';
import { Quota, sum, type Usage } from './quota.ts';
import { Full } from '../store.ts';

import { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';

const SECRET = builtInKind('Secret');
const OBJECT_LABEL = 'kubesweep.io/record-of';
const [FILE, POLICY, SIZE] = ['kubesweep.io/file', 'kubesweep.io/policy', 'kubesweep.io/size'];

/** A Secret holds 1 MiB, and in base64 this stays under what etcd and a webhook take in one request. */
const PART_SIZE = 768 * 1024;
/** About what a Secret's own metadata takes in etcd. */
const OVERHEAD = 1024;

/**
 * A file is the Secrets NAME-0, NAME-1 and so on. The first is written last, and so says that all are there. The others
 * are written in order and removed in reverse, so that a crash leaves no gap.
 */
export class SecretStore implements ArchiveStore {
  readonly name: string;
  readonly isInCluster = true;
  readonly #quota: Quota;

  constructor(
    private readonly client: Client,
    private readonly namespace: string,
    maxSize: number,
  ) {
    this.name = `the Secrets of ${namespace}`;
    this.#quota = new Quota(maxSize, () => finished(Readable.from(this.#all()).resume()));
  }

  fullness(policy?: string): number {
    return this.#quota.fullness(policy);
  }

  expectRoom(policy: string, sizes: readonly number[]): Promise<void> {
    return this.#quota.expectRoom(policy, sum(sizes.map(usageOf)));
  }

  async put(path: string, bytes: Buffer, policy: string): Promise<void> {
    let reserved = usageOf(bytes.length);
    const count = reserved.secrets;
    await this.#quota.reserve(policy, reserved);
    try {
      for (let turn = 1; turn <= count; turn++) {
        const index = turn % count;
        const part = bytes.subarray(index * PART_SIZE, (index + 1) * PART_SIZE);
        const metadata = {
          namespace: this.namespace,
          name: partName(path, index),
          labels: { [RECORD_LABEL]: path.slice(0, path.indexOf('/')), [OBJECT_LABEL]: folderHash(path) },
          annotations: { [FILE]: path, [POLICY]: policy, [SIZE]: String(part.length) },
        };
        const data = { record: part.toString('base64') };
        await create(this.client, SECRET, { metadata, type: RECORD_LABEL, immutable: true, data });
        reserved = { bytes: reserved.bytes - part.length - OVERHEAD, secrets: reserved.secrets - 1 };
      }
    } finally {
      this.#quota.release(policy, reserved);
    }
  }

  async get(path: string): Promise<Buffer | undefined> {
    const parts: Buffer[] = [];
    do {
      const part = await this.#part(path, parts.length);
      if (!part) break;
      parts.push(Buffer.from(textAt(part, 'data', 'record') ?? '', 'base64'));
    } while (parts.at(-1)?.length === PART_SIZE);
    return parts.length > 0 ? Buffer.concat(parts) : undefined;
  }

  async *list(prefix: string): AsyncGenerator<string> {
    const [home, resource] = prefix.split('/');
    const selector = resource ? `${OBJECT_LABEL}=${folderHash(prefix)}` : `${RECORD_LABEL}=${home ?? ''}`;
    let previous: string | undefined;
    // They come in the order of their names, so a file's first part comes first.
    for await (const secret of home ? this.#secrets(selector) : this.#all()) {
      const path = annotation(secret, FILE);
      if (path !== previous && path.startsWith(prefix)) {
        yield secret.metadata.name.endsWith('-0') ? path : path + PARTIAL;
      }
      previous = path;
    }
  }

  async remove(listed: string): Promise<void> {
    const path = listed.endsWith(PARTIAL) ? listed.slice(0, -PARTIAL.length) : listed;
    const first = await this.#part(path, 0);
    const mayHaveMore = !first || sizeOf(first) === PART_SIZE;
    const rest = mayHaveMore ? await this.#laterParts(path) : [];
    for (const part of [...(first ? [first] : []), ...rest.reverse()]) {
      await remove(this.client, SECRET, part).catch((error: unknown) => {
        if (toApiError(error).status !== 404) throw error;
      });
      this.#quota.release(...chargeFor(part));
    }
  }

  explain(thrown: unknown): string {
    if (thrown instanceof Full) return `${thrown.message}, or give --archive another store`;
    const error = toApiError(thrown);
    const cause = error.message.replace(/record-[0-9a-f-]+/g, 'record-…');
    if (!error.forbidden) return cause;
    if (/quota/i.test(cause)) return `${cause}. Give the ResourceQuota there more room`;
    return `${cause}. That takes the rights of the install's Role kubesweep:archive, so ask whoever runs kubesweep`;
  }

  #secrets(labelSelector: string) {
    return objects(this.client, SECRET, { namespace: this.namespace, labelSelector });
  }

  #all() {
    return this.#quota.count(this.#secrets(RECORD_LABEL), chargeFor);
  }

  async #laterParts(path: string): Promise<ApiObject[]> {
    const parts: ApiObject[] = [];
    for (let part = await this.#part(path, 1); part; part = await this.#part(path, parts.length + 1)) parts.push(part);
    return parts;
  }

  async #part(path: string, index: number): Promise<ApiObject | undefined> {
    const secret = await get(this.client, SECRET, { namespace: this.namespace, name: partName(path, index) });
    return secret && isRecordSecret(secret) ? secret : undefined;
  }
}

/** Of a file of this many bytes. */
function usageOf(size: number): Usage {
  const secrets = Math.max(1, Math.ceil(size / PART_SIZE));
  return { bytes: size + secrets * OVERHEAD, secrets };
}

function chargeFor(part: ApiObject): [policy: string, usage: Usage] {
  return [annotation(part, POLICY), usageOf(sizeOf(part))];
}

function folderHash(path: string): string {
  return sha256(path.slice(0, path.lastIndexOf('/'))).slice(0, 20);
}

function partName(path: string, index: number): string {
  return `record-${folderHash(path)}-${sha256(path).slice(0, 12)}-${index}`;
}

function annotation(secret: ApiObject, key: string): string {
  return textAt(secret, 'metadata', 'annotations', key) ?? '';
}

function sizeOf(secret: ApiObject): number {
  return Number(annotation(secret, SIZE)) || 0;
}
