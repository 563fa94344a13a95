import { Option, type Command } from 'commander';
import { subjectOf } from '../decide/subject.ts';
import { Census } from '../inspect/census.ts';
import { rootsOf, type Hold } from '../inspect/hold.ts';
import { leadersIn } from '../inspect/leases.ts';
import { operatorNotes } from '../inspect/operator-notes.ts';
import { opinionsOn } from '../inspect/opinions.ts';
import { storedPolicies, type StoredPolicy } from '../inspect/stored.ts';
import { gatekeepersOf } from '../inspect/webhooks.ts';
import type { ClusterChoice } from '../kube/config.ts';
import { Discovery } from '../kube/discovery.ts';
import { get } from '../kube/list.ts';
import { objectName } from '../policy/kind.ts';
import { compilePolicy } from '../policy/policy.ts';
import {
  connect,
  HOME_NAMESPACE,
  namespaceName,
  protectedBy,
  withProtectionOptions,
  type ProtectionOptions,
} from './connect.ts';
import { Failure, WrongCall } from './failure.ts';
import { requireKind } from './kinds.ts';
import { fileOption, readValidPolicies } from './policy-files.ts';
import { print, withProgress } from './terminal.ts';
import type { Answer, Refusal } from './why/answer.ts';
import { WHY_FORMATS } from './why/output.ts';

interface Options extends ClusterChoice, ProtectionOptions {
  readonly namespace?: string;
  readonly filename?: string[];
  readonly output: keyof typeof WHY_FORMATS;
}

/** Webhooks are looked up for this many of the objects that a finalizer holds. */
const WEBHOOK_SAMPLES = 10;

export function addWhy(program: Command): void {
  const command = program
    .command('why')
    .description('say why an object is still there, down to the root cause; reads only')
    .argument('<kind/name...>', 'as for kubectl: ns/pr-1, cm settings, jobs.batch/build')
    .option('-n, --namespace <name>', "its namespace (default: the context's)", namespaceName)
    .addOption(fileOption())
    .addOption(new Option('-o, --output <format>', 'of the answer').choices(Object.keys(WHY_FORMATS)).default('text'));
  withProtectionOptions(command).action((words: string[]) => why(words, command.optsWithGlobals<Options>()));
}

async function why(words: readonly string[], options: Options): Promise<void> {
  const [kindName, name, ...rest] = words.join('/').split('/');
  if (!kindName || !name || /^\.\.?$/.test(name) || rest.length > 0) {
    throw new WrongCall('give one object, as KIND/NAME or KIND NAME, and its namespace with -n');
  }
  const fromFiles = await readValidPolicies(options.filename ?? []);
  const { client, cluster } = connect(options);
  const discovery = new Discovery(client);
  const catalog = await discovery.read();
  const kind = requireKind(kindName, catalog);
  const address = {
    name,
    namespace: kind.namespaced ? (options.namespace ?? cluster.namespace ?? 'default') : undefined,
  };
  const object = await get(client, kind, address);
  if (!object) {
    const hint = kind.namespaced && !options.namespace ? 'give its namespace with -n' : 'check the name';
    throw new Failure(`${objectName(kind, address)} does not exist. If it should, ${hint}`);
  }

  const answer = await withProgress(async (progress): Promise<Answer> => {
    const census = new Census(client, discovery, catalog, progress);
    const subject = subjectOf(kind, object);
    progress(`finding what holds ${objectName(kind, address)}`);
    const hold = subject.ending && (await census.search.explain({ kind, subject }));
    const held = hold ? heldByFinalizers(hold) : [];
    const webhooks = await gatekeepersOf(client, held.slice(0, WEBHOOK_SAMPLES)).catch(() => undefined);

    const { policies: stored, gap } = await storedPolicies(client);
    const policies = new Map(stored.map(({ metadata, spec }) => [metadata.name, compilePolicy(metadata.name, spec)]));
    for (const policy of fromFiles) policies.set(policy.name, { policy });
    const leaders = stored.length > 0 ? await leadersIn(client, options.operatorNamespace ?? HOME_NAMESPACE) : [];
    const opinions = await opinionsOn(client, census, {
      kind,
      object,
      hold,
      policies,
      protectedNamespaces: protectedBy(options),
      operatorNotes(policy, dueSince) {
        const namesake = stored.find(({ metadata }) => metadata.name === policy.name);
        if (!namesake) return [];
        const current = fromFiles.includes(policy) ? undefined : { policy, dueSince };
        const recreated = current && namesake.status?.keptBy?.Recreated;
        return [
          ...operatorNotes({ stored: namesake, leaders, current, now: client.clock.now() }),
          ...(recreated ? [`the operator keeps ${recreated} of its objects as Recreated, and this may be one`] : []),
        ];
      },
    });
    const refusals = refusalsIn(stored, [{ kind, subject }, ...held]);
    return { kind, subject, hold, webhooks, refusals, opinions, policyGap: gap, now: client.clock.now() };
  });
  await print(WHY_FORMATS[options.output](answer));
}

function heldByFinalizers(hold: Hold): Hold[] {
  return [...new Set([...rootsOf(hold)].filter(({ cause }) => cause.is === 'finalizer').map((root) => root.hold))];
}

function refusalsIn(stored: readonly StoredPolicy[], items: readonly Pick<Hold, 'kind' | 'subject'>[]): Refusal[] {
  const names = new Set(items.map(({ kind, subject }) => objectName(kind, subject)));
  return stored.flatMap(({ metadata, status }) =>
    (status?.failures ?? [])
      .filter((failure) => names.has(objectName(failure, failure)))
      .map((failure) => ({ ...failure, policy: metadata.name })),
  );
}
