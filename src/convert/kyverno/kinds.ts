import { isBuiltIn, isCustom, type Kind } from '../../api/kind.ts';
import { Globs } from '../../policy/glob.ts';
import { likeliestKind } from '../../policy/suggest.ts';
import { hasWildcard } from './cel-text.ts';
import { refuse, type Notes } from './obstacle.ts';

/** A kind as a policy names it. Each part is a glob. */
export interface KindName {
  readonly written: string;
  readonly group: string;
  readonly version: string;
  /** The old policies give the kind, and the new ones its plural. */
  readonly by: 'kind' | 'plural';
  readonly name: string;
  readonly subresource: string;
}

export function fits(glob: string, text: string): boolean {
  return glob.startsWith('!') ? false : new Globs([glob]).matches(text);
}

const VERSION = /^(v\d+((alpha|beta)\d+)?|\*)$/;

/** `Kind`, `version/Kind` or `group/version/Kind`, each with a subresource after a slash or a dot. */
export function parseKindName(written: string): KindName {
  const segments = written.split('/');
  const parts = [...segments.slice(0, -1), ...(segments.at(-1) ?? '').split('.')];
  const [first = '', second = ''] = parts;
  const startsWithVersion = VERSION.test(first) && !(first === '*' && parts.length === 2 && !/[A-Z]/.test(second));
  const given =
    parts.length > 3 || (parts.length === 3 && !startsWithVersion) ? 2 : Number(parts.length > 1 && startsWithVersion);
  const [group = '', version = '', name = '', ...rest] = [...['*', '*'].slice(given), ...parts];
  return { written, group, version, by: 'kind', name, subresource: rest.join('/') };
}

/** Whether it names this kind in some version. An object is the same in all of them. */
export function names({ group, by, name, subresource }: KindName, kind: Kind): boolean {
  // A kind that was worked out from its plural is in lower case.
  const glob = kind.kind === kind.kind.toLowerCase() ? name.toLowerCase() : name;
  return fits(group, kind.group) && fits(glob, kind[by]) && fits(subresource, '');
}

export function versionOf({ apiVersion }: Kind): string {
  return apiVersion.slice(apiVersion.indexOf('/') + 1);
}

/** The one kind that Kyverno lists for this name. */
export function resolveKind(wanted: KindName, known: readonly Kind[], notes: Notes): Kind {
  const { written, group, version, by, name } = wanted;
  checkListed(wanted);
  const named = known.filter((kind) => fits(group, kind.group) && kind[by] === name);
  // Kyverno lists `v1/Kind` as an apiVersion, though it matches that in any group.
  const candidates = group === '*' && version !== '*' ? named.filter((kind) => kind.group === '') : named;
  if (named.length > 0 && candidates.length === 0) {
    refuse('Kyverno looks for it in the core group alone, and so finds nothing; give its group too');
  }
  const [kind, rival] = candidates.some(isBuiltIn) ? candidates.filter(isBuiltIn) : candidates;
  if (kind && rival) refuse(`both ${kind.apiVersion} and ${rival.apiVersion} have it; give its group and version`);
  if (kind && hasWildcard(group) && candidates.length > 1) {
    notes.differ(`${written} is taken as that of ${kind.apiVersion} alone`);
  }
  if (!kind) return assumed(wanted, known, notes);
  if (fits(version, versionOf(kind))) return kind;
  if (isCustom(kind) || (kind.group === 'autoscaling' && version === 'v1')) {
    return { ...kind, apiVersion: `${kind.group}/${version}` };
  }
  return refuse(`Kubernetes serves it as ${kind.apiVersion}, so Kyverno deletes nothing for it`);
}

/** Kyverno matches by globs, but only among the objects that it has listed, and a list takes hardly any wildcard. */
function checkListed({ written, group, version, by, name, subresource }: KindName): void {
  if (hasWildcard(name)) {
    refuse('Kyverno lists each kind by its name, and so finds nothing for a wildcard; name the kinds');
  }
  if (subresource) {
    refuse(`Kyverno reads it as the subresource ${subresource} of ${name}, and deletes nothing for that`);
  }
  if (/[./]$/.test(written)) refuse('Kyverno takes its last character as part of the name, and so finds nothing');
  if (by === 'plural' && [group, version].some(hasWildcard)) {
    const [field, part] = hasWildcard(group) ? ['apiGroups', 'group'] : ['apiVersions', 'version'];
    refuse(
      `Kyverno passes the * in ${field} to the API server as it is, and so finds nothing. If it should delete, name the ${part} and convert again`,
    );
  }
  if ((group !== '*' && hasWildcard(group)) || hasWildcard(version.replace(/\*$/, ''))) {
    refuse('Kyverno lists a kind with a wildcard only at the end of its version, and so finds nothing; write it out');
  }
}

/** With its group and version, a kind that nobody knows can still be a target. A wrong guess deletes nothing. */
function assumed({ written, group, version, by, name }: KindName, known: readonly Kind[], notes: Notes): Kind {
  const inGroup = known.filter((kind) => fits(group, kind.group));
  const kind = by === 'kind' ? name : name.replace(/ies$/, 'y').replace(/(ss|x|ch|sh)es$|s$/, '$1');
  const spellings = [name.toLowerCase(), kind.toLowerCase()];
  const meant = inGroup.find((one) => spellings.includes(one.kind.toLowerCase()) || spellings.includes(one.plural));
  if (meant) refuse(`Kyverno takes only the spelling ${meant[by]}, and deletes nothing for this one`);
  if (hasWildcard(group) || group === '' || !(by === 'kind' ? /^[A-Z]/ : /^[a-z0-9-]+$/).test(name)) {
    const guess = likeliestKind(
      name,
      inGroup.map((one) => one[by]),
    );
    refuse(
      `no such kind is known. ${guess ? `Write ${guess}, give` : 'Give'} its group and version, or convert with access to a cluster that has it`,
    );
  }
  // As a target, a singular or a version of * would reach objects that Kyverno may never have found.
  if (by === 'plural' && kind === name) {
    refuse('Kyverno finds nothing for a singular; write the plural, or convert with access to a cluster that has it');
  }
  if (version !== '*' && hasWildcard(version)) {
    refuse('no such kind is known. Write its version out, or convert with access to a cluster that has it');
  }
  notes.differ(
    `no cluster has confirmed ${written}, so it is taken as the namespaced kind ${kind}. Check its spelling: letter case counts in Kyverno, and not here. ` +
      'If it is cluster-scoped, convert with access to a cluster that has it',
  );
  return { group, apiVersion: `${group}/${version}`, kind, plural: by === 'plural' ? name : '', namespaced: true };
}
