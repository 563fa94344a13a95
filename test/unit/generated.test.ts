import { readFileSync } from 'node:fs';
import { expect } from 'chai';
import { generatedFiles } from '../../scripts/generated.ts';
import { root } from '../support/kubesweep.ts';

const files = await generatedFiles();

describe('generated files', () => {
  for (const [path, content] of Object.entries(files)) {
    it(`${path} is current`, () => {
      expect(readFileSync(root + path, 'utf8'), 'run: make generate').to.equal(content);
    });
  }
});
