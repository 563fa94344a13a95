import { at, isRecord, pathOf, textAt, walk } from '../../api/json.ts';
import type { Kind } from '../../api/kind.ts';
import type { Labels } from '../../api/labels.ts';
import type { KubeObject } from '../../api/object.ts';
import { USABLE_KINDS, type UsableKind } from '../../api/schema.ts';
import { Selector, type LabelSelector } from '../../policy/selector.ts';
import {
  inAnnotation,
  inEnvironment,
  inFlag,
  inOpaque,
  inOption,
  inParameter,
  inRule,
  type Found,
  type Place,
  type Rule,
} from './hints.ts';
import type { Reference } from './reference.ts';
import { usableBy } from './users.ts';
import { isInEveryNamespace } from './well-known.ts';

/**
 * Kubernetes gives a reference the same field name wherever it stands. So one table serves a Pod, every template of
 * one, and a ControllerRevision, whose data has no schema. A list's rule is applied to each of its items.
 */
const rules = new Map<string, Rule>([
  ...['configMap', 'configMapRef', 'configMapKeyRef'].map((key) => [key, objectOf('ConfigMap')] as const),
  ...['secret', 'secretRef', 'secretKeyRef', 'imagePullSecrets'].map((key) => [key, objectOf('Secret')] as const),
  ['secrets', secretOfAccount],
  ['secretName', nameOf('Secret', 'secretNamespace')],
  ['claimName', nameOf('PersistentVolumeClaim')],
  ['ephemeral', claimOfEphemeralVolume],
  ['volumeClaimTemplates', claimsOfStatefulSet],
  ['volumeName', nameOf('PersistentVolume')],
  ['persistentVolumeName', nameOf('PersistentVolume')],
  ['serviceAccountName', nameOf('ServiceAccount')],
  ['serviceAccount', (value, place) => (isRecord(value) ? objectOf : nameOf)('ServiceAccount')(value, place)],
  ['subjects', subject],
  ...['resource', 'parameters', 'parametersRef', 'dataSource', 'dataSourceRef'].map(
    (key) => [key, typedObject] as const,
  ),
  ['ownerReferences', owner],
  ['paramRef', admissionParameters],
  ['rules', inRule],
  ['opaque', inOpaque],
  ['env', inEnvironment],
  ['args', inFlag],
  ['command', inFlag],
]);

/** For the values of a map, by the name of the map. */
const entryRules = new Map<string | number | undefined, Rule>([
  ['annotations', inAnnotation],
  ['parameters', inParameter],
  ['volumeAttributes', inOption],
  ['options', inOption],
]);

const PASSED_OVER = new Set(['managedFields', 'labels', 'matchLabels', 'status']);

/** As a FlowSchema writes it. */
const EVERY_NAME = '*';

/** Everything that a built-in object refers to, each once. */
export function referencesIn(kind: Kind, object: KubeObject): Reference[] {
  const usable = usableBy(kind);
  const { namespace: home } = object.metadata;
  const references = new Map<string, Reference>();
  const add = (found: Found, field: () => string) => {
    const namespace = found.to === 'PersistentVolume' ? undefined : found.namespace;
    const key = `${found.to}/${namespace ?? ''}/${found.name}`;
    // An annotation may only echo the spec, as that of kubectl apply does. Then the spec's field is the one to name.
    const isKnown = references.get(key)?.field.startsWith('metadata.annotations') === false;
    if (!usable.includes(found.to) || isKnown) return;
    references.set(key, { to: found.to, namespace, name: found.name, fits: found.fits, field: field() });
  };
  walk(object, (field) => {
    const { key, value, parent } = field;
    const name = typeof key === 'string' ? key : String(parent?.key);
    const entryRule = typeof value === 'string' ? entryRules.get(parent?.key) : undefined;
    // A volume has several fields such as nodePublishSecretRef.
    const rule = entryRule ?? rules.get(name.endsWith('SecretRef') ? 'secretRef' : name);
    for (const found of rule?.(value, { key: name, beside: parent?.value, home, kind, object }) ?? []) {
      add(found, () => pathOf(field));
    }
    // A ResourceClaim's status holds the configuration that its devices were given.
    return !PASSED_OVER.has(name) || (name === 'status' && kind.kind === 'ResourceClaim');
  });
  if (home !== undefined && !isInEveryNamespace(kind, object.metadata)) {
    add({ to: 'Namespace', namespace: undefined, name: home }, () => '');
  }
  return [...references.values()];
}

