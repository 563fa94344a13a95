/* What a release offers is kept as sorted lines of text, so that adding is free and a loss names itself. */

export const sorted = (facts) => [...new Set(facts)].sort();

export const lost = (released, present) => released.filter((fact) => !present.includes(fact));

/** Scripts compare these values. Any other may be reworded, or differ from run to run. */
const isKeyword = (path, value) =>
  /\.(reason|state|type|status|level|field|propagation)$/.test(path) && /^\w+$/.test(value);

/** Every key in a JSON value, with its type, or with its value if that is a keyword. */
export function keysOf(value, path) {
  if (Array.isArray(value)) return [`${path}: array`, ...value.flatMap((item) => keysOf(item, `${path}[]`))];
  if (value === null) return [`${path}: null`];
  if (typeof value !== 'object') return [isKeyword(path, value) ? `${path} = ${value}` : `${path}: ${typeof value}`];
  return [`${path}: object`, ...Object.entries(value).flatMap(([key, child]) => keysOf(child, `${path}.${key}`))];
}
