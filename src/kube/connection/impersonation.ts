import type { Impersonation } from './kubeconfig.ts';

export function impersonationHeaders({ user, uid, groups, extra }: Impersonation): Record<string, string[]> {
  const headers: Record<string, string[]> = {};
  function add(name: string, values: readonly string[]) {
    // Node sends a header as Latin-1, and the API server reads it as UTF-8.
    for (const value of values) (headers[name] ??= []).push(Buffer.from(value).toString('latin1'));
  }
  add('impersonate-user', [user]);
  add('impersonate-uid', uid ? [uid] : []);
  add('impersonate-group', groups);
  for (const [key, values] of extra) add(`impersonate-extra-${escapeKey(key)}`, values);
  return headers;
}

/** The key becomes part of a header's name, which has no case and allows no parentheses. */
function escapeKey(key: string): string {
  return encodeURIComponent(key).replaceAll('(', '%28').replaceAll(')', '%29').toLowerCase();
}
