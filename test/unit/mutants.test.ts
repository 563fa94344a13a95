import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { TRIALS } from '../soak/trials.ts';
import { root } from '../support/kubesweep.ts';

describe('the mutants', () => {
  it('each find their safeguard in the source exactly once', () => {
    const isStale = ({ file, safeguard }) =>
      readFileSync(join(root, 'src', file), 'utf8').split(safeguard).length !== 2;
    expect(TRIALS.filter(isStale)).to.eql([]);
  });

  it('name only tests that exist', () => {
    const tests = new Set(TRIALS.flatMap(({ tests }) => tests));
    expect([...tests].filter((file) => !existsSync(join(root, file)))).to.eql([]);
  });
});
