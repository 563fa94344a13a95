import { BUILT_IN_KINDS, CLEANUP_POLICY, hasNamespace, NAMESPACE, type Kind } from '../../api/kind.ts';
import type { Spec, Target } from '../../api/schema.ts';
import { compileDocument } from '../../policy/document.ts';
import type { JmesPath } from '../../expression/jmespath.ts';
import { describeFault } from '../../api/fault.ts';
import { formatDuration, parseDuration, SECOND } from '../../runtime/duration.ts';
import type { Conversion } from '../conversion.ts';
import { likeTheOriginal } from '../defaults.ts';
import { areDisjoint } from './disjoint.ts';
import type { Timing } from './installation.ts';
import type { Rule, UsableRule } from './rules.ts';

/** How one kube-janitor is set up. */
export interface Janitor extends Timing {
  readonly rules: readonly Rule[];
  readonly includeResources: readonly string[];
  readonly excludeResources: readonly string[];
  readonly includeNamespaces: readonly string[];
  readonly excludeNamespaces: readonly string[];
  readonly deploymentTimeAnnotation?: string | undefined;
  readonly deleteNotification?: number | undefined;
  readonly dryRun?: boolean | undefined;
  readonly hasContextHook?: boolean | undefined;
}

/** Either these plurals, or all but these. */
interface Resources {
  readonly all: boolean;
  readonly plurals: readonly string[];
}

/** An earlier rule, which takes what it matches from the later ones. */
type Shield = UsableRule & { readonly expression: JmesPath };

const CLAIMS = 'persistentvolumeclaims';

const NAMESPACE_NAME = /^[a-z0-9-]{1,63}$/;

const RULE_ID = /^[a-z][a-z0-9-]*$/;

/** A longer list of kinds would leave the rules no room in an expression. */
const MAX_KINDS = 80;

/** The wildcard needs a selector to go with a ttl. This one leaves out only what would be kept anyway. */
const ANYTHING = { matchExpressions: [{ key: 'kubesweep.io/keep', operator: 'NotIn' as const, values: ['true'] }] };

const ALWAYS_DIFFERENT = [
  'kube-public, kube-node-lease and the namespace of kubesweep are not swept unless named, and no system namespace is deleted',
  "each namespace's kube-root-ca.crt and default ServiceAccount stay, as does whatever carries kubesweep.io/keep",
  'janitor/ttl: forever also overrules janitor/expires, and a later janitor/expires postpones a rule',
  'an object with a mark or a deployment time that cannot be read is kept, and counted as Unreadable',
];

const KEEP_IN_USE = [
  'keepInUse also keeps a claim that any other workload or a custom resource names, that has an owner, or that belongs to a Helm release',
  'keepInUse needs wider rights: it reads every workload, claim and custom resource in the cluster, and deletes nothing until it can. Grant them with: kubesweep rbac -f POLICY_FILE | kubectl apply -f -',
  'kube-janitor deletes an old claim as soon as nothing uses it. Here ttl counts from its last use or change, so it goes later',
];

/** Policies are independent, while kube-janitor's first matching rule wins. So each one excludes what an earlier rule would keep for longer. */
export function convertJanitor(janitor: Janitor, kinds: readonly Kind[]): Conversion {
  const conversion: Conversion = { policies: [], omissions: new Set(), differences: new Set(ALWAYS_DIFFERENT) };
  const converter = new Converter(janitor, kinds, conversion);
  converter.add('the janitor/ttl and janitor/expires marks', 'kube-janitor-marks', inScope(janitor, ['*']), [], {
    trustMarks: ['kube-janitor'],
  });

  const names = new Set<string>();
  const rules = janitor.rules.map((rule) => withContext(janitor, rule));
  for (const [index, rule] of rules.entries()) {
    const what = `rule ${rule.id}`;
    if (!RULE_ID.test(rule.id)) {
      conversion.differences.add(
        `kube-janitor does not start with the id of ${what}, so it may never have run these rules; check the plan`,
      );
    }
    if ('obstacle' in rule) conversion.omissions.add(`${what} is left out: ${rule.obstacle}`);
    if ('obstacle' in rule || rule.ttl === undefined) continue;

    const { resources, shields } = after(rules.slice(0, index), rule, inScope(janitor, rule.resources), conversion);
    const tests = ['!(metadata.annotations."janitor/ttl")', ...converter.notTakenBy(what, shields, resources)];
    const slug = `kube-janitor-rule-${rule.id.toLowerCase().replace(/[^a-z0-9]+/g, '-')}`.replace(/-$/, '');
    const name = names.has(slug) ? `${slug}-${index + 1}` : slug;
    names.add(name);
    if (rule.expression) tests.push(`(${asPythonReads(rule.expression)})`);
    converter.add(what, name, resources, tests, { ttl: rule.ttl, ...(rule.unusedClaims && { keepInUse: true }) });
  }
  return conversion;
}

