import type { Instant } from '../runtime/duration.ts';
import { formatTime, parseTime } from '../runtime/timestamp.ts';
import { jsonOn, writerOf } from './annotation.ts';
import { at, isRecord } from './json.ts';
import { lastWritten, metadataField } from './managed-fields.ts';
import type { KubeObject } from './object.ts';

/* This is a stored format: docs/reference/formats.md. Every later release reads what this one writes. */

export const LAST_DEPLOY = 'kubesweep.io/last-deploy';
const VERSION = 1;

/** What the operator has seen of the deploys to one object, since the cluster forgets them. */
export interface Ledger {
  readonly at: Instant;
  /** By the end of a workload's uid, a hash of the Pod template that `at` accounts for. */
  readonly templates: Readonly<Record<string, unknown>>;
}

export function formatLedger({ at: time, templates }: Ledger, uid: string): string {
  return JSON.stringify({ at: formatTime(time), uid, templates, version: VERSION });
}

/** Nothing if it is damaged, or copied from another object. */
export function ledgerOn(object: KubeObject): Ledger | undefined {
  const json = jsonOn(object, LAST_DEPLOY);
  const [time, templates] = [parseTime(at(json, 'at')), at(json, 'templates')];
  if (time === undefined || at(json, 'uid') !== object.metadata.uid) return undefined;
  const field = metadataField('annotations', LAST_DEPLOY);
  const isOurs = writerOf(object, LAST_DEPLOY) !== 'other';
  if (isOurs && at(json, 'version') === VERSION && isRecord(templates)) return { at: time, templates };
  // `kubectl rollout undo` writes an old one back, with the template that it vouches for.
  return { at: Math.max(time, lastWritten(object, ...field) ?? time), templates: {} };
}
