import { load } from 'js-yaml';
import { compileDocument } from '../../policy/document.ts';
import { describeFault } from '../../api/fault.ts';
import type { Policy } from '../../policy/policy.ts';
import cookbook from './recipes.json' with { type: 'json' };

/** A recipe of the cookbook, in a dry run. The policy is compiled from the very text that a user is given. */
export interface Recipe {
  readonly lines: readonly string[];
  readonly policy: Policy;
}

/** With a namespace, those that reach it, narrowed to it. */
export function recipesFor(namespace: string | undefined): Recipe[] {
  return Object.values(cookbook).flatMap((original) => {
    const lines = original.flatMap((line) => (line === 'spec:' ? [line, ...DRY_RUN] : line));
    const recipe = compiled(lines);
    if (namespace === undefined || recipe.policy.reportOnly) return recipe;
    if (!recipe.policy.namespaces?.matches(namespace)) return [];
    const narrowed = () => `  namespaces: [${JSON.stringify(namespace)}]`;
    return compiled(lines.join('\n').replace(NAMESPACES, narrowed).split('\n'));
  });
}

/** The field, with any lines that continue it. */
const NAMESPACES = /^ {2}namespaces:.*(\n {4}.*)*/m;

const DRY_RUN = ['  # It only counts. Take this out once its plan shows nothing that you need.', '  dryRun: true'];

function compiled(lines: readonly string[]): Recipe {
  const result = compileDocument(load(lines.join('\n')));
  if ('faults' in result) throw new Error(`a recipe is invalid: ${result.faults.map(describeFault).join('; ')}`);
  return { lines, policy: result.policy };
}
