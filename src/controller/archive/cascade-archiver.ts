import { is, listKinds, type Kind, type Named } from '../../api/kind.ts';
import { standsForVolume } from '../../api/record.ts';
import { baseName, type RecordFile } from '../../archive/paths.ts';
import { ArchiveError, lineOf, type Line } from '../../archive/writer.ts';
import type { Entry } from '../../cache/view.ts';
import { byKind, objectsAmong } from '../../graph/contents/among.ts';
import type { Content, Contents } from '../../graph/contents/reader.ts';
import { apiServiceName } from '../../kube/discovery.ts';
import { objects } from '../../kube/list.ts';
import type { ApiObject } from '../../kube/resource.ts';
import { grantHint } from '../../policy/rights.ts';
import type { Result } from '../../queue/result.ts';
import { monotonic } from '../../runtime/clock.ts';
import type { Deletion } from '../delete/deletion.ts';
import { Overtaken, resultOf, REUSE_FOR, type Saved } from './archiver.ts';
import type { Copier } from './copier.ts';

/** Of a file of contents, before compression. It is all of a cascade that is held in memory at once. */
const FILE_SIZE = 2 ** 20;
/** After this long the store is asked whether it still has the copy. */
const TRUST_FOR = 10_000;

/** What this process has saved of one cascade. After a restart it is all saved again, beside what is there. */
class Copy {
  readonly startedAt = monotonic.now();
  confirmedAt = monotonic.now();
  /** The resourceVersion of each uid. */
  readonly versions = new Map<string, string>();
  readonly claims = new Set<string>();
  readonly files: RecordFile[] = [];
  /** The root itself, which names the first `files` of the contents. */
  whole: { readonly file: RecordFile; readonly version: string; readonly files: number } | undefined;

  constructor(
    readonly uid: string,
    /** To be removed once this is whole. */
    public replaces: readonly RecordFile[] = [],
  ) {}

  get stored(): RecordFile[] {
    return this.whole ? [this.whole.file, ...this.files] : this.files;
  }

  has({ summary }: Content): boolean {
    return this.versions.get(summary.uid) === summary.resourceVersion;
  }

  lacks(content: Content): boolean {
    return !this.has(content) && !(this.versions.has(content.summary.uid) && changesByItself(content));
  }

  isWholeAt({ summary }: Deletion): boolean {
    return this.whole?.version === summary.resourceVersion && this.whole.files === this.files.length;
  }
}

/** Saves an object with what it takes along. A record only grows, since a key that can read it may not be here. */
export class CascadeArchiver {
  readonly #copies = new WeakMap<Entry, Copy>();

  constructor(private readonly copier: Copier) {}

