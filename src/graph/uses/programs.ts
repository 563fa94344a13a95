import { at, listAt, textAt, walk } from '../../api/json.ts';
import { valueOf } from '../../api/labels.ts';
import type { KubeObject } from '../../api/object.ts';
import type { Referent, User } from './reference.ts';
import { holderOf, type Term, TermIndex } from './terms.ts';
import { wordsIn } from './words.ts';

/* What the program in a workload is told. It may take any of that for a name or a label, and ask the API for it. */

const LABEL = /^((?:[a-z0-9.-]{1,253}\/)?[A-Za-z0-9][\w.-]{0,62})(?:==?([\w.-]{0,63}))?$/;
/** Nearly every object has one of these. */
const COMMON_KEY = /(^|\.)(kubernetes\.io|k8s\.io|helm\.sh)\//;
const LONGEST_SELECTOR = 1024;

export function programTerms(workload: KubeObject): Term[] {
  const terms = new Set<Term>();
  const read = (text: unknown) => {
    if (typeof text !== 'string') return;
    for (const word of wordsIn(text)) terms.add(`word:${word}`);
    for (const label of labelsIn(text)) terms.add(`label:${label}`);
  };
  walk(workload, ({ key, value }) => {
    if (key === 'command' || key === 'args') listAt(value).forEach(read);
    for (const variable of key === 'env' ? listAt(value) : []) {
      const [name = '', text = ''] = [textAt(variable, 'name'), textAt(variable, 'value')];
      read(text);
      for (const label of /[a-z]/.test(name) ? labelsIn(`${name}=${text}`) : []) terms.add(`label:${label}`);
    }
    if (Array.isArray(at(value, 'containers'))) terms.add(`account:${accountOf(value)}`);
    return key !== 'metadata' && key !== 'status' && key !== 'env';
  });
  return [...terms];
}

function accountOf(podSpec: unknown): string {
  return [textAt(podSpec, 'serviceAccountName'), textAt(podSpec, 'serviceAccount')].find(Boolean) ?? 'default';
}

/** `KEY=VALUE`, or a `KEY` that is no ordinary word: alone, as the value of a flag, or in a list with commas. */
function labelsIn(text: string): string[] {
  const items = text.length > LONGEST_SELECTOR ? [] : text.replace(/^--?[\w.-]+=/, '').split(',');
  return items.flatMap((item) => {
    const [, key, value] = LABEL.exec(item.trim()) ?? [];
    if (key === undefined) return [];
    if (value !== undefined) return `${key}=${value}`;
    return /[/_]/.test(key) && !COMMON_KEY.test(key) ? key : [];
  });
}

/** Whether a workload that is told this label may be looking for the object. */
export function hasLabel({ labels }: Referent, label: string): boolean {
  const [key = '', value] = label.split('=');
  const own = valueOf(labels, key);
  return own !== undefined && (value ?? own) === own;
}

/** A workload beside the object that is told its name, or one of its labels. */
export function programUserOf(
  indexes: readonly TermIndex[],
  { namespace, name, labels = {} }: Referent,
): User | undefined {
  const workloads = indexes.filter((index) => index.hasAnyIn(namespace));
  const told = (term: Term, what: string) => {
    const workload = holderOf(workloads, namespace, term);
    return workload && { ...workload, field: '', how: `has ${what} in its command, arguments or variables` };
  };
  let user = told(`word:${name}`, 'its name');
  for (const [key, value] of Object.entries(labels)) {
    user ??= told(`label:${key}=${value}`, `its label ${key}`) ?? told(`label:${key}`, `its label ${key}`);
  }
  return user;
}
