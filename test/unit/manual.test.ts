import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'chai';
import { loadAll } from 'js-yaml';
import { KEPT_REASONS, LOOK_INSIDE_STATUS, READY_STATUS, Status } from '../../src/api/status.ts';
import { root } from '../support/kubesweep.ts';

const read = (path) => readFileSync(root + path, 'utf8');
const filesIn = (folder, suffix) =>
  readdirSync(root + folder, { recursive: true })
    .filter((path) => path.endsWith(suffix))
    .map((path) => join(folder, path));
const prose = (page) => read(page).replace(/^```.*?^```/gms, '');

/** As GitHub makes them. */
const anchorsOf = (page) =>
  (prose(page).match(/(?<=^#+ ).*/gm) ?? []).map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

describe('the manual', () => {
  it('links only to files and headings that exist', () => {
    const pages = [
      'README.md',
      'CHANGELOG.md',
      'CONTRIBUTING.md',
      ...['docs', 'examples', 'src', 'test'].flatMap((folder) => filesIn(folder, '.md')),
    ];
    const links = pages.flatMap((page) =>
      [...prose(page).matchAll(/\]\(([\w./-]*)(?:#([^)]+))?\)/g)].map(([, path, anchor]) => ({
        page,
        target: path ? join(dirname(page), path) : page,
        anchor,
      })),
    );
    const works = ({ target, anchor }) => existsSync(root + target) && (!anchor || anchorsOf(target).includes(anchor));
    expect(links).to.deep.include({ page: 'README.md', target: 'docs/install.md', anchor: undefined });
    expect(links.filter((link) => !works(link))).to.eql([]);
  });

  it('says what to do about each reason that status can show', () => {
    const page = read('docs/troubleshooting.md');
    const stuck = Status.properties.stuckObjects.items.properties.reason.description.match(/[A-Z]\w+/g);
    const reasons = [...Object.keys({ ...READY_STATUS, ...LOOK_INSIDE_STATUS }), ...KEPT_REASONS, ...stuck];
    const isExplained = (reason) => new RegExp(`\`${reason}\`|^### .*\\b${reason}\\b`, 'm').test(page);
    expect(reasons.filter((reason) => !isExplained(reason))).to.eql(['Granted']);
  });

  it('gives each example policy a name of its own, so that applying one replaces no other', () => {
    const names = filesIn('examples', '.yaml')
      .flatMap((path) => loadAll(read(path)))
      .filter((document) => document?.kind === 'CleanupPolicy')
      .map(({ metadata }) => metadata.name);
    expect(names).to.include('succeeded-jobs');
    expect(names.filter((name, index) => names.indexOf(name) !== index)).to.eql([]);
  });
});
