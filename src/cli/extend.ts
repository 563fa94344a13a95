import { type Command, Option } from 'commander';
import { is, objectName, type Kind } from '../api/kind.ts';
import type { KubeObject } from '../api/object.ts';
import { EXTENSION } from '../policy/evaluate/extension.ts';
import { KEEP, NOT_BEFORE } from '../policy/evaluate/marks.ts';
import type { Client } from '../kube/client.ts';
import type { ClusterChoice } from '../kube/config.ts';
import { Discovery } from '../kube/discovery.ts';
import { ApiError } from '../kube/errors.ts';
import { get } from '../kube/list.ts';
import { damageTo } from '../preview/damage.ts';
import { deadlineAround, deadlinesOf, noticedDeadlines, type PolicyDeadline } from '../preview/deadlines.ts';
import { Snapshot } from '../preview/snapshot.ts';
import { compileAll, namesakeOf, storedPolicies } from '../preview/stored-policies.ts';
import { takenAlong } from '../preview/taken-along.ts';
import { ceilToSecond, type Duration, type Instant } from '../runtime/duration.ts';
import { formatTime } from '../runtime/timestamp.ts';
import { positiveDuration, time } from './arguments.ts';
import { connect } from './connect.ts';
import { isForbidden, postpone, postponedUntil } from './extend/postpone.ts';
import { Failure, WrongCall } from './failure.ts';
import { protectedBy, withProtectionOptions, type ProtectionOptions } from './namespace-options.ts';
import { locate, notFound, parseObjectArgument, withObjectArgument } from './object-argument.ts';
import { print } from './terminal.ts';
import { waivesLookInside } from '../api/cleanup-policy.ts';
import { searchOf } from '../graph/cascade/kinds.ts';
import { earliest, type Taking } from '../graph/cascade/lineage.ts';
import { SAME_TIME } from '../cache/fates.ts';
import { isHeld, isVolume, VOLUME, volumeOf } from '../api/volume.ts';
import { isRelease } from '../api/release.ts';

interface Options extends ClusterChoice, ProtectionOptions {
  readonly namespace?: string;
  readonly by?: Duration;
  readonly until?: Instant;
}

type Wish = { readonly by: Duration } | { readonly until: Instant };

/** One reading of an object and its deadlines. With a gap, those of CleanupPolicies are only what its notices say. */
interface Reading {
  readonly object: KubeObject;
  readonly deadlines: readonly PolicyDeadline[];
  /** That of its Namespace, which takes a search inside it. */
  readonly findAround: () => Promise<PolicyDeadline | undefined>;
  /** The deletion of an owner, a claim or a CRD that takes it along. */
  readonly findTaking: () => Promise<Taking | undefined>;
  readonly gap: string | undefined;
  /** What a teardown has already taken from it. */
  readonly damage: string | undefined;
  /** A policy that is not known to read the ConfigMaps inside a Namespace. */
  readonly blindToExtension: string | undefined;
}

/** A busy object can change between the reading and the write. */
const ATTEMPTS = 5;

export function addExtend(program: Command): void {
  const command = withObjectArgument(program.command('extend'))
    .description("move an object's deadline later")
    .option('--by <duration>', 'how much later, such as 12h or 2d', positiveDuration)
    .addOption(new Option('--until <time>', 'the new deadline, such as 2027-01-15').argParser(time).conflicts('by'));
  withProtectionOptions(command).action((words: string[]) => extend(words, command.optsWithGlobals<Options>()));
}

