import { at, listAt, textAt, walk } from '../../api/json.ts';
import type { Kind } from '../../api/kind.ts';
import type { KubeObject } from '../../api/object.ts';
import type { UsableKind } from '../../api/schema.ts';
import { Globs } from '../../policy/glob.ts';
import { parseName, type Reference } from './reference.ts';

/* References that no type declares: they are text that some program reads. A wrong guess only keeps an object. */

export type Found = Omit<Reference, 'field'>;

/** Where a value stands. */
export interface Place {
  readonly key: string;
  /** The map or list that holds it. */
  readonly beside: unknown;
  readonly home: string | undefined;
  readonly kind: Kind;
  readonly object: KubeObject;
}

export type Rule = (value: unknown, place: Place) => Found[];

const CONFIGURATION = ['ConfigMap', 'Secret'] as const;
/** Their controllers are configured by annotations, of every name. */
const ANNOTATED_KINDS = ['Ingress', 'IngressClass', 'Service'];
const TELLING_KEY = /secret|config|cert|bootstrap|userVolume/i;
const TELLING_SETTING = /config[-_]?(map|name)|secret[-_]?(name|ref)|(tls|pull)[-_]?secret|certificate/i;
const LONGEST_LIST = 4096;

/** `a`, `ns/a`, `a, b` or the strings of some JSON. `$(POD_NAMESPACE)/a` is in the object's own namespace. */
function configurationIn(text: unknown, home: string | undefined): Found[] {
  if (typeof text !== 'string' || text.length > LONGEST_LIST) return [];
  const items = /^\s*[[{]/.test(text)
    ? [...text.matchAll(/"([^"]*)"(?!\s*:)\s*[,\]}]/g)].map(([, value = '']) => value)
    : text.split(',');
  return items.flatMap((item) => {
    const found = parseName(item.trim().replace(/^\$\(\w+\)\//, ''));
    return found ? CONFIGURATION.map((to) => ({ to, namespace: found.namespace ?? home, name: found.name })) : [];
  });
}

export function inAnnotation(value: unknown, place: Place): Found[] {
  const { key, home, kind } = place;
  if (key === 'kubernetes.io/service-account.name') {
    return [{ to: 'ServiceAccount', namespace: home, name: String(value) }];
  }
  if (key.startsWith('meta.helm.sh/')) return [];
  return ANNOTATED_KINDS.includes(kind.kind) ? inEntry(value, place) : inOption(value, place);
}

/** An entry in a map that a driver or a controller reads. */
export function inOption(value: unknown, place: Place): Found[] {
  return TELLING_KEY.test(place.key) ? inEntry(value, place) : [];
}

function inEntry(value: unknown, { key, beside, home }: Place): Found[] {
  if (/namespace$/i.test(key)) return [];
  // As in volume.kubernetes.io/provisioner-deletion-secret-name, and its -namespace.
  const namespace = textAt(beside, `${key}space`) ?? '';
  return configurationIn(value, namespace === '' ? home : namespace);
}

export function inEnvironment(variable: unknown, { home }: Place): Found[] {
  return inSetting(textAt(variable, 'name') ?? '', textAt(variable, 'value'), home);
}

function inSetting(name: string, value: unknown, home: string | undefined): Found[] {
  if (!/namespaces?$/i.test(name)) return TELLING_SETTING.test(name) ? configurationIn(value, home) : [];
  const names = new Set(configurationIn(value, home).map((found) => found.name));
  return [...names].map((namespace) => ({ to: 'Namespace', namespace: undefined, name: namespace }));
}

/** `--configmap=ingress-nginx/settings`, or the same in two words. */
export function inFlag(words: unknown, { home }: Place): Found[] {
  return listAt(words).flatMap((word, index) => {
    const [, flag = '', value] = /^--?([\w.-]{1,100})(?:=(.*))?$/.exec(typeof word === 'string' ? word : '') ?? [];
    return inSetting(flag, value ?? listAt(words)[index + 1], home);
  });
}

/** A StorageClass's `csi.storage.k8s.io/provisioner-secret-name`. `${pvc.name}` and its kin may stand for anything. */
export function inParameter(value: unknown, place: Place): Found[] {
  const { key, beside } = place;
  if (!/secret-?name$/i.test(key)) return inOption(value, place);
  const globOf = (text = '') => text.replace(/\$\{[^{}]*\}/g, '*');
  const [name, namespace] = [globOf(String(value)), globOf(textAt(beside, `${key}space`)) || '*'];
  const [names, namespaces] = [new Globs([name]), new Globs([namespace])];
  const fits: Found['fits'] = (secret) => names.matches(secret.name) && namespaces.matches(secret.namespace ?? '');
  return [{ to: 'Secret', namespace: undefined, name: `${namespace}/${name}`, fits }];
}

/** Only a device's driver knows what its parameters mean, so any string in them may be a name. */
export function inOpaque(configuration: unknown, { home }: Place): Found[] {
  const found: Found[] = [];
  walk(at(configuration, 'parameters'), ({ value, parent }) => {
    const stated = textAt(parent?.value, 'namespace');
    found.push(...configurationIn(value, home), ...(stated ? configurationIn(value, stated) : []));
    return true;
  });
  return found;
}

const RESOURCES = { ConfigMap: 'configmaps', Secret: 'secrets', ServiceAccount: 'serviceaccounts' };

/** A role that names an object is there for a program that reads it through the API. */
export function inRule(rule: unknown, { home }: Place): Found[] {
  const texts = (key: string) => listAt(rule, key).filter((item) => typeof item === 'string');
  if (!texts('apiGroups').some((group) => group === '' || group === '*')) return [];
  const resources = texts('resources').map((resource) => resource.split('/')[0]);
  const kinds = ([...CONFIGURATION, 'ServiceAccount'] as const satisfies UsableKind[]).filter(
    (kind) => resources.includes('*') || resources.includes(RESOURCES[kind]),
  );
  return kinds.flatMap((to) => texts('resourceNames').map((name) => ({ to, namespace: home, name })));
}
