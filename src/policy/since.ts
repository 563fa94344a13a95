/** Where an object's clock starts. */
export type Since =
  | { readonly from: 'creation' }
  | { readonly from: 'completion' }
  | { readonly from: 'lastDeploy' }
  | { readonly from: 'annotation'; readonly key: string }
  | { readonly from: 'condition'; readonly type: string; readonly status: string }
  | { readonly from: 'field'; readonly path: readonly string[] };

/** Takes text that the schema has accepted. */
export function parseSince(text: string): Since {
  const [from, argument = '', status = ''] = text.split(/[:=]/);
  switch (from) {
    case 'creation':
    case 'completion':
    case 'lastDeploy':
      return { from };
    case 'annotation':
      return { from, key: argument };
    case 'condition':
      return { from, type: argument, status };
    default:
      return { from: 'field', path: argument.split('.') };
  }
}
