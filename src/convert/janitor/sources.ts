import { at, isRecord, listAt, textAt } from '../../api/json.ts';
import { objectName } from '../../api/kind.ts';
import type { Unresolved, Value } from './installation.ts';

export type SourceKind = 'ConfigMap' | 'Secret';

/** The ConfigMaps and Secrets in the input that a workload in this namespace can refer to. */
export class Sources {
  constructor(
    private readonly manifests: readonly unknown[],
    readonly namespace: string | undefined,
  ) {}

  /** Even an optional one may exist in the cluster, so its absence from the input settles nothing. */
  data(kind: SourceKind, name = ''): Map<string, Value> | Unresolved {
    const what = objectName({ kind }, { namespace: this.namespace, name });
    const [found, another] = this.manifests.filter((manifest) => {
      const namespace = textAt(manifest, 'metadata', 'namespace');
      const isBeside = !namespace || !this.namespace || namespace === this.namespace;
      return isBeside && at(manifest, 'kind') === kind && textAt(manifest, 'metadata', 'name') === name;
    });
    if (!found) return { unresolved: `${what} is not in the input` };
    if (another) return { unresolved: `${what} is in the input twice` };

    const read = (field: string, encoding: BufferEncoding) => {
      const map = at(found, field);
      return Object.entries(isRecord(map) ? map : {}).map(([key, text]): [string, Value] => [
        key,
        typeof text === 'string'
          ? Buffer.from(text, encoding).toString()
          : { unresolved: `${key} of ${what} is not text` },
      ]);
    };
    return new Map(
      kind === 'Secret' ? [...read('data', 'base64'), ...read('stringData', 'utf8')] : read('data', 'utf8'),
    );
  }

  value(kind: SourceKind, name = '', key = ''): Value {
    const data = this.data(kind, name);
    if (!(data instanceof Map)) return data;
    return (
      data.get(key) ?? { unresolved: `${objectName({ kind }, { namespace: this.namespace, name })} has no key ${key}` }
    );
  }

  /** What a container reads at a path. */
  file(pod: unknown, container: unknown, path: string): Value {
    const wanted = segments(path.startsWith('/') ? path : `${textAt(container, 'workingDir') ?? ''}/${path}`);
    const [mount] = listAt(container, 'volumeMounts')
      .map((entry) => ({ entry, folder: segments(textAt(entry, 'mountPath')) }))
      .filter(({ folder }) => folder.every((segment, index) => segment === wanted[index]))
      .sort((a, b) => b.folder.length - a.folder.length);
    const volume = mount && listAt(pod, 'volumes').find((one) => at(one, 'name') === at(mount.entry, 'name'));
    const within = [...segments(textAt(mount?.entry, 'subPath')), ...wanted.slice(mount?.folder.length)].join('/');

    const values = [volume, ...listAt(volume, 'projected', 'sources')].flatMap((source) => [
      ...this.#projected('ConfigMap', at(source, 'configMap'), within),
      ...this.#projected('Secret', at(source, 'secret'), within),
    ]);
    return (
      values.findLast((value) => typeof value === 'string') ??
      values[0] ?? { unresolved: `no ConfigMap or Secret is mounted at ${path}` }
    );
  }

  #projected(kind: SourceKind, source: unknown, path: string): Value[] {
    if (!source) return [];
    const items = listAt(source, 'items');
    const item = items.find((one) => segments(textAt(one, 'path')).join('/') === path);
    const key = items.length > 0 ? textAt(item, 'key') : path;
    return key === undefined ? [] : [this.value(kind, textAt(source, 'secretName') ?? textAt(source, 'name'), key)];
  }
}

function segments(path = ''): string[] {
  return path.split('/').filter((segment) => segment !== '' && segment !== '.');
}
