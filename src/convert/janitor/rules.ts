import { at, isRecord, listAt, textAt } from '../../api/json.ts';
import { compileJmesPath, mayRead, type JmesPath } from '../../expression/jmespath.ts';
import { messageOf } from '../../api/fault.ts';
import { besideUnusedClaim, UNUSED_CLAIM } from './context.ts';

/** One of kube-janitor's rules. Even one that cannot be carried over shields its objects from the rules after it. */
export type Rule = UsableRule | (Subject & { readonly obstacle: string });

export interface UsableRule extends Subject {
  /** It matches only claims that nothing mounts or refers to. */
  readonly unusedClaims: boolean;
  /** What else it tests, if anything. */
  readonly expression: JmesPath | undefined;
  readonly ttl: string | undefined;
}

interface Subject {
  readonly id: string;
  readonly resources: readonly string[];
}

const FIELDS = ['id', 'resources', 'jmespath', 'ttl'];

export function parseRule(entry: unknown, index: number): Rule {
  const id = textAt(entry, 'id') ?? `rule-${index + 1}`;
  const listed = listAt(entry, 'resources');
  const resources = listed.filter((resource) => typeof resource === 'string');
  // If it is unclear what a rule covers, it may cover anything.
  if (resources.length === 0 || resources.length < listed.length) {
    return { id, resources: ['*'], obstacle: 'its resources must be a list of plurals' };
  }
  const unknown = isRecord(entry) ? Object.keys(entry).find((field) => !FIELDS.includes(field)) : undefined;
  if (unknown) return { id, resources, obstacle: `it has the unknown field ${unknown}` };

  const ttl = textAt(entry, 'ttl') ?? '';
  const never = /^(forever|0+[smhdw])$/i.test(ttl);
  if (!never && !/^\d+[smhdw]$/.test(ttl)) {
    return {
      id,
      resources,
      obstacle: `its ttl ${JSON.stringify(at(entry, 'ttl') ?? '')} is not one number and a unit, such as 7d`,
    };
  }
  const source = textAt(entry, 'jmespath')?.trim();
  if (!source) return { id, resources, obstacle: 'its jmespath must be a string' };
  try {
    const whole = compileJmesPath(source);
    const beside = besideUnusedClaim(whole);
    const { expression } = beside ?? { expression: whole };
    const reads = (field: string) => expression && mayRead(expression, field);
    if (reads('_context')) {
      const obstacle = `it reads _context, of which only ${UNUSED_CLAIM} can be carried over, alone or joined to other tests by &&`;
      return { id, resources, obstacle };
    }
    // Items of a list lack these, so a rule that has never matched there would begin to here.
    if (reads('kind') || reads('apiVersion')) {
      return {
        id,
        resources,
        obstacle: 'it reads kind or apiVersion, which kube-janitor does not see on built-in kinds; use resources',
      };
    }
    return { id, resources, unusedClaims: beside !== undefined, expression, ttl: never ? undefined : ttl };
  } catch (error) {
    return { id, resources, obstacle: `its jmespath is not valid: ${messageOf(error)}` };
  }
}
