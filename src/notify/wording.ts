import { formatBytes } from '../api/quantity.ts';
import { describeTaken } from '../api/taken.ts';
import { KEEP } from '../policy/evaluate/marks.ts';
import type { Instant } from '../runtime/duration.ts';
import { formatTime, parseTime } from '../runtime/timestamp.ts';
import { argumentsFor, extensionCommand, noticesCommand, restoreCommand } from './commands.ts';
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
const LONGEST = {
  name: 130,
  object: 200,
  command: 720,
  listing: 250,
  reason: 300,
  taken: 120,
  problem: 2000,
  contact: 260,
};

const PHRASES = {
  Notice: { verb: 'will delete', when: 'goes at' },
  Spared: { verb: 'will not delete', when: 'was to go at' },
  Deleted: { verb: 'deleted', when: 'at' },
  Stuck: { verb: 'cannot finish deleting', when: 'asked to go at' },
};

type Event = keyof typeof PHRASES;

export function wordingOf({ policy, cluster, contact, event, owner, objects, problem }: Message): Wording {
  const subject = `Cleanup policy ${literal(policy, LONGEST.name)}${cluster ? ` in the cluster ${literal(cluster, LONGEST.name)}` : ''}`;
  const ending = contact ? [`Questions: ${literal(contact, LONGEST.contact)}`] : [];
  if (event === 'NotReady') {
    return {
      summary: `${subject} is not ready${problem ? `: ${problem.reason}` : ''}`,
      description: [...(problem ? [literal(problem.message, LONGEST.problem)] : []), ...ending].join('\n'),
    };
  }

  const count = objects.length === 1 ? '1 object' : `${objects.length} objects`;
  const whose = owner ? ` of ${literal(owner, LONGEST.name)}` : '';
  const lost = objects.reduce((sum, object) => sum + bytesLostWith(object), 0);
  const remark = event === 'Spared' ? ' after all' : lost > 0 ? `, and destroy ${formatBytes(lost)} of data` : '';
  const summary = `${subject} ${PHRASES[event].verb} ${count}${whose}${remark}`;
  const room = MAX_SIZE - Buffer.byteLength(`${summary}\n`);
  const sorted = objects.toSorted((one, other) => one.deleteAt - other.deleteAt);
  for (let shown = Math.min(MAX_LISTED, sorted.length); ; shown--) {
    const listed = sorted.slice(0, shown);
    const lines = [...listed.map((object) => lineOn(event, object)), ...restOf(event, policy, sorted.slice(shown))];
    const description = [...lines, ...advice(event, listed, objects.length === 1), ...ending].join('\n');
    if (shown <= 1 || Buffer.byteLength(description) <= room) return { summary, description };
  }
}

function lineOn(event: Event, object: MessageObject): string {
  const { resource, name, namespace, deleteAt, message, cascade } = object;
  const what = literal(`${resource}/${name}`, LONGEST.object);
  const where = namespace ? ` in ${literal(namespace, LONGEST.name)}` : '';
  const why = message && `: ${literal(message, LONGEST.reason)}`;
  const taken = cascade && describeTaken({ kinds: cascade.kinds, storageBytes: 0 });
  const along = taken ? `. It takes along ${literal(taken, LONGEST.taken)}` : '';
  return `• ${what}${where}, ${PHRASES[event].when} ${utc(deleteAt)}${why}${event === 'Notice' ? cap(object) : ''}${along}${data(object)}`;
}

function bytesLostWith({ cascade }: MessageObject): number {
  return cascade ? cascade.storageBytes - (cascade.held?.bytes ?? 0) : 0;
}

function data(object: MessageObject): string {
  const [lost, held] = [bytesLostWith(object), object.cascade?.held];
  const until = parseTime(held?.until);
  const time = until === undefined ? `for ${held?.keepFor ?? ''}` : `until ${utc(until)}`;
  return (
    (lost > 0 ? `. *${formatBytes(lost)} of data will be lost for good*` : '') +
    (held ? `. ${formatBytes(held.bytes)} of data can be brought back ${time}, and is then lost` : '')
  );
}

function restOf(event: Event, policy: string, rest: readonly MessageObject[]): string[] {
  const [next] = rest;
  if (!next) return [];
  const more = `…and ${rest.length} more`;
  if (event === 'Deleted') return [`${more}, which the log of kubesweep names`];
  if (event === 'Stuck') {
    return [`${more}. Each has a deletionTimestamp, and ${literal('kubesweep scan', LONGEST.name)} lists them`];
  }
  const command = literal(noticesCommand(policy, next), LONGEST.listing);
  const isAll = rest.every(({ resource, namespace }) => resource === next.resource && namespace === next.namespace);
  const which = event === 'Notice' ? 'Each has its time in a notice' : 'Whatever still goes has a notice';
  return [`${more}. ${which}, which this shows${isAll ? '' : ' for one kind and namespace'}: ${command}`];
}

function advice(event: Event, listed: readonly MessageObject[], isOnly: boolean): string[] {
  const example = event === 'Notice' ? listed.find(canBeExtended) : listed[0];
  if (!example || event === 'Spared') return [];
  const lead = (aim: string) => (isOnly ? `${aim.replace('IT', 'it')}:` : `${aim.replace('IT', 'one')}, for example:`);
  const command = (text: string) => literal(text, LONGEST.command);
  if (event === 'Notice') {
    const { markable = example, deleteAt, extendUpTo } = example;
    return [
      lead('To keep IT longer'),
      command(extensionCommand(markable, deleteAt, extendUpTo)),
      `You may give another time in that form, or a date. Put ${command(`${KEEP}=true`)} in place of that annotation to keep it for good.`,
    ];
  }
  if (event === 'Stuck') {
    const { blocker } = example;
    const aim = blocker ? 'To look at what blocks IT' : 'To look at IT';
    return [lead(aim), command(`kubectl describe ${argumentsFor(blocker ?? example)}`)];
  }
  const { restore } = example;
  if (!restore) return [];
  const aim = `Until ${utc(restore.until)}, whoever runs kubesweep can bring IT back`;
  return [lead(aim), command(restoreCommand(example, restore))];
}

function canBeExtended({ deleteAt, extendUpTo = Infinity }: MessageObject): boolean {
  return extendUpTo > deleteAt;
}

function cap(object: MessageObject): string {
  if (object.extendUpTo === undefined) return '';
  return canBeExtended(object) ? ` (can be extended up to ${utc(object.extendUpTo)})` : ' (cannot be extended)';
}

function utc(time: Instant): string {
  return `${formatTime(time).slice(0, 16).replace('T', ' ')} UTC`;
}
