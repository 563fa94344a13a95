import { is, isCrd } from '../../api/kind.ts';
import type { KubeObject } from '../../api/object.ts';
import type { RecordFile } from '../../archive/paths.ts';
import { DELETE_WITHIN } from '../../archive/record.ts';
import type { Entry } from '../../cache/view.ts';
import { isPodTerminal } from '../../policy/evaluate/start.ts';
import type { ObjectSummary } from '../../policy/evaluate/summary.ts';
import type { Result } from '../../queue/result.ts';
import type { Deletion } from '../delete/deletion.ts';
import { resultOf, REUSE_FOR } from './archiver.ts';
import type { Copier } from './copier.ts';

/** Saves an object that takes nothing along. The DELETE is guarded by the version that was saved, so a change brings it back here. */
export class ObjectArchiver {
  readonly #copies = new WeakMap<Entry, { readonly file: RecordFile; readonly of: ObjectSummary }>();

  constructor(private readonly copier: Copier) {}

  save(deletion: Deletion): Promise<Result> {
    return resultOf(this.#save(deletion));
  }

  /** The time of a `record` runs from its copy. If that was slow, the next attempt makes a `pending`. */
  willLast(entry: Entry): boolean {
    const file = this.savedAs(entry);
    return file?.role !== 'record' || this.copier.client.clock.now() - file.time < DELETE_WITHIN;
  }

  savedAs(entry: Entry): RecordFile | undefined {
    const copy = this.#copies.get(entry);
    return copy?.of.uid === entry.summary.uid ? copy.file : undefined;
  }

  async #save(deletion: Deletion): Promise<void> {
    const { entry, summary } = deletion;
    const { writer, client } = this.copier;
    const earlier = this.savedAs(entry);
    const isCurrent =
      earlier?.role === 'pending' &&
      this.#copies.get(entry)?.of.resourceVersion === summary.resourceVersion &&
      client.clock.now() - earlier.time < REUSE_FOR;
    if (isCurrent && (await writer.holds([earlier]))) return;

    const object = await this.copier.fetch(deletion);
    // An object that has outlasted one copy may outlast the next.
    const file = await this.copier.writeObject(
      deletion,
      object,
      earlier || mayLinger(deletion, object) ? 'pending' : 'record',
    );
    this.#copies.set(entry, { file, of: summary });
    if (earlier) await writer.discard([earlier]);
  }
}

/** Whether it can still be there after its DELETE. */
function mayLinger({ view: { scope }, expiry }: Deletion, object: KubeObject): boolean {
  const isRunning = is(scope.kind, 'Pod') && !isPodTerminal(object);
  return isRunning || isCrd(scope.kind) || expiry.propagation !== 'Background' || !!object.metadata.finalizers?.length;
}