  save(deletion: Deletion): Promise<Result> | undefined {
    const copy = this.#copyOf(deletion.entry);
    if (monotonic.now() - copy.confirmedAt < TRUST_FOR) return this.catchUp(deletion);
    return resultOf(this.#confirm(deletion, copy).then(() => this.#update(deletion)));
  }

  catchUp(deletion: Deletion): Promise<Result> | undefined {
    const copy = this.#copyOf(deletion.entry);
    const { objects: inside, forbidden, unavailable } = contentsOf(deletion);
    const isUpToDate =
      copy.isWholeAt(deletion) && forbidden.length + unavailable.length === 0 && !inside.some((one) => copy.lacks(one));
    return isUpToDate ? undefined : resultOf(this.#update(deletion));
  }

  include(deletion: Deletion, contents: readonly Content[]): Promise<Result> | undefined {
    const copy = this.#copyOf(deletion.entry);
    const unsaved = contents.filter((content) => !copy.has(content));
    return unsaved.length > 0 ? resultOf(this.#add(deletion, copy, unsaved)) : undefined;
  }

  savedAs(entry: Entry): Saved | undefined {
    const { whole, claims } = this.#copyOf(entry);
    return whole && { file: whole.file, hasVolume: claims.size > 0 };
  }

  #copyOf(entry: Entry): Copy {
    const known = this.#copies.get(entry);
    const copy = known?.uid === entry.summary.uid ? known : new Copy(entry.summary.uid);
    this.#copies.set(entry, copy);
    return copy;
  }

  /** Begins afresh if files have gone, or if the copy holds what its owners have deleted since. */
  async #confirm(deletion: Deletion, copy: Copy): Promise<void> {
    const { entry } = deletion;
    const inside = new Set(contentsOf(deletion).objects.map(({ summary }) => summary.uid));
    const isOld = monotonic.now() - copy.startedAt > REUSE_FOR;
    // Contents that no copy names are removed in time, and may be on their way out.
    const mayBeAbandoned = isOld && !copy.whole;
    const isOutdated = isOld || [...copy.versions.keys()].some((uid) => !inside.has(uid));
    if (!tearsDown(deletion) && isOutdated) {
      this.#copies.set(entry, new Copy(copy.uid, [...copy.replaces, ...copy.stored]));
    } else if (!mayBeAbandoned && (await this.copier.writer.holds(copy.stored))) copy.confirmedAt = monotonic.now();
    else this.#copies.delete(entry);
  }

  async #update(deletion: Deletion): Promise<void> {
    const { objects: inside, forbidden, unavailable } = contentsOf(deletion);
    if (forbidden.length > 0) {
      throw new ArchiveError(
        `cannot list ${listKinds(forbidden)} to save what is inside it: forbidden. ${grantHint()}`,
      );
    }
    if (unavailable[0]) {
      const see = `kubectl get apiservice ${apiServiceName(unavailable[0])}`;
      throw new ArchiveError(`cannot save what is inside it while the API ${unavailable[0]} is down. See: ${see}`);
    }
    const copy = this.#copyOf(deletion.entry);
    await this.#add(
      deletion,
      copy,
      inside.filter((content) => copy.lacks(content)),
    );
  }

  /**
   * The latest copy is the one that counts, and another policy, or this one after an edit, may be at work too. So a copy is
   * not finished once the root has had its DELETE, which takes the rest, or once another has been finished since it began.
   */
  async #add(deletion: Deletion, copy: Copy, unsaved: readonly Content[]): Promise<void> {
    const startedAt = this.copier.client.clock.now();
    if (unsaved.length > 0) await this.copier.fetch(deletion);
    await this.#addKinds(deletion, copy, unsaved);
    if (copy.isWholeAt(deletion)) return;
    // However long the next two take, a copy that is finished meanwhile is the later one.
    const time = this.copier.writer.nextTime();
    const root = await this.copier.fetch(deletion);
    if (standsForVolume(deletion.view.scope.kind)) copy.claims.add(copy.uid);
    const others = (await this.copier.pendingFiles(deletion)).filter(({ path }) => path !== copy.whole?.file.path);
    if (others.some((other) => other.time >= startedAt)) throw new Overtaken();
    const contents = {
      files: copy.files.map(baseName),
      objects: copy.versions.size,
      claims: copy.claims.size,
      teardown: tearsDown(deletion),
    };
    const file = await this.copier.writeObject(deletion, root, 'pending', { contents, time });
    const replaced = copy.whole ? [copy.whole.file] : copy.replaces;
    copy.whole = { file, version: deletion.summary.resourceVersion, files: copy.files.length };
    copy.replaces = [];
    copy.confirmedAt = monotonic.now();
    await this.copier.writer.discard(replaced);
  }

  /** An object counts as saved only once its file is stored, so a failure loses no more than one file's work. */
  async #addKinds(deletion: Deletion, copy: Copy, unsaved: readonly Content[]): Promise<void> {
    let batch: { kind: Kind; uid: string; version: string; line: Line }[] = [];
    let size = 0;
    const flush = async () => {
      copy.files.push(
        await this.copier.writeContents(
          deletion,
          batch.map(({ line }) => line),
        ),
      );
      for (const { kind, uid, version } of batch) {
        copy.versions.set(uid, version);
        if (standsForVolume(kind)) copy.claims.add(uid);
      }
      [batch, size] = [[], 0];
    };
    // Secrets come first, so that a store that may not hold them gets nothing.
    const kinds = byKind(unsaved, ({ kind }) => kind).sort(
      ([a], [b]) => Number(is(b, 'Secret')) - Number(is(a, 'Secret')),
    );
    for (const [kind, wanted] of kinds) {
      for await (const object of this.#read(deletion, kind, wanted)) {
        const { uid = '', resourceVersion: version = '' } = object.metadata;
        if (uid && copy.versions.get(uid) === version) continue;
        const line = lineOf(object);
        batch.push({ kind, uid, version, line });
        size += line.json.length;
        if (size >= FILE_SIZE) await flush();
      }
    }
    if (batch.length > 0) await flush();
  }

  /** Inside a Namespace that goes, one list has them all. */
  async *#read({ view, summary: root }: Deletion, kind: Kind, wanted: readonly Content[]): AsyncGenerator<ApiObject> {
    const options = { whole: true, exact: true };
    const addresses = wanted.map(({ summary }) => summary);
    const isInside = ({ namespace }: Named) => is(view.scope.kind, 'Namespace') && namespace === root.name;
    if (addresses.some(isInside)) yield* objects(this.copier.client, kind, { ...options, namespace: root.name });
    yield* objectsAmong(
      this.copier.client,
      kind,
      addresses.filter((one) => !isInside(one)),
      options,
    );
  }
}

function tearsDown({ view: { scope } }: Deletion): boolean {
  return scope.policy.teardown !== undefined && is(scope.kind, 'Namespace');
}

function contentsOf({ permit: { inspection } }: Deletion): Omit<Contents, 'listed'> {
  const { contents, beyond = [], forbidden = [], unavailable = [] } = inspection ?? {};
  return { objects: [...(contents?.objects ?? []), ...beyond], forbidden, unavailable };
}

/** One version of such an object is as good as the next, and some change every few seconds. */
function changesByItself({ kind, summary, controller }: Content): boolean {
  const isBookkeeping = is(kind, 'Lease', 'coordination.k8s.io') || is(kind, 'EndpointSlice', 'discovery.k8s.io');
  return isBookkeeping || summary.termination !== undefined || (is(kind, 'Pod') && controller !== undefined);
}
