import type { Instant } from '../runtime/duration.ts';
import { formatTime, parseTime } from '../runtime/timestamp.ts';
import { jsonOn, keyUnder, writerOf } from './annotation.ts';
import { at, textAt } from './json.ts';
import type { KubeObject } from './object.ts';

/* This is a stored format: docs/reference/formats.md. Every later release reads what this one writes. */

const PREFIX = 'unused.kubesweep.io/';
const VERSION = 1;

/** When a policy first found an object unused. */
export interface UnusedSince {
  /** A whole second. */
  readonly since: Instant;
  readonly policyUid: string;
}

export function unusedKey(policy: string): string {
  return keyUnder(PREFIX, policy);
}

export function isUnusedKey(key: string): boolean {
  return key.startsWith(PREFIX);
}

export function formatUnusedSince({ since, policyUid }: UnusedSince, uid: string): string {
  return JSON.stringify({ since: formatTime(since), uid, policyUid, version: VERSION });
}

/** By key, those that the operator wrote on this very object. One that was copied or written back counts for nothing. */
export function unusedSinceOn(object: KubeObject): Record<string, UnusedSince> | undefined {
  const { annotations, uid } = object.metadata;
  let found: Record<string, UnusedSince> | undefined;
  for (const key in annotations) {
    const json = isUnusedKey(key) && writerOf(object, key) !== 'other' ? jsonOn(object, key) : undefined;
    if (json === undefined || at(json, 'version') !== VERSION || at(json, 'uid') !== uid) continue;
    const [since, policyUid] = [parseTime(at(json, 'since')), textAt(json, 'policyUid')];
    if (since !== undefined && policyUid) found = { ...found, [key]: { since, policyUid } };
  }
  return found;
}