async function extend(words: readonly string[], options: Options): Promise<void> {
  const { by, until } = options;
  const wish = by === undefined ? until !== undefined && { until } : { by };
  if (!wish) throw new WrongCall('give --by with a duration, or --until with a time');
  const argument = parseObjectArgument(words, options.namespace);
  const { client, cluster } = connect(options);
  const discovery = new Discovery(client);
  const catalog = await discovery.read();
  const { kind, address } = locate(argument, catalog, cluster.namespace);

  async function read(): Promise<Reading> {
    const object = await get(client, kind, address).catch((error: unknown) => {
      if (!is(kind, 'Namespace') || !isForbidden(error)) throw error;
      return { metadata: { name: address.name, uid: undefined } };
    });
    if (!object) throw notFound(argument, kind, address);
    const { policies: stored, gap = object.metadata.uid ? undefined : 'you may not read it' } = await storedPolicies(
      client,
      [address.namespace],
    );
    const newSnapshot = () => new Snapshot(client, discovery, catalog, () => undefined).remember(stored);
    const policies = compileAll(stored);
    const question = { kind, object, policies, protectedNamespaces: protectedBy(options) };
    const noticed = gap ? noticedDeadlines(object, client.clock.now()) : [];
    const deadlines = [
      ...(object.metadata.uid ? await deadlinesOf(client, newSnapshot(), question) : []),
      ...noticed.filter(({ policy }) => !policies.has(policy)),
    ].sort((a, b) => a.deleteAt - b.deleteAt);
    const searchesConfigMaps = (name: string) => {
      const [compiled, metadata] = [policies.get(name), namesakeOf(stored, { name })?.metadata];
      if (!compiled || !('policy' in compiled) || waivesLookInside(metadata ?? {})) return false;
      return searchOf(compiled.policy, [kind], catalog).kinds.some((one) => is(one, 'ConfigMap'));
    };
    const blind = deadlines.find(({ policy, extendUpTo }) => extendUpTo === Infinity && !searchesConfigMaps(policy));
    return {
      ...{ object, gap, deadlines, blindToExtension: blind?.policy },
      damage: damageTo(kind, object, { policies: stored, gap }, client.clock.now()),
      findAround: () => deadlineAround(client, newSnapshot(), question),
      findTaking: async () => (await takenAlong(client, catalog, newSnapshot, question)).first,
    };
  }

  for (let attempt = 1; ; attempt++) {
    try {
      await print(await moveDeadline(client, kind, read, wish));
      return;
    } catch (error) {
      if (!(error instanceof ApiError) || error.status !== 409 || attempt === ATTEMPTS) throw error;
    }
  }
}

async function moveDeadline(client: Client, kind: Kind, read: () => Promise<Reading>, wish: Wish): Promise<string[]> {
  const { object, deadlines, findAround, findTaking, gap, damage, blindToExtension } = await read();
  if ('until' in wish && wish.until <= client.clock.now()) throw new WrongCall(`${formatTime(wish.until)} is past`);
  const [around, above] = await Promise.all([findAround(), findTaking()]);
  const name = objectName(kind, object.metadata);
  const [first] = deadlines;
  if (object.metadata.deletionTimestamp) throw new Failure(`${name} is already being deleted, which cannot be undone`);
  const volume = isVolume(kind) ? volumeOf(object) : undefined;
  if (volume?.hold && isHeld(volume)) return extendHold(client, object, volume.hold.until, wish);
  const withNamespace = around && goesWithNamespace(object, around);
  if (!first && !gap) {
    const others = [above && goesWith(above), withNamespace].filter((line) => line !== undefined);
    throw new Failure([`no policy gives ${name} a deadline, so there is nothing to extend`, ...others].join('. '));
  }
  if (first && first.extendUpTo <= first.deleteAt) {
    throw new Failure(
      `${name} still goes at ${formatTime(first.deleteAt)}: the policy ${first.policy} allows no extension past ` +
        `${formatTime(first.extendUpTo)} (maxTtl). Only ${KEEP}=true keeps it longer`,
    );
  }

  const marked = await postponedUntil(client, kind, object);
  const from = earliest([first, above, around])?.deleteAt;
  const warning = damage ? [`But ${damage}.`] : [];
  if (from === undefined && 'by' in wish) {
    throw new Failure(
      `the deadline of ${name} is not known, since it carries no notice and ${gap ?? ''}. ` +
        'Nothing was written. Say until when it is to stay, with --until TIME',
    );
  }
  const known = Math.max(from ?? -Infinity, gap ? marked : -Infinity);
  if ('until' in wish && wish.until <= known) {
    return [`${name} already stays until ${formatTime(known)}, so nothing was written.`, ...warning];
  }
  // A notice that is still there may be from before the last extension.
  const wanted = ceilToSecond(Math.max('by' in wish ? known + wish.by : wish.until, marked));
  const cap = first ? Math.max(...deadlines.map(({ extendUpTo }) => extendUpTo)) : Infinity;
  const until = Math.min(wanted, Math.max(cap, marked));
  const place = await postpone(client, kind, object, until, blindToExtension);

  const noticed = deadlines.filter(({ isFromNotice }) => isFromNotice);
  const exact = noticed.length < deadlines.length ? (await read()).deadlines : [];
  const after = [
    ...exact.filter(({ isFromNotice }) => !isFromNotice),
    ...noticed.map((old) => ({ ...old, deleteAt: Math.min(until, old.extendUpTo) })),
  ];
  // The new mark postpones what is above it, unless that policy has a cap or does not search this kind.
  const [taking, aroundNow] = [await findTaking(), around && (await findAround())];
  return [
    ...(until < wanted ? [`It cannot stay until ${formatTime(wanted)}, since that is past its maxTtl.`] : []),
    `Set ${NOT_BEFORE} to ${formatTime(until)} on ${place ? `the ConfigMap ${place.name} ${isRelease(kind) ? 'beside' : 'inside'} ${name}` : name}.`,
    ...after.map((deadline) => describeDeadline(deadline, wanted)),
    ...(gap && !first ? [unknownDeadline(gap, place?.name === EXTENSION)] : []),
    ...(above ? alsoPostponed(objectName(above.root, above.root), above, taking) : []),
    ...(around ? alsoPostponed('its Namespace', around, aroundNow) : []),
    ...(taking && taking.deleteAt < until ? [goesWith(taking)] : []),
    ...(aroundNow && aroundNow.deleteAt < until ? [goesWithNamespace(object, aroundNow)] : []),
    ...warning,
  ];
}

