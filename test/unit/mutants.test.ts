import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { MUTANTS } from '../soak/safeguards.ts';
import { root } from '../support/kubesweep.ts';

describe('the mutants', () => {
  it('each find their safeguard in the source exactly once', () => {
    const stale = MUTANTS.filter(
      ([, file, safeguard]) => readFileSync(join(root, 'src', file), 'utf8').split(safeguard).length !== 2,
    );
    expect(stale).to.eql([]);
  });
});
