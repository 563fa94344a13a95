import { expect } from 'chai';
import { readFileSync } from 'node:fs';
import { root } from '../kubesweep.ts';

const INSTALL_GUIDE = ['install.md', 'configure.md', 'upgrade.md', 'guides/jobs.md'];

function sectionUnder(page, heading) {
  const sections = readFileSync(`${root}docs/${page}`, 'utf8').split(/^#{2,} /m);
  return sections.find((text) => text.startsWith(`${heading}\n`)) ?? '';
}

/** The code blocks of one language that a page of docs/ gives under a heading. */
export function blocksUnder(page, heading, language) {
  const section = sectionUnder(page, heading);
  const blocks = [...section.matchAll(/^```(\w*)\n(.*?)^```/gms)].filter((block) => block[1] === language);
  expect(blocks, `the ${language} under "${heading}" in ${page}`).to.not.eql([]);
  return blocks.map(([, , code]) => code);
}

export const commandsUnder = (page, heading) => blocksUnder(page, heading, 'sh').join('');

/** The commands under a heading of the install guide, whichever of its pages has it. */
export function installCommands(heading) {
  const pages = INSTALL_GUIDE.filter((page) => sectionUnder(page, heading));
  expect(pages, `the pages with "${heading}"`).to.have.length(1);
  return commandsUnder(pages[0], heading);
}
