import { at, listAt, textAt } from '../../api/json.ts';
import { InvalidValue } from '../../api/fault.ts';
import type { Unresolved, Value } from './installation.ts';
import type { SourceKind, Sources } from './sources.ts';

/** Variables that repeat each other can double in length with every line. */
const MAX_EXPANSION = 2 ** 20;

/** A container's variables as the kubelet sets them: envFrom and then env, each in order, and the last one wins. */
export class Environment {
  readonly #values = new Map<string, Value>();
  /** A source that is not in the input may set any variable that has its prefix. */
  readonly #unseen: { prefix: string; cause: Unresolved }[] = [];
  #expanded = 0;

  constructor(
    container: unknown,
    private readonly sources: Sources,
  ) {
    for (const entry of listAt(container, 'envFrom')) this.#addAll(entry);
    for (const entry of listAt(container, 'env')) this.#values.set(textAt(entry, 'name') ?? '', this.#valueOf(entry));
  }

  get(name: string): Value | undefined {
    return this.#values.get(name) ?? this.#unseen.findLast(({ prefix }) => name.startsWith(prefix))?.cause;
  }

  /** Replaces each `$(NAME)`. One that cannot be resolved stays as it is. */
  expand(text: string): string {
    return text.replace(/\$\$|\$\(([^()]*)\)/g, (reference, name: string | undefined) => {
      const value = name === undefined ? '$' : this.get(name);
      if (typeof value !== 'string') return reference;
      if ((this.#expanded += value.length) > MAX_EXPANSION) {
        throw new InvalidValue(`its variables expand to more than ${MAX_EXPANSION >> 20} MiB; give flags instead`);
      }
      return value;
    });
  }

  #addAll(entry: unknown): void {
    const prefix = textAt(entry, 'prefix') ?? '';
    const data = this.sources.data(...referenceIn(at(entry, 'secretRef'), at(entry, 'configMapRef')));
    if (data instanceof Map) {
      for (const [key, value] of data) this.#values.set(prefix + key, value);
      return;
    }
    for (const name of this.#values.keys()) if (name.startsWith(prefix)) this.#values.delete(name);
    this.#unseen.push({ prefix, cause: { unresolved: `envFrom may set it, and ${data.unresolved}` } });
  }

  #valueOf(entry: unknown): Value {
    const from = at(entry, 'valueFrom');
    if (!from) {
      const value = at(entry, 'value') ?? '';
      return typeof value === 'string' ? this.expand(value) : { unresolved: 'its value is not text' };
    }
    if (textAt(from, 'fieldRef', 'fieldPath') === 'metadata.namespace') {
      return this.sources.namespace ?? { unresolved: 'it is the namespace of the Pod, which the input does not state' };
    }
    const [secret, configMap] = [at(from, 'secretKeyRef'), at(from, 'configMapKeyRef')];
    if (!secret && !configMap) return { unresolved: 'only the running Pod has its valueFrom' };
    return this.sources.value(...referenceIn(secret, configMap), textAt(secret ?? configMap, 'key'));
  }
}

function referenceIn(secret: unknown, configMap: unknown): [SourceKind, string | undefined] {
  return secret ? ['Secret', textAt(secret, 'name')] : ['ConfigMap', textAt(configMap, 'name')];
}
