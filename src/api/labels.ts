export type Labels = Readonly<Record<string, string>>;

/** Reads a label or an annotation. `constructor` is a legal key, so inherited properties must not count. */
export function valueOf(labels: Labels | undefined, key: string): string | undefined {
  return labels && Object.hasOwn(labels, key) ? labels[key] : undefined;
}
