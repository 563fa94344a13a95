import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import {
  ARCHIVE_MUTANTS,
  MUTANTS,
  STRANGER_MUTANTS,
  TEAM_MUTANTS,
  UNUSED_MUTANTS,
  USE_MUTANTS,
  VOLUME_MUTANTS,
} from '../soak/safeguards.ts';
import { root } from '../support/kubesweep.ts';

describe('the mutants', () => {
  it('each find their safeguard in the source exactly once', () => {
    const withoutTests = [...USE_MUTANTS, ...UNUSED_MUTANTS, ...STRANGER_MUTANTS, ...TEAM_MUTANTS].map(
      ([, ...mutant]) => mutant,
    );
    const stale = [...MUTANTS, ...ARCHIVE_MUTANTS, ...VOLUME_MUTANTS, ...withoutTests].filter(
      ([, file, safeguard]) => readFileSync(join(root, 'src', file), 'utf8').split(safeguard).length !== 2,
    );
    expect(stale).to.eql([]);
  });
});