/** kube-janitor sets the two keys on claims alone, so a rule that needs them matches no other kind, whatever it lists. */
function withContext({ hasContextHook }: Janitor, rule: Rule): Rule {
  if ('obstacle' in rule || !rule.unusedClaims) return rule;
  const { id, resources } = rule;
  if (hasContextHook) return { id, resources, obstacle: 'it reads _context, which --resource-context-hook may change' };
  return { ...rule, resources: resources.includes('*') || resources.includes(CLAIMS) ? [CLAIMS] : [] };
}

/** What the earlier rules leave to a rule. */
function after(
  earlierRules: readonly Rule[],
  rule: UsableRule,
  own: Resources,
  { omissions }: Conversion,
): { resources: Resources; shields: Shield[] } {
  let resources = own;
  const shields: Shield[] = [];
  for (const earlier of earlierRules.filter((other) => overlaps(own, other.resources))) {
    if ('obstacle' in earlier) {
      resources = without(resources, earlier.resources);
      omissions.add(
        `rule ${rule.id} leaves ${earlier.resources.join(', ')} alone, since rule ${earlier.id} comes first there`,
      );
      continue;
    }
    const { expression } = earlier;
    // What the earlier rule matches has gone by the time that this one would delete it.
    if (lifetimeOf(earlier) <= lifetimeOf(rule) && (expression || earlier.unusedClaims)) continue;
    if (expression && rule.expression && areDisjoint(expression, rule.expression)) continue;
    // No expression can tell which claims kube-janitor finds unused.
    if (earlier.unusedClaims && !rule.unusedClaims) {
      omissions.add(
        `rule ${rule.id} leaves alone the claims that rule ${earlier.id} would match if they were unused, since that comes first and keeps them longer`,
      );
    }
    if (expression) shields.push({ ...earlier, expression });
    else resources = without(resources, earlier.resources);
  }
  return { resources, shields };
}

function lifetimeOf({ ttl = '' }: UsableRule): number {
  return parseDuration(ttl) ?? Infinity;
}

class Converter {
  constructor(
    private readonly janitor: Janitor,
    private readonly kinds: readonly Kind[],
    private readonly conversion: Conversion,
  ) {}

  add(what: string, name: string, resources: Resources, tests: readonly string[], when: Partial<Spec>): void {
    const { deploymentTimeAnnotation, deleteNotification, dryRun, schedule, timeZone, suspend } = this.janitor;
    const { targets, kindTests } = resources.all
      ? this.#allBut(what, resources.plurals)
      : this.#only(what, resources.plurals);
    const namespaces = this.#namespaces();
    if (targets.length === 0 || namespaces.length === 0) {
      this.conversion.differences.add(`there is no policy for ${what}: it is left with no kind or no namespace`);
      return;
    }
    // With line ends YAML prints a block, in which quotes need no escaping.
    const jmespath = [...kindTests, ...tests].map((test) => `${test}\n`).join('&& ');
    const { spec, differences } = likeTheOriginal({
      targets,
      namespaces,
      ...(resources.all && when.ttl && { selector: ANYTHING }),
      ...(jmespath && { jmespath }),
      ...when,
      ...(deploymentTimeAnnotation && { since: `annotation:${deploymentTimeAnnotation}` }),
      ...(schedule && { schedule, ...(timeZone && { timeZone }) }),
      ...(deleteNotification && { warnBefore: formatDuration(deleteNotification * SECOND) }),
      ...(dryRun && { dryRun }),
      ...(suspend && { suspend }),
    });
    const policy = { apiVersion: CLEANUP_POLICY.apiVersion, kind: CLEANUP_POLICY.kind, metadata: { name }, spec };
    const compiled = compileDocument(policy);
    if ('faults' in compiled) {
      this.conversion.omissions.add(`${what} is left out: ${compiled.faults.map(describeFault).join('; ')}`);
      return;
    }
    this.conversion.policies.push(policy);
    for (const note of [...differences, ...(when.keepInUse ? KEEP_IN_USE : [])]) this.conversion.differences.add(note);
  }

  notTakenBy(what: string, shields: readonly Shield[], own: Resources): string[] {
    const tests: string[] = [];
    const onUnknownKinds: string[] = [];
    for (const { id, resources, expression } of shields) {
      const source = asPythonReads(expression);
      if (resources.includes('*') || (!own.all && own.plurals.every((plural) => resources.includes(plural)))) {
        tests.push(`!(${source})`);
        continue;
      }
      const shared = resources.filter((plural) => own.plurals.includes(plural) !== own.all);
      const named = this.#named(shared);
      if (named.length > 0) tests.push(`!(${isOneOf(named)} && (${source}))`);
      // Only the wildcard can reach a kind that is not known.
      const unknown = own.all ? this.#unknown(shared) : [];
      if (unknown.length === 0) continue;
      onUnknownKinds.push(`(${source})`);
      this.conversion.differences.add(
        `rule ${id} names ${unknown.join(', ')}, and no such kind is known, so ${what} spares what rule ${id} matches ` +
          'in every kind that its jmespath does not list. Correct the plural, or convert with access to a cluster that has it',
      );
    }
    if (onUnknownKinds.length === 0) return tests;
    // kube-janitor passes over cluster-scoped kinds.
    const swept = this.kinds.filter(hasNamespace);
    const known = swept.length > MAX_KINDS ? BUILT_IN_KINDS.filter(hasNamespace) : swept;
    return [...tests, `(${isOneOf(known)} || !(${onUnknownKinds.join(' || ')}))`];
  }

