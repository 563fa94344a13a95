import type { Instant } from '../runtime/duration.ts';
import { formatTime, parseTime } from '../runtime/timestamp.ts';
import { jsonOn, keyUnder, writerOf, type WrittenBy } from './annotation.ts';
import { at, textAt } from './json.ts';
import type { Named } from './kind.ts';
import type { KubeObject } from './object.ts';
import type { Taken } from './taken.ts';

const PREFIX = 'notice.kubesweep.io/';
const TENANT_PREFIX = `tenant-${PREFIX}`;
const VERSION = 1;

/** What a policy writes on an object that it will delete. Its times are whole seconds. */
export interface NoticeText {
  /** When this policy will delete the object, unless a freeze or a limit holds it up. */
  readonly deleteAt: Instant;
  /** Present if another deletion removes the object before that. The annotation then gives this as its `deleteAt`. */
  readonly soonerAt?: Instant | undefined;
  /** Infinite without `maxTtl`. */
  readonly extendUpTo: Instant;
  readonly placedAt: Instant;
  /** It ran out while nothing could be deleted, and was given a little longer from this time. */
  readonly renewedAt?: Instant | undefined;
  /** The object's deadline then. */
  readonly expiresAt: Instant;
  readonly uid: string;
  readonly policyUid: string;
  /** The policy's `status.noticesSince` then. */
  readonly noticesSince: string;
}

/** A notice as it was found on its object. */
export interface Notice extends NoticeText {
  readonly writer: WrittenBy;
}

/** The annotation that holds a policy's notice. */
export function noticeKey({ namespace, name }: Named): string {
  return keyUnder(namespace === undefined ? PREFIX : TENANT_PREFIX, name);
}

export function isNoticeKey(key: string): boolean {
  return key.startsWith(PREFIX) || key.startsWith(TENANT_PREFIX);
}

/** The policy whose notice this is, on an object in this namespace. A long name stays shortened. */
export function policyOfNotice(key: string, namespace: string | undefined): Named {
  return { namespace: key.startsWith(TENANT_PREFIX) ? namespace : undefined, name: key.slice(key.indexOf('/') + 1) };
}

export function formatNotice(
  { deleteAt, soonerAt, extendUpTo, placedAt, renewedAt, expiresAt, uid, policyUid, noticesSince }: NoticeText,
  cascade?: Taken,
): string {
  return JSON.stringify({
    deleteAt: formatTime(soonerAt ?? deleteAt),
    ...(soonerAt !== undefined && { dueAt: formatTime(deleteAt) }),
    ...(cascade && Object.keys(cascade.kinds).length > 0 && { cascade }),
    ...(extendUpTo < Infinity && { extendUpTo: formatTime(extendUpTo) }),
    ...{ placedAt: formatTime(placedAt), expiresAt: formatTime(expiresAt) },
    ...(renewedAt !== undefined && { renewedAt: formatTime(renewedAt) }),
    ...{ uid, policyUid, noticesSince, version: VERSION },
  });
}

/** Notices come in thousands from one policy, and share its strings. */
let lastParsed: Notice | undefined;

function parseNotice(json: unknown, uid: string, writer: WrittenBy): Notice | undefined {
  const time = (field: string) => parseTime(at(json, field));
  const [shownAt, dueAt, placedAt, expiresAt] = ['deleteAt', 'dueAt', 'placedAt', 'expiresAt'].map(time);
  const [deleteAt, soonerAt] = dueAt === undefined ? [shownAt] : [dueAt, shownAt];
  const [policyUid, noticesSince] = (['policyUid', 'noticesSince'] as const).map((field) =>
    at(json, field) === lastParsed?.[field] ? lastParsed?.[field] : textAt(json, field),
  );
  if (at(json, 'version') !== VERSION || at(json, 'uid') !== uid || !policyUid || !noticesSince) return undefined;
  if (deleteAt === undefined || placedAt === undefined || expiresAt === undefined) return undefined;
  const extendUpTo = time('extendUpTo') ?? Infinity;
  const notice = { deleteAt, extendUpTo, placedAt, expiresAt, uid, policyUid, noticesSince, writer };
  const renewedAt = time('renewedAt');
  return (lastParsed = (soonerAt ?? renewedAt) === undefined ? notice : { ...notice, soonerAt, renewedAt });
}

/** By key, the notices that were written for this very object. Controllers and backups copy annotations. */
export function noticesOn(object: KubeObject): Record<string, Notice> | undefined {
  const { annotations, uid } = object.metadata;
  let notices: Record<string, Notice> | undefined;
  for (const key in annotations) {
    const notice = uid && isNoticeKey(key) ? parseNotice(jsonOn(object, key), uid, writerOf(object, key)) : undefined;
    if (notice) notices = { ...notices, [key]: notice };
  }
  return notices;
}
