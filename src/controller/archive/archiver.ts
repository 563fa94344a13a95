import type { RecordFile } from '../../archive/paths.ts';
import { ArchiveError } from '../../archive/writer.ts';
import type { Entry } from '../../cache/view.ts';
import type { Content } from '../../graph/contents/reader.ts';
import { ApiError } from '../../kube/errors.ts';
import { DONE, failed, NOT_YET, type Result } from '../../queue/result.ts';
import { HOUR } from '../../runtime/duration.ts';
import type { Deletion } from '../delete/deletion.ts';
import { NotArchived } from '../failures.ts';

/** A DELETE that keeps failing relies on one copy for this long, which is well short of `ABANDONED_AFTER`. */
export const REUSE_FOR = HOUR;

/** Saves the objects of one view. Nothing from a method means that there is nothing to do. */
export interface Archiver {
  /** Done once the version that is about to be deleted is stored. */
  save(deletion: Deletion): Promise<Result> | undefined;
  /** Adds what has changed in its cascade since `save`. */
  catchUp(deletion: Deletion): Promise<Result> | undefined;
  /** Done once these very versions of a Namespace's contents are stored. */
  include(deletion: Deletion, contents: readonly Content[]): Promise<Result> | undefined;
  /** Asked as the DELETE leaves: whether the copy will still be there `keepFor` after that. */
  willLast(entry: Entry): boolean;
  savedAs(entry: Entry): RecordFile | undefined;
}

/** Another copy was finished meanwhile, from what may be a later search. The next attempt searches again. */
export class Overtaken extends Error {}

/** Whatever goes wrong in making a copy, no DELETE follows. */
export function resultOf(saving: Promise<void>): Promise<Result> {
  return saving.then(
    () => DONE,
    (error: unknown) => {
      if (error instanceof Overtaken) return NOT_YET;
      if (error instanceof ApiError && error.status === 409) return failed('conflict', error);
      if (!(error instanceof ApiError || error instanceof ArchiveError)) throw error;
      const cause = error instanceof ApiError ? error : error.cause;
      const isBusy = cause instanceof ApiError && cause.overloaded;
      const message = error instanceof ApiError ? `cannot read what is to be saved: ${error.message}` : error.message;
      return failed(isBusy ? 'unavailable' : 'refused', new NotArchived(message, isBusy ? cause.retryAfter : 0));
    },
  );
}