/** An empty namespace is one that was left out. */
function named(to: UsableKind, name: unknown, namespace: unknown, home: string | undefined): Found[] {
  if (typeof name !== 'string' || name === '') return [];
  const found = { to, name, namespace: typeof namespace === 'string' && namespace !== '' ? namespace : home };
  return [name === EVERY_NAME ? { ...found, fits: () => true } : found];
}

function objectOf(to: UsableKind): Rule {
  return (value, { home }) => named(to, at(value, 'name'), at(value, 'namespace'), home);
}

function nameOf(to: UsableKind, namespaceKey?: string): Rule {
  return (value, { home, beside }) => named(to, value, namespaceKey && at(beside, namespaceKey), home);
}

function typedObject(value: unknown, place: Place): Found[] {
  const to = USABLE_KINDS.find((kind) => kind === at(value, 'kind'));
  // People write "v1" or "core" for the core group, whose name is empty.
  return to && !textAt(value, 'apiGroup')?.includes('.') ? objectOf(to)(value, place) : [];
}

/** Kubernetes looks in the account's own namespace, whichever one is stated. */
function secretOfAccount(value: unknown, place: Place): Found[] {
  return [...nameOf('Secret')(at(value, 'name'), place), ...objectOf('Secret')(value, place)];
}

/** The garbage collector would delete the dependent along with it. */
function owner(value: unknown, place: Place): Found[] {
  return typedObject(value, place).filter(({ to }) => to !== 'Namespace');
}

/** The group of all accounts is left out: every cluster binds it, so it would keep them all. */
function subject(value: unknown, place: Place): Found[] {
  const text = textAt(value, 'name') ?? textAt(value, 'user', 'name') ?? textAt(value, 'group', 'name') ?? '';
  const [, namespace, name = EVERY_NAME] =
    /^system:serviceaccount:([^:]+):([^:]+)$/.exec(text) ?? /^system:serviceaccounts:([^:]+)$/.exec(text) ?? [];
  return namespace ? named('ServiceAccount', name, namespace, undefined) : typedObject(value, place);
}

function claimOfEphemeralVolume(_: unknown, { beside, home, kind, object }: Place): Found[] {
  if (kind.kind !== 'Pod') return [];
  return named('PersistentVolumeClaim', `${object.metadata.name}-${textAt(beside, 'name') ?? ''}`, home, home);
}

/** TEMPLATE-STATEFULSET-N. The claims outlive a scale-down, so N may be anything. */
function claimsOfStatefulSet(template: unknown, { home, object }: Place): Found[] {
  if (!isRecord(template)) return [];
  const stem = `${textAt(template, 'metadata', 'name') ?? ''}-${object.metadata.name}-`;
  const fits: Found['fits'] = ({ name }) => name.startsWith(stem) && /^\d+$/.test(name.slice(stem.length));
  return [{ to: 'PersistentVolumeClaim', namespace: home, name: `${stem}N`, fits }];
}

/** Only the binding's policy says which kind it takes. Without a namespace, it takes that of each request. */
function admissionParameters(value: unknown, place: Place): Found[] {
  const selector = selectorIn(at(value, 'selector'));
  return (['ConfigMap', 'Secret'] as const).flatMap((to) => {
    if (!selector) return objectOf(to)(value, place);
    const parsed = new Selector(selector);
    const [found] = named(to, JSON.stringify(selector), at(value, 'namespace'), undefined);
    return found ? { ...found, fits: ({ labels }: { labels: Labels | undefined }) => parsed.matches(labels) } : [];
  });
}

/** The API server has validated it. */
function selectorIn(value: unknown): LabelSelector | undefined {
  return isRecord(value) ? value : undefined;
}
