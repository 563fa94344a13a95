import { describeTaken } from '../api/taken.ts';
import type { Instant } from '../runtime/duration.ts';
import { formatTime } from '../runtime/timestamp.ts';
import { literal } from './literal.ts';
import type { Message, MessageObject } from './message.ts';

/** A message for people, in the little Markdown that Slack and Mattermost share and that reads as plain text too. */
export interface Wording {
  /** One line. */
  readonly summary: string;
  readonly description: string;
}

/** In bytes, for both parts and a line break between them. It is what one block of a Slack message holds. */
const MAX_SIZE = 3000;
const MAX_LISTED = 10;

/** In bytes. They leave room for one object and its command, however long each part is. */
const LONGEST = { name: 256, object: 600, command: 700, reason: 400, taken: 200, problem: 2000 };

/** A name that a shell takes as it is, and that `literal` leaves alone. Those of RBAC objects can hold anything. */
const PLAIN_NAME = /^(?=.{1,253}$)[\w.:-]+(\b@[\w.:-]+)?$/;

const PHRASES = {
  Notice: { verb: 'will delete', when: 'goes at' },
  Deleted: { verb: 'deleted', when: 'at' },
  Stuck: { verb: 'cannot finish deleting', when: 'asked to go at' },
};

export function wordingOf({ policy, event, owner, objects, problem }: Message): Wording {
  const subject = `Cleanup policy ${literal(policy, LONGEST.name)}`;
  if (event === 'NotReady') {
    return {
      summary: `${subject} is not ready${problem ? `: ${problem.reason}` : ''}`,
      description: problem ? literal(problem.message, LONGEST.problem) : '',
    };
  }

  const count = objects.length === 1 ? '1 object' : `${objects.length} objects`;
  const summary = `${subject} ${PHRASES[event].verb} ${count}${owner ? ` of ${literal(owner, LONGEST.name)}` : ''}`;
  const room = MAX_SIZE - Buffer.byteLength(`${summary}\n`);
  const listed = objects.toSorted((one, other) => one.deleteAt - other.deleteAt).slice(0, MAX_LISTED);
  for (; ; listed.pop()) {
    const description = describe(event, listed, objects.length);
    if (listed.length <= 1 || Buffer.byteLength(description) <= room) return { summary, description };
  }
}

function describe(event: keyof typeof PHRASES, listed: readonly MessageObject[], total: number): string {
  const lines = listed.map((object) => {
    const { resource, name, namespace, deleteAt, message } = object;
    const what = literal(`${resource}/${name}`, LONGEST.object);
    const where = namespace ? ` in ${literal(namespace, LONGEST.name)}` : '';
    const why = message && `: ${literal(message, LONGEST.reason)}`;
    const taken = object.cascade && describeTaken(object.cascade);
    const along = taken ? `. It takes along ${literal(taken, LONGEST.taken)}` : '';
    return `• ${what}${where}, ${PHRASES[event].when} ${utc(deleteAt)}${why}${event === 'Notice' ? cap(object) : ''}${along}`;
  });
  if (total > listed.length) lines.push(`…and ${total - listed.length} more`);

  const example = event === 'Notice' ? listed.find(canBeExtended) : listed[0];
  const restore = example && restoreCommand(example);
  if (example && event === 'Notice') {
    lines.push(total === 1 ? 'To keep it longer:' : 'To keep one longer, for example:');
    lines.push(literal(`kubesweep extend ${argumentsFor(example)} --by 1d`, LONGEST.command));
  } else if (example && event === 'Stuck') {
    lines.push(total === 1 ? 'To see the way out:' : 'To see the way out for one, for example:');
    lines.push(literal(`kubesweep why ${argumentsFor(example)}`, LONGEST.command));
  } else if (restore) {
    lines.push(total === 1 ? 'To bring it back:' : 'To bring one back, for example:');
    lines.push(literal(restore, LONGEST.command));
  }
  return lines.join('\n');
}

export function restoreCommand(object: MessageObject): string | undefined {
  return object.restoreFlags && ['kubesweep restore', argumentsFor(object), ...object.restoreFlags].join(' ');
}

function canBeExtended({ deleteAt, extendUpTo = Infinity }: MessageObject): boolean {
  return extendUpTo > deleteAt;
}

function cap(object: MessageObject): string {
  if (object.extendUpTo === undefined) return '';
  return canBeExtended(object) ? ` (can be extended up to ${utc(object.extendUpTo)})` : ' (cannot be extended)';
}

function argumentsFor({ resource, name, namespace }: MessageObject): string {
  return `${resource}/${PLAIN_NAME.test(name) ? name : 'NAME'}${namespace ? ` -n ${namespace}` : ''}`;
}

function utc(time: Instant): string {
  return `${formatTime(time).slice(0, 16).replace('T', ' ')} UTC`;
}
