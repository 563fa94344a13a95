import pMap from 'p-map';
import { DONE, failed, NOT_YET, type Result } from '../../queue/result.ts';
import { parseDuration, SECOND, type Instant } from '../../runtime/duration.ts';
import { textAt } from '../../api/json.ts';
import { objectName, resourceName, type Named } from '../../api/kind.ts';
import { packUid } from '../../api/uid.ts';
import type { VolumeHold } from '../../api/volume-hold.ts';
import { CLAIM, isHeld, isReleased, ownReclaimPolicy, VOLUME, volumeOf, type Volume } from '../../api/volume.ts';
import type { Entry, View } from '../../cache/view.ts';
import type { Node } from '../../graph/cascade/node.ts';
import { claimsToHold, volumesToHold } from '../../graph/cascade/taken.ts';
import { objectsAmong } from '../../graph/contents/among.ts';
import { ApiError, MissingRight, toApiError } from '../../kube/errors.ts';
import { referenceTo } from '../../policy/evaluate/summary.ts';
import { grantHint } from '../../policy/rights.ts';
import type { Deletion } from '../delete/deletion.ts';
import { mayAct } from '../delete/preflight.ts';
import type { PolicyContext } from '../policy-context.ts';
import { about } from '../worker.ts';
import { teardownOf } from '../../policy/teardown.ts';

/** How long DELETEs may rely on a hold. The sooner that ends, the sooner a hold that was not needed is undone. */
const GOOD_FOR = 45 * SECOND;
const RENEW_WITHIN = 30 * SECOND;
/** Longer than any permit lasts. */
const DELETE_LEAVES_WITHIN = 15 * SECOND;
const LONGEST_STRETCH = 32;
const AT_ONCE = 8;

/** What this process has held for one deletion. */
interface Placed {
  /** The keys of the claims that it has looked at. */
  readonly claims: ReadonlySet<string>;
  readonly deleteBy: Instant;
  /** Doubles whenever the holds lapse before the DELETE, as with very many volumes or a slow search. */
  stretch: number;
}

/** Turns the reclaim policy to Retain on each volume whose claim a deletion takes. No hold, no DELETE. */
export class VolumeHolder {
  readonly #placed = new WeakMap<Entry, Placed>();

  constructor(
    private readonly view: View,
    private readonly context: PolicyContext,
  ) {}

  /** Some volume may lack a hold, or have one that is about to lapse. */
  isOwed(entry: Entry, within = RENEW_WITHIN): boolean {
    const { claims, volumes } = this.#toHold(entry);
    if (claims.length === 0) return false;
    const placed = this.#placed.get(entry);
    if (!placed || placed.deleteBy - this.context.clock.now() < within) return true;
    return claims.some(({ key }) => !placed.claims.has(key)) || volumes.some(({ links }) => !links?.claim?.isHeld);
  }

  hold(deletion: Deletion): Promise<Result> | undefined {
    return this.isOwed(deletion.entry) ? this.#holdAll(deletion).catch(failureOf) : undefined;
  }

  /** Nothing if the watch shows every hold in place. A claim may have come since they were placed. */
  confirm({ entry }: Deletion): Promise<Result> | undefined {
    if (!this.isOwed(entry, DELETE_LEAVES_WITHIN)) return undefined;
    const placed = this.#placed.get(entry);
    if (placed && placed.deleteBy - this.context.clock.now() < DELETE_LEAVES_WITHIN) {
      placed.stretch = Math.min(LONGEST_STRETCH, placed.stretch * 2);
    }
    return Promise.resolve(NOT_YET);
  }

