import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'chai';
import { loadAll } from 'js-yaml';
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
      ...filesIn('docs', '.md'),
      ...filesIn('examples', '.md'),
    ];
    const links = pages.flatMap((page) =>
      [...prose(page).matchAll(/\]\(([\w./-]*)(?:#([^)]+))?\)/g)].map(([, path, anchor]) => ({
        page,
        target: path ? join(dirname(page), path) : page,
        anchor,
      })),
    );
    const works = ({ target, anchor }) => existsSync(root + target) && (!anchor || anchorsOf(target).includes(anchor));
    expect(links).to.deep.include({ page: 'README.md', target: 'docs/install.md', anchor: 'install-the-command' });
    expect(links.filter((link) => !works(link))).to.eql([]);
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
