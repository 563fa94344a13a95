import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { configMap, namespace } from '../support/fixtures.ts';
import { version } from '../support/install/checkout.ts';
import { useClone } from '../support/install/clone.ts';
import { root } from '../support/kubesweep.ts';
import { eventually } from '../support/wait.ts';
import { workloads } from '../support/workloads.ts';

const DAY = 86_400;

/** package.test.ts runs this command, in a whole checkout. Here the program is on the PATH already. */
const INSTALL = 'npm install --global "$(npm pack --silent)"\n';

function blocksOf(page) {
  const blocks = [...readFileSync(root + page, 'utf8').matchAll(/^```(\w*)\n(.*?)^```/gms)];
  return blocks.map(([, language, code]) => ({ language, code }));
}

/** Times, ages and the width of columns differ from run to run, and a slow machine finds an object due already. */
const settled = (line) =>
  line
    .replace(/\d{4}-\S+Z|\b(\d+[sm])+$/g, 'TIME')
    .replace(/^(waiting|due) (.*TIME).*/, '$2')
    .replace(/\s+/g, ' ')
    .trim();

/* One story, in which a test goes on from where the one before it ended. */
describe('a new user', () => {
  const clone = useClone();
  const type = (commands) => clone.shell(commands.replace(INSTALL, ''));

  it('follows Get started, and sees the output that it shows', async () => {
    const blocks = blocksOf('docs/get-started.md');
    expect(blocks[0].code).to.include(INSTALL);
    expect(blocks[1].code).to.equal(`${version}\n`);
    let printed;
    for (const { language, code } of blocks) {
      if (language === 'sh') printed = await type(code);
      else expect(printed.split('\n').map(settled), printed).to.include.members(code.trim().split('\n').map(settled));
    }
  });

  it("runs the README's commands on their own cluster", async () => {
    const { plane, path, statusOf } = clone;
    const [, scan, table, policy, apply] = blocksOf('README.md').map(({ code }) => code);
    await workloads(plane).endedJob('scratch', 'old', 'Complete', 8 * DAY);
    const findings = await type(scan);
    expect(settled(findings.split('\n')[0])).to.equal(settled(table.split('\n')[0]));
    expect(findings).to.match(/^succeeded-jobs +1 /m);

    await plane.api.create(namespace('pr-42'));
    await plane.api.create(configMap('pr-42', 'settings'));
    writeFileSync(join(path, 'previews.yaml'), policy);
    expect(await type(apply)).to.match(/^waiting +Namespace .*pr-42/m);
    expect(readFileSync(join(path, 'report.html'), 'utf8')).to.include('pr-42');
    await eventually(async () =>
      expect(await statusOf('previews')).to.nested.include({ waiting: 1, 'conditions[0].reason': 'Active' }),
    );
  });
});
