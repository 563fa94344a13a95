import type { KubeObject } from '../api/object.ts';
import type { Client } from './client.ts';
import { Reflector, type ReflectorOptions } from './reflector.ts';
import type { Resource } from './resource.ts';

export interface CollectionOptions<Value> extends ReflectorOptions {
  readonly keyOf: (object: KubeObject) => string;
  /** What to hold of an object, if anything. Giving `former` back means that nothing has changed. */
  readonly valueOf: (object: KubeObject, former: Value | undefined) => Value | undefined;
  readonly changed: (key: string, value: Value | undefined, former: Value | undefined) => void;
  /** `synced` or `error` has changed. */
  readonly syncChanged: () => void;
}

/** A map that a reflector keeps current. As with client-go's `Replace`, a whole list removes the keys that it did not show. */
export class WatchedCollection<Value> extends Reflector {
  constructor(
    client: Client,
    resource: Resource,
    { keyOf, valueOf, changed, syncChanged, ...options }: CollectionOptions<Value>,
    readonly items = new Map<string, Value>(),
  ) {
    let unlisted = new Set<string>();
    function set(key: string, object?: KubeObject): void {
      const former = items.get(key);
      const value = object && valueOf(object, former);
      unlisted.delete(key);
      if (value === former) return;
      if (value === undefined) items.delete(key);
      else items.set(key, value);
      changed(key, value, former);
    }
    super(client, resource, options, {
      beginList: () => (unlisted = new Set(items.keys())),
      put: (object) => set(keyOf(object), object),
      endList: () => unlisted.forEach((key) => set(key)),
      remove: (object) => set(keyOf(object)),
      syncChanged,
    });
  }
}
