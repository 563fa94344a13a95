import { resourceName } from '../../api/kind.ts';
import type { Description } from '../../archive/format.ts';
import { folderOf, type RecordFile, type Role } from '../../archive/paths.ts';
import { lineOf, type ArchiveWriter, type Destination, type Line } from '../../archive/writer.ts';
import { referenceTo } from '../../policy/evaluate/summary.ts';
import type { Client } from '../../kube/client.ts';
import { ApiError } from '../../kube/errors.ts';
import { lookUp } from '../../kube/list.ts';
import type { ApiObject } from '../../kube/resource.ts';
import type { Metrics } from '../../runtime/metrics.ts';
import type { Instant } from '../../runtime/duration.ts';
import { formatTime } from '../../runtime/timestamp.ts';
import type { Deletion } from '../delete/deletion.ts';
import { whyItGoes } from '../notice/message-object.ts';
import type { RecordCollector } from './collector.ts';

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

  writeContents(deletion: Deletion, lines: readonly Line[]): Promise<RecordFile> {
    return this.#write(destinationOf(deletion, 'contents'), lines);
  }

  /** This makes the record whole. */
  writeObject(
    deletion: Deletion,
    object: ApiObject,
    role: Role,
    { contents, time }: { contents?: Description['contents']; time?: Instant } = {},
  ): Promise<RecordFile> {
    const { view, summary, expiry } = deletion;
    const { kind, policy } = view.scope;
    const description = {
      object: { ...referenceTo(kind, summary), uid: summary.uid },
      resource: resourceName(kind),
      policy: policy.name,
      reason: whyItGoes(policy, expiry, true),
      savedAt: formatTime(this.client.clock.now()),
      ...(contents && { contents }),
    };
    return this.#write(destinationOf(deletion, role), [lineOf(object)], description, time);
  }

  async #write(
    destination: Destination,
    lines: readonly Line[],
    description?: Description,
    time?: Instant,
  ): Promise<RecordFile> {
    try {
      const file = await this.writer.write(destination, lines, description, time);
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
