import { objectName } from '../../api/kind.ts';
import { VOLUME_HOLD, type VolumeHold } from '../../api/volume-hold.ts';
import { isReleased, VOLUME, type Volume } from '../../api/volume.ts';
import { MINUTE, SECOND, type Instant } from '../../runtime/duration.ts';
import { holdsOf } from '../cascade/holds.ts';

/** An API server gives up on a request after a minute. */
const DELETE_ARRIVES_WITHIN = 90 * SECOND;
const RECLAIMED_WITHIN = 5 * MINUTE;

/** What is to be done about a volume that carries a hold. Those that write are taken only once the cluster agrees. */
export type HoldStep =
  /** Only a change to the volume, or else this time, brings another step. */
  | { readonly is: 'wait'; readonly why: string; readonly until?: Instant }
  /** Somebody must look at it. */
  | { readonly is: 'report'; readonly why: string }
  /** The hold no longer means anything. The reclaim policy stays as it is. */
  | { readonly is: 'forget'; readonly why: string }
  /** These two put the reclaim policy back on a volume that is bound. */
  | { readonly is: 'undo' | 'finishRestore'; readonly why: string }
  | { readonly is: 'startClock' | 'reclaim'; readonly why: string };

/** It goes by the volume alone, so it needs no policy and no record. */
export function nextStep(volume: Volume, now: Instant): HoldStep {
  const { hold, claim, phase, reclaimPolicy } = volume;
  if (!hold) return { is: 'report', why: `its annotation ${VOLUME_HOLD} cannot be read, or is another volume's` };
  if (reclaimPolicy !== 'Retain') return afterItsEnd(volume, hold, now);
  if (hold.phase === 'Reclaiming') return { is: 'forget', why: 'somebody has set it to Retain again' };
  if (hold.claimUid !== claim?.uid) {
    return { is: phase === 'Bound' ? 'forget' : 'wait', why: 'somebody has taken it from its claim' };
  }
  if (isReleased(volume)) return whileReleased(volume, hold, now);
  if (hold.phase === 'Restoring') {
    const why = 'a restore has bound it, but has not brought all data back';
    return now < hold.until ? { is: 'wait', why, until: hold.until } : { is: 'finishRestore', why };
  }

  const until = (hold.deletion?.deleteBy ?? Infinity) + DELETE_ARRIVES_WITHIN;
  const why = 'its claim is still there';
  return now < until ? { is: 'wait', why, until } : { is: 'undo', why };
}

function whileReleased(volume: Volume, { phase, until, reclaimPolicy, deletion }: VolumeHold, now: Instant): HoldStep {
  if (phase === 'Deleting' && deletion) {
    const { keepFor, record } = deletion;
    return { is: 'startClock', why: `its ${keepFor} start once ${objectName(record, record)} has gone` };
  }
  const marks = holdsOf(VOLUME, volume);
  if (marks?.keepMark) return { is: 'wait', why: `it carries ${marks.keepMark}` };
  if (marks?.unreadable) return { is: 'report', why: `it has a mark that cannot be read: ${marks.unreadable}` };
  if (marks?.until && marks.until.at > Math.max(now, until)) {
    return { is: 'wait', why: `it carries ${marks.until.cause}`, until: marks.until.at };
  }
  if (now < until) return { is: 'wait', why: 'its claim can be restored', until };
  if (reclaimPolicy === 'Retain') return { is: 'forget', why: 'it was Retain before' };
  if (volume.phase === 'Failed') {
    return { is: 'report', why: 'its hold has run out, but it is Failed and not Released' };
  }
  return { is: 'reclaim', why: 'its hold has run out' };
}

function afterItsEnd(volume: Volume, hold: VolumeHold, now: Instant): HoldStep {
  if (!isReleased(volume)) return { is: 'forget', why: 'it is in use again, with its reclaim policy back' };
  const until = hold.phase === 'Reclaiming' ? hold.since + RECLAIMED_WITHIN : Infinity;
  if (volume.phase === 'Released' && now < until) return { is: 'wait', why: 'its provisioner is removing it', until };
  return { is: 'report', why: `its provisioner has not removed it; see: kubectl describe pv ${volume.metadata.name}` };
}
