import { is, listKinds, type Kind, type Named } from '../../api/kind.ts';
import { isClaim } from '../../api/volume.ts';
import type { ContentsHeader } from '../../archive/format.ts';
import { baseName, type RecordFile } from '../../archive/paths.ts';
import { Full } from '../../archive/store.ts';
import { ArchiveError, lineOf, type Line } from '../../archive/writer.ts';
import type { Entry } from '../../cache/view.ts';
import { byKind, objectsAmong } from '../../graph/contents/among.ts';
import type { Content, Contents } from '../../graph/contents/reader.ts';
import type { BegunTeardowns } from '../../graph/teardown/begun.ts';
import { apiServiceName } from '../../kube/discovery.ts';
import { objects } from '../../kube/list.ts';
import type { ApiObject } from '../../kube/resource.ts';
import { grantHint } from '../../policy/rights.ts';
import { teardownOf } from '../../policy/teardown.ts';
import type { Result } from '../../queue/result.ts';
import { monotonic } from '../../runtime/clock.ts';
import { MINUTE, type Instant } from '../../runtime/duration.ts';
import type { Deletion } from '../delete/deletion.ts';
import { Overtaken, resultOf, REUSE_FOR } from './archiver.ts';
import type { Copier } from './copier.ts';
import { intactFor } from './intact.ts';

/** Of a file of contents, before compression. It is all of a cascade that is held in memory at once. */
const FILE_SIZE = 2 ** 20;
/** After this long the store is asked whether it still has the copy. */
const TRUST_FOR = 10_000;
/** What did not fit may have shrunk in ways that a count of its objects does not show. */
const TRY_LARGE_AGAIN_AFTER = 10 * MINUTE;

/** What this process has saved of one cascade. After a restart it is all saved again, beside what is there. */
class Copy {
  readonly startedAt = monotonic.now();
  confirmedAt = monotonic.now();
  /** The resourceVersion of each uid. */
  readonly versions = new Map<string, string>();
  readonly claims = new Set<string>();
  readonly files: RecordFile[] = [];
  /** Of each file that it has stored or tried to. */
  readonly sizes: number[] = [];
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

  /** How far an attempt got before the store was full. No other begins until there is room for that. */
  readonly #tooLarge = new WeakMap<Entry, { sizes: readonly number[]; objects: number; until: number }>();

  constructor(
    private readonly copier: Copier,
    private readonly teardowns: Pick<BegunTeardowns, 'has'>,
  ) {}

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

  savedAs(entry: Entry): RecordFile | undefined {
    return this.#copyOf(entry).whole?.file;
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
    const unsaved = inside.filter((content) => copy.lacks(content));
    await (copy.whole ? this.#add(deletion, copy, unsaved) : this.#makeWhole(deletion, copy, unsaved));
  }

  /** A copy that does not fit is taken out again, or it would fill the store and stop the deletions that do. */
  async #makeWhole(deletion: Deletion, copy: Copy, unsaved: readonly Content[]): Promise<void> {
    const { entry, view } = deletion;
    const objects = contentsOf(deletion).objects.length;
    const last = this.#tooLarge.get(entry);
    if (last && objects >= last.objects && monotonic.now() < last.until) {
      await this.copier.expectRoom(view.scope.policy.name, last.sizes);
    }
    try {
      await this.#add(deletion, copy, unsaved);
    } catch (error) {
      if (error instanceof ArchiveError && error.cause instanceof Full) {
        this.#tooLarge.set(entry, { sizes: copy.sizes, objects, until: monotonic.now() + TRY_LARGE_AGAIN_AFTER });
        this.#copies.set(entry, new Copy(copy.uid, copy.replaces));
        await this.copier.writer.discard(copy.files);
      }
      throw error;
    }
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
    if (isClaim(deletion.view.scope.kind)) copy.claims.add(copy.uid);
    const pending = await this.copier.pendingFiles(deletion);
    const others = pending.filter(({ path }) => path !== copy.whole?.file.path);
    if (others.some((other) => other.time >= startedAt)) throw new Overtaken();
    const contents = {
      files: copy.files.map(baseName),
      objects: copy.versions.size,
      claims: copy.claims.size,
      teardown: tearsDown(deletion),
      intact: await this.#intact(deletion, pending, time),
    };
    const file = await this.copier.writeObject(deletion, root, 'pending', { contents, time, sizes: copy.sizes });
    const replaced = copy.whole ? [copy.whole.file] : copy.replaces;
    copy.whole = { file, version: deletion.summary.resourceVersion, files: copy.files.length };
    copy.replaces = [];
    copy.confirmedAt = monotonic.now();
    await this.copier.writer.discard(replaced);
  }

  async #intact(deletion: Deletion, pending: readonly RecordFile[], time: Instant): Promise<ContentsHeader['intact']> {
    const { view, entry, summary } = deletion;
    const teardown = teardownOf(view.scope);
    if (!teardown) return undefined;
    const [latest] = pending.filter(({ uid }) => uid === summary.uid).sort((a, b) => b.time - a.time);
    const header = latest && (await this.copier.contentsHeader(latest));
    const earlier = latest && header?.teardown ? { time: latest.time, intact: header.intact } : undefined;
    return intactFor(deletion, teardown, {
      earlier,
      hasBegun: this.teardowns.has(summary.uid, view.dueAt(entry)),
      time,
    });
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
          copy.sizes,
        ),
      );
      for (const { kind, uid, version } of batch) {
        copy.versions.set(uid, version);
        if (isClaim(kind)) copy.claims.add(uid);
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
  return teardownOf(scope) !== undefined;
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
