import { valueOf, type Labels } from '../api/labels.ts';

export interface Requirement {
  readonly key: string;
  readonly operator: 'In' | 'NotIn' | 'Exists' | 'DoesNotExist';
  readonly values?: readonly string[];
}

export interface LabelSelector {
  readonly matchLabels?: Labels;
  readonly matchExpressions?: readonly Requirement[];
}

export class Selector {
  readonly #requirements: readonly Requirement[];

  constructor({ matchLabels = {}, matchExpressions = [] }: LabelSelector) {
    const equalities = Object.entries(matchLabels).map(([key, value]): Requirement => ({
      key,
      operator: 'In',
      values: [value],
    }));
    this.#requirements = [...equalities, ...matchExpressions];
  }

  matches(labels: Labels | undefined): boolean {
    return this.#requirements.every((requirement) => meets(labels, requirement));
  }

  /** The requirements that these labels do not meet, and what they hold instead. */
  contrast(labels: Labels | undefined): { wanted: string; found: string } {
    const unmet = this.#requirements.filter((requirement) => !meets(labels, requirement));
    const found = unmet.map(({ key }) => {
      const value = valueOf(labels, key);
      return value === undefined ? `no label ${key}` : `${key}=${value}`;
    });
    return { wanted: unmet.map(inWords).join(', '), found: found.join(', ') };
  }
}

function meets(labels: Labels | undefined, { key, operator, values = [] }: Requirement): boolean {
  const value = valueOf(labels, key);
  switch (operator) {
    case 'In':
      return value !== undefined && values.includes(value);
    case 'NotIn':
      return value === undefined || !values.includes(value);
    case 'Exists':
      return value !== undefined;
    case 'DoesNotExist':
      return value === undefined;
  }
}

/** In the syntax of `kubectl get -l`. */
function inWords({ key, operator, values = [] }: Requirement): string {
  if (operator === 'Exists') return key;
  if (operator === 'DoesNotExist') return `!${key}`;
  if (values.length === 1) return `${key}${operator === 'In' ? '=' : '!='}${values.join()}`;
  return `${key} ${operator.toLowerCase()} (${values.join()})`;
}
