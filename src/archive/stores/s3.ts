import { createHash } from 'node:crypto';
import {
  DeleteObjectCommand,
  GetObjectCommand,
  ListObjectsV2Command,
  NoSuchKey,
  PutObjectCommand,
  S3Client,
} from '@aws-sdk/client-s3';
import { textAt } from '../../api/json.ts';
import type { ArchiveStore } from '../store.ts';

/* Built apart from the program, and loaded only for `--archive s3://`. */

const TIMEOUT = 15_000;
const MAX_CAUSE = 300;

/** Objects in a bucket. The region, the endpoint and the credentials are the SDK's to find. */
export class S3Store implements ArchiveStore {
  readonly isInCluster = false;
  readonly #client: S3Client;

  constructor(
    readonly name: string,
    private readonly bucket: string,
    private readonly prefix: string,
  ) {
    const { env } = process;
    // The version is pinned, so the SDK's plans for later ones are nothing that a user can act on.
    env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
    // Few servers but Amazon's have a host name for each bucket. The caller's queue owns further retries.
    this.#client = new S3Client({
      forcePathStyle: !!(env.AWS_ENDPOINT_URL_S3 ?? env.AWS_ENDPOINT_URL),
      maxAttempts: 2,
      // Google's and other servers refuse the SDK's newer checksums. Each file has one of its own in any case.
      requestChecksumCalculation: 'WHEN_REQUIRED',
      responseChecksumValidation: 'WHEN_REQUIRED',
    });
  }

  async put(path: string, bytes: Buffer): Promise<void> {
    // Every server checks this one, and a bucket with Object Lock insists on it.
    const upload = { ...this.#at(path), Body: bytes, ContentMD5: createHash('md5').update(bytes).digest('base64') };
    const { ETag } = await this.#client.send(new PutObjectCommand(upload), inTime());
    if (!ETag) throw new Error('the reply did not come from an S3 server');
  }

  async get(path: string): Promise<Buffer | undefined> {
    try {
      const { Body } = await this.#client.send(new GetObjectCommand(this.#at(path)), inTime());
      return Body && Buffer.from(await Body.transformToByteArray());
    } catch (error) {
      if (error instanceof NoSuchKey) return undefined;
      throw error;
    }
  }

  async *list(prefix: string): AsyncGenerator<string> {
    let token: string | undefined;
    do {
      const query = { Bucket: this.bucket, Prefix: this.prefix + prefix, ContinuationToken: token };
      const page = await this.#client.send(new ListObjectsV2Command(query), inTime());
      for (const { Key = '' } of page.Contents ?? []) yield Key.slice(this.prefix.length);
      token = page.NextContinuationToken;
    } while (token);
  }

  async remove(path: string): Promise<void> {
    await this.#client.send(new DeleteObjectCommand(this.#at(path)), inTime());
  }

  explain(error: unknown): string {
    const { name, message } = error instanceof Error ? error : new Error(String(error));
    const cause =
      name === 'AbortError'
        ? `no answer within ${TIMEOUT / 1000} s`
        : `${name === 'Error' ? '' : `${name}: `}${message || (textAt(error, 'code') ?? '')}`;
    const steady = cause.replace(/\d{8}T[\w.-]+/g, '…').replace(/\.?(\n.*)?$/s, '');
    return (
      `${steady.slice(0, MAX_CAUSE)}. Check the bucket, AWS_REGION, AWS_ENDPOINT_URL_S3, and that the credentials ` +
      'allow s3:ListBucket, s3:GetObject and, for the operator, s3:PutObject and s3:DeleteObject'
    );
  }

  #at(path: string) {
    return { Bucket: this.bucket, Key: this.prefix + path };
  }
}

function inTime() {
  return { abortSignal: AbortSignal.timeout(TIMEOUT) };
}