async function extendHold(client: Client, volume: KubeObject, heldUntil: Instant, wish: Wish): Promise<string[]> {
  const from = Math.max(heldUntil, client.clock.now(), await postponedUntil(client, VOLUME, volume));
  const until = ceilToSecond('by' in wish ? from + wish.by : Math.max(from, wish.until));
  await postpone(client, VOLUME, volume, until);
  return [
    `Set ${NOT_BEFORE} to ${formatTime(until)} on ${objectName(VOLUME, volume.metadata)}. Its data is held until then.`,
  ];
}

function describeDeadline(
  { policy, deleteAt, extendUpTo, heldBy, isFromNotice }: PolicyDeadline,
  wanted: Instant,
): string {
  const outcome = heldBy
    ? `Under the policy ${policy} it now expires at ${formatTime(deleteAt)}, and stays (${heldBy})`
    : `The policy ${policy} now deletes it ${isFromNotice ? 'no earlier than' : 'at'} ${formatTime(deleteAt)}`;
  const cap = extendUpTo === deleteAt ? '' : ` at ${formatTime(extendUpTo)}`;
  return extendUpTo < wanted ? `${outcome}: its maxTtl cut the extension short${cap}.` : `${outcome}.`;
}

type Deletion = Pick<Taking, 'deleteAt'>;

function alsoPostponed(name: string, before: Deletion, after: Deletion | undefined): string[] {
  if (!after || after.deleteAt <= before.deleteAt + SAME_TIME) return [];
  return [`That also postpones ${name}, which takes it along, to ${formatTime(after.deleteAt)}.`];
}

function goesWith({ policy, root, deleteAt }: Taking): string {
  const deletion = `deletes ${objectName(root, root)} at ${formatTime(deleteAt)}`;
  return `But the policy ${policy} ${deletion}, which takes it along. Extend that instead`;
}

function goesWithNamespace({ metadata: { namespace = '' } }: KubeObject, { policy, deleteAt }: PolicyDeadline): string {
  return (
    `But the policy ${policy} deletes its Namespace at ${formatTime(deleteAt)}, with all that is in it. ` +
    `To move that: kubesweep extend ns/${namespace} --by 1d`
  );
}

function unknownDeadline(gap: string, isInside: boolean): string {
  const caveat = isInside
    ? 'That time counts under a policy that searches ConfigMaps or has maxTtl, whose cap may come sooner'
    : "A policy's maxTtl may come sooner than that time";
  return `Its deadline is not known, since it carries no notice and ${gap}. ${caveat}, and a deadline that was later stays as it was.`;
}
