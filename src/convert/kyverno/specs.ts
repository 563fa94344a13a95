import { is, type Kind } from '../../api/kind.ts';
import type { Propagation, Spec, Target } from '../../api/schema.ts';
import { absentClock } from '../../policy/absent-clocks.ts';
import { NAMESPACE_NAME } from '../../policy/document.ts';
import { parseSince } from '../../policy/since.ts';
import { isApplication, likeTheOriginal } from '../defaults.ts';
import { fieldsOf, type Fields } from './fields.ts';
import { all, alternativesOf, ALWAYS, distinct, type Formula } from './formula.ts';
import { resolveKind, type KindName } from './kinds.ts';
import { about, attempt, refuse, type Notes } from './obstacle.ts';
import { passesFilters, USUAL_FILTERS, USUAL_KINDS } from './resource-filters.ts';
import type { Choices, Kyverno } from './setup.ts';
import type { Meaning } from './source.ts';

/** One for each set of kinds that are treated alike. */
export function specsOf(
  meaning: Meaning,
  namespace: string | undefined,
  { filters }: Kyverno,
  choices: Choices,
  notes: Notes,
): Spec[] {
  const specs = new Map<string, Spec>();
  const add = (target: Target, fields: Fields, propagationPolicy: Propagation | undefined) => {
    const spec = { ...fields, schedule: meaning.schedule, ...(propagationPolicy && { propagationPolicy }) };
    // Applications get Orphan only in a policy of their own.
    const key = JSON.stringify([spec, !propagationPolicy && isApplication(target)]);
    specs.set(key, { targets: distinct([...(specs.get(key)?.targets ?? []), target]), ...spec });
  };
  const inside: Formula = namespace === undefined ? ALWAYS : { is: 'namespace', globs: [namespace] };

  function carryOver(name: KindName): void {
    const kind = resolveKind(name, choices.kinds, notes);
    if (namespace !== undefined && !kind.namespaced) refuse('it is cluster-scoped, and the policy is not');
    const alternatives = (formula: Formula) =>
      thatCanStart(
        alternativesOf(formula).flatMap((one) => fieldsOf(one, kind) ?? []),
        kind,
        notes,
      );
    const wanted = all(inside, meaning.selection.of(kind), meaning.conditions);
    const allowed = alternatives(all(wanted, passesFilters(filters ?? USUAL_FILTERS, kind)));
    const unfiltered = alternatives(wanted);
    if (unfiltered.length === 0) {
      const hint = is(kind, 'Namespace') ? '. It ignores a namespaceSelector for Namespaces; write selector' : '';
      refuse(`no object is in scope, matched and not excluded, so Kyverno deletes none${hint}`);
    }
    const override = filters
      ? '. Some releases ignore them in a cleanup; if yours does, give --resource-filters without that entry'
      : ' usually. If yours do not, add its ConfigMap with -f, or give --resource-filters';
    if (allowed.length === 0) refuse(`Kyverno's resourceFilters spare all that it selects${override}`);
    const namesIn = (list: readonly Fields[]) =>
      list.flatMap(({ namespaces = [] }) => namespaces.filter((one) => NAMESPACE_NAME.test(one)));
    for (const lost of namesIn(unfiltered).filter((one) => !namesIn(allowed).includes(one))) {
      notes.omit(`the namespace ${lost}`, `Kyverno's resourceFilters spare it${override}`);
    }
    for (const reached of namesIn(allowed).filter(
      (one) => kind.namespaced && choices.protectedNamespaces.matches(one),
    )) {
      notes.differ(`it names the protected namespace ${reached}, and so deletes there`);
    }
    if (!filters && USUAL_KINDS.includes(kind.kind)) {
      notes.differ(
        `Kyverno's usual resourceFilters list ${kind.kind}, so it may have deleted none; add its ConfigMap with -f to follow them`,
      );
    }
    const propagation = meaning.propagation ?? usualPropagation(kind, notes);
    for (const fields of allowed) add({ apiVersion: kind.apiVersion, kind: kind.kind }, fields, propagation);
  }

  const names = distinct(meaning.selection.kinds);
  const [only] = names;
  if (only && names.length === 1) about(`the kind ${only.written}`, () => carryOver(only));
  else for (const name of names) attempt(`the kind ${name.written}`, notes, () => carryOver(name));
  if (specs.size === 0) refuse('none of its kinds is left');
  return [...specs.values()].map(likeTheOriginal).map(({ spec, differences }) => {
    for (const difference of differences) notes.differ(difference);
    return spec;
  });
}

function whyNeverStarts(since: string | undefined, kind: Kind): string | undefined {
  const absent = absentClock(parseSince(since ?? 'creation'), kind);
  return absent && `its age counts from a time in ${absent}, which no ${kind.kind} has, so this is never true there`;
}

/** The alternatives whose clock can start on this kind. */
function thatCanStart(alternatives: readonly Fields[], kind: Kind, notes: Notes): Fields[] {
  const left = alternatives.filter(({ since }) => whyNeverStarts(since, kind) === undefined);
  for (const reason of alternatives.flatMap(({ since }) => whyNeverStarts(since, kind) ?? [])) {
    if (left.length === 0) refuse(reason);
    notes.omit('an alternative', reason);
  }
  return left;
}

/** Kyverno then sends none, and for these two kinds the API server leaves the dependents. */
function usualPropagation(kind: Kind, notes: Notes): Propagation | undefined {
  if (!is(kind, 'Job', 'batch') && !is(kind, 'ReplicationController')) return undefined;
  notes.differ(
    `without a deletionPropagationPolicy Kyverno leaves the Pods of a ${kind.kind}. Remove propagationPolicy: Orphan to delete them too`,
  );
  return 'Orphan';
}
