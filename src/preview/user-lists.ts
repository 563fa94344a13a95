import type { KubeObject } from '../api/object.ts';
import { ConfigMapData } from '../cache/uses/config-map-data.ts';
import { BuiltInUsers, CustomUsers } from '../cache/uses/sources.ts';
import { type Entry, View } from '../cache/view.ts';
import { refersFromBody } from '../graph/uses/users.ts';
import { ApiError } from '../kube/errors.ts';
import type { Consumer } from './listing.ts';

/** A `namespace` that is only a part of the source can show a use, but never that there is none. */
export function builtInConsumer(source: BuiltInUsers<Entry>, namespace = source.namespace): Consumer {
  const { kind, labelSelector } = source;
  const put = (object: KubeObject) => {
    const referrer = source.referrerOf(object);
    if (referrer) source.add(referrer);
  };
  const list = { kind, whole: refersFromBody(kind), namespace, labelSelector };
  if (namespace !== source.namespace) return { ...list, begin: () => ({ put }) };
  const begin = () => ({ put, end: () => source.report(true) });
  return { ...list, begin, fail: (error) => source.report(false, error) };
}

export function unreadUsers(views: readonly View[]): Consumer[] {
  const sources = views.flatMap(({ users }) => users?.sources ?? []);
  const builtIn = new Set(sources.flatMap((some) => [...some.builtIn, ...some.releases]));
  return [
    ...[...builtIn].flatMap((source) => (source.synced || source.error ? [] : builtInConsumer(source))),
    ...[...new Set(sources.flatMap(({ data }) => data ?? []))].map((source) => dataConsumer(source)),
    ...[...new Set(sources.flatMap(({ custom }) => custom))].map(customConsumer),
  ];
}

/** The searches that have yet to be made before these views' unused objects are sure to be so. */
export function owedSearches(views: readonly View[]): Consumer[] {
  const owed = new Map<unknown, Consumer>();
  for (const { users } of views) {
    const { data } = users?.sources ?? {};
    if (!users?.isKnown || !data || data.error) continue;
    for (const { entry, kind, namespace } of users.candidates) {
      if (!entry || kind !== users.target.kind || users.isSearchedFor(entry) || users.useOf(entry)) continue;
      if (!users.isDataSearchedFor(entry)) {
        owed.set(`${data.namespace ?? ''}/${namespace ?? ''}`, dataConsumer(data, namespace));
      }
      for (const source of users.unsearched(entry)) if (!source.error) owed.set(source, customConsumer(source));
    }
  }
  return [...owed.values()];
}

function dataConsumer(source: ConfigMapData<Entry>, namespace = source.namespace): Consumer {
  const begin = () => {
    const { put, end } = source.beginSearch(namespace);
    const report = () => {
      end(true);
      source.report(true);
    };
    return { put, end: report };
  };
  const fail = (error: ApiError) => source.report(false, error);
  return { kind: source.kind, whole: true, namespace, searches: 'data', begin, fail };
}

function customConsumer(source: CustomUsers<Entry>): Consumer {
  const [begin, fail] = [() => source.beginSearch(), (error: ApiError) => source.fail(error)];
  return { kind: source.kind, whole: true, searches: 'resources', begin, fail };
}