  #toHold(entry: Entry): { claims: Node[]; volumes: Node[] } {
    const { cascades } = this.context.store;
    const cascade = cascades.cascadeOf(this.view, entry);
    return {
      claims: claimsToHold(cascade?.nodes.values() ?? [cascades.nodeFor(this.view, entry.summary)]),
      volumes: cascade ? volumesToHold(cascade) : [],
    };
  }

  /** The watch on volumes may be behind, so each claim is asked for its own. */
  async #holdAll(deletion: Deletion): Promise<Result> {
    const { account, cluster, clock } = this.context;
    const { claims, volumes } = this.#toHold(deletion.entry);
    const keys = new Set(claims.map(({ key }) => key));
    const named: Named[] = [...volumes];
    for await (const claim of objectsAmong(account.client, CLAIM, claims, { whole: true })) {
      const name = textAt(claim, 'spec', 'volumeName');
      if (name) named.push({ name });
    }
    const atRisk: Volume[] = [];
    for await (const object of objectsAmong(account.client, VOLUME, named, { whole: true })) {
      const volume = volumeOf(object);
      const isTheirs = keys.has(packUid(volume.claim?.uid ?? '')) && !isReleased(volume);
      if (isTheirs && ownReclaimPolicy(volume) !== 'Retain') atRisk.push(volume);
    }

    const stretch = this.#placed.get(deletion.entry)?.stretch ?? 1;
    const deleteBy = Math.floor((clock.now() + GOOD_FOR * stretch) / SECOND) * SECOND;
    if (atRisk.length > 0) cluster.holds.expect();
    const results = await pMap(atRisk, (volume) => this.#hold(volume, deletion, deleteBy), { concurrency: AT_ONCE });
    const failure = results.find((result) => result.is === 'failed');
    if (failure) return failureOf(failure.error);
    if (results.some((result) => result.is !== 'done')) return NOT_YET;
    this.#placed.set(deletion.entry, { claims: keys, deleteBy, stretch });
    return DONE;
  }

  async #hold(volume: Volume, { view, summary }: Deletion, deleteBy: Instant): Promise<Result> {
    const { context } = this;
    const { account, policy, clock, log } = context;
    const { kind } = view.scope;
    const former = isHeld(volume) ? volume.hold : undefined;
    // Another policy may have held it a moment ago, and for longer.
    const keepFor = longer(policy.spec.archive?.keepFor ?? '', former?.deletion?.keepFor ?? '');
    const hold: VolumeHold = {
      phase: 'Deleting',
      since: clock.now(),
      until: clock.now() + (parseDuration(keepFor) ?? 0),
      reclaimPolicy: ownReclaimPolicy(volume),
      volumeUid: volume.metadata.uid ?? '',
      claimUid: volume.claim?.uid ?? '',
      deletion: {
        policy: policy.name,
        keepFor,
        record: { ...referenceTo(kind, summary), uid: summary.uid },
        deleteBy: Math.max(deleteBy, former?.deletion?.deleteBy ?? 0),
        teardown: teardownOf(view.scope) !== undefined || former?.deletion?.teardown === true,
      },
    };
    const permitted = () => mayAct(context, view, 'teardown') && !context.isHeld('teardown', { kind, summary });
    const result = await account.writer.setHold(volume, 'Retain', hold, permitted);
    if (result.is === 'done' && !former) {
      log.info('volume held', { ...about(VOLUME, volume.metadata), heldFor: objectName(kind, summary), keepFor });
    }
    return result.is === 'failed' && result.cause === 'conflict' ? NOT_YET : result;
  }
}

function longer(a: string, b: string): string {
  return (parseDuration(b) ?? 0) > (parseDuration(a) ?? 0) ? b : a;
}

function failureOf(thrown: unknown): Result {
  const { forbidden, overloaded, status, message, retryAfter } = toApiError(thrown);
  if (!forbidden) {
    const error = new ApiError(status, `cannot hold its volume: ${message}`, retryAfter);
    return failed(overloaded ? 'unavailable' : 'refused', error);
  }
  const what = `cannot list and patch ${resourceName(VOLUME)} to hold the data of a claim, so the claim stays: forbidden`;
  return failed(
    'refused',
    new MissingRight(`${what}. ${grantHint()}. Or let the data go with archive.volumes: Delete`),
  );
}
