import { resourceName } from '../../api/kind.ts';
import { folderOf, type RecordFile, type Role } from '../../archive/paths.ts';
import {
  lineOf,
  storeFailure,
  type ArchiveWriter,
  type Destination,
  type Line,
  type WriteOptions,
} from '../../archive/writer.ts';
import { referenceTo } from '../../policy/evaluate/summary.ts';
import type { Client } from '../../kube/client.ts';
import { ApiError } from '../../kube/errors.ts';
import { lookUp } from '../../kube/list.ts';
import type { ApiObject } from '../../kube/resource.ts';
import type { Metrics } from '../../runtime/metrics.ts';
import { formatTime } from '../../runtime/timestamp.ts';
import type { Deletion } from '../delete/deletion.ts';
import { whyItGoes } from '../notice/reason.ts';
import type { RecordCollector } from './collector.ts';
import { Unreadable, type ContentsHeader } from '../../archive/format.ts';
import { ArchiveReader } from '../../archive/reader.ts';

/** The reads and writes that every copy is made of. */
export class Copier {
  constructor(
    readonly client: Client,
    readonly writer: ArchiveWriter,
    private readonly collector: RecordCollector,
    private readonly metrics: Metrics,
  ) {}

  /** The whole of the version that was judged. */
  async fetch({ view, summary }: Deletion): Promise<ApiObject> {
    const object = await lookUp(this.client, view.scope.kind, summary, true);
    if (object?.metadata.uid === summary.uid && object.metadata.resourceVersion === summary.resourceVersion) {
      return object;
    }
    throw new ApiError(409, 'it has changed since it was judged, so its copy waits');
  }

  /** The `pending` files under its name, whoever wrote them. */
  async pendingFiles({ view, summary }: Deletion): Promise<RecordFile[]> {
    const files = await this.writer.filesIn(folderOf(view.scope.kind, summary));
    return files.filter(({ role }) => role === 'pending');
  }

  /** Nothing if the file has gone, or is damaged. */
  async contentsHeader(file: RecordFile): Promise<ContentsHeader | undefined> {
    try {
      return (await new ArchiveReader(this.writer.store).describe(file)).record.contents;
    } catch (error) {
      if (error instanceof Unreadable) return undefined;
      throw error;
    }
  }

  /** Fails as a write would, unless files of these sizes would fit. */
  async expectRoom(policy: string, sizes: readonly number[]): Promise<void> {
    const { store } = this.writer;
    await store.expectRoom?.(policy, sizes).catch((error: unknown) => {
      this.metrics.countArchiveWrite(policy, 'failed');
      throw storeFailure(store, 'write to', error);
    });
  }

  writeContents(deletion: Deletion, lines: readonly Line[], sizes: number[]): Promise<RecordFile> {
    return this.#write(destinationOf(deletion, 'contents'), lines, { sizes });
  }

  /** This makes the record whole. */
  writeObject(
    deletion: Deletion,
    object: ApiObject,
    role: Role,
    { contents, ...options }: { contents?: ContentsHeader } & WriteOptions = {},
  ): Promise<RecordFile> {
    const { view, summary, expiry } = deletion;
    const { kind, policy } = view.scope;
    const description = {
      object: { ...referenceTo(kind, summary), uid: summary.uid },
      resource: resourceName(kind),
      policy: policy.name,
      reason: whyItGoes(view.scope, expiry),
      savedAt: formatTime(this.client.clock.now()),
      ...(contents && { contents }),
    };
    return this.#write(destinationOf(deletion, role), [lineOf(object)], { description, ...options });
  }

  async #write(destination: Destination, lines: readonly Line[], options: WriteOptions): Promise<RecordFile> {
    try {
      const file = await this.writer.write(destination, lines, options);
      this.metrics.countArchiveWrite(destination.policy, 'stored');
      this.collector.expect([file]);
      return file;
    } catch (error) {
      this.metrics.countArchiveWrite(destination.policy, 'failed');
      this.collector.expectStray();
      throw error;
    }
  }
}

function destinationOf({ view, summary }: Deletion, role: Role): Destination {
  const { kind, policy } = view.scope;
  const keepFor = policy.spec.archive?.keepFor ?? '';
  return { folder: folderOf(kind, summary), uid: summary.uid, keepFor, role, policy: policy.name };
}