  #only(what: string, plurals: readonly string[]): { targets: Target[]; kindTests: string[] } {
    for (const plural of this.#unknown(plurals)) {
      this.conversion.omissions.add(
        `${what} leaves out ${plural}: no such kind is known. Convert with access to a cluster that has it`,
      );
    }
    const swept = this.#named(plurals).filter(hasNamespace);
    return { targets: swept.map(({ apiVersion, kind }) => ({ apiVersion, kind })), kindTests: [] };
  }

  #allBut(what: string, plurals: readonly string[]): { targets: Target[]; kindTests: string[] } {
    const [unknown] = this.#unknown(plurals);
    if (unknown) {
      this.conversion.omissions.add(
        `${what} cannot be carried over: it must spare ${unknown}, and no such kind is known. Convert with access to a cluster that has it`,
      );
      return { targets: [], kindTests: [] };
    }
    this.conversion.differences.add(
      'the wildcard target passes over Events, and keeps objects that have a controlling owner; name a kind to reach those',
    );
    // The wildcard passes over Kubernetes' own Events, but not over a custom kind of that name.
    const spared = this.#named(plurals).filter((kind) => kind.namespaced);
    const namespaces = plurals.includes(NAMESPACE.plural) ? [] : [{ apiVersion: 'v1', kind: NAMESPACE.kind }];
    return {
      targets: [{ apiVersion: '*', kind: '*' }, ...namespaces],
      kindTests: spared.length > 0 ? [`!${isOneOf(spared)}`] : [],
    };
  }

  /** kube-janitor takes names literally, so one that looks like a glob includes nothing there, and must not here. */
  #namespaces(): string[] {
    const { includeNamespaces, excludeNamespaces } = this.janitor;
    for (const name of [...includeNamespaces, ...excludeNamespaces].filter((one) => !NAMESPACE_NAME.test(one))) {
      this.conversion.differences.add(
        `${JSON.stringify(name)} is not the name of a namespace, so kube-janitor ignores it; check spec.namespaces`,
      );
    }
    const included = includeNamespaces.includes('all')
      ? ['*']
      : includeNamespaces.filter((name) => NAMESPACE_NAME.test(name));
    const excluded = excludeNamespaces.map((name) => name.trim()).filter((name) => /^[a-z0-9*?-]+$/.test(name));
    return included.length > 0 ? [...included, ...excluded.map((name) => `!${name}`)] : [];
  }

  #named(plurals: readonly string[]): Kind[] {
    return this.kinds.filter(({ plural }) => plurals.includes(plural));
  }

  #unknown(plurals: readonly string[]): string[] {
    return plurals.filter((plural) => this.#named([plural]).length === 0);
  }
}

/** A rule's resources, narrowed by the flags. */
function inScope({ includeResources, excludeResources }: Janitor, listed: readonly string[]): Resources {
  const included = includeResources.includes('all') ? ['*'] : includeResources.filter((plural) => plural !== '*');
  const both = listed.includes('*')
    ? included
    : listed.filter((plural) => included.includes('*') || included.includes(plural));
  const all = both.includes('*');
  return without(
    { all, plurals: all ? [] : both },
    excludeResources.map((plural) => plural.trim()),
  );
}

function without({ all, plurals }: Resources, removed: readonly string[]): Resources {
  if (removed.includes('*')) return { all: false, plurals: [] };
  return { all, plurals: all ? [...plurals, ...removed] : plurals.filter((plural) => !removed.includes(plural)) };
}

function overlaps({ all, plurals }: Resources, listed: readonly string[]): boolean {
  return listed.some((plural) => (plural === '*' ? all || plurals.length > 0 : plurals.includes(plural) !== all));
}

function isOneOf(kinds: readonly Kind[]): string {
  return `contains([${[...new Set(kinds.map(({ kind }) => `'${kind}'`))].join(', ')}], kind)`;
}

/** kube-janitor asks Python whether the result is true, and to Python the number zero is not. */
function asPythonReads({ source, mayGiveNumber }: JmesPath): string {
  return mayGiveNumber ? `(${source}) && (${source}) != \`0\`` : source;
}
