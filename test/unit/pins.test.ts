import { readFileSync } from 'node:fs';
import { expect } from 'chai';
import { root } from '../support/kubesweep.ts';

/** Semantic versioning promises nothing about what is used of these. Check that use before you move a pin. */
const PINNED = {
  '@aws-sdk/client-s3': 'its releases from January 2027 on need Node 22',
  '@jmespath-community/jmespath':
    'its interpreter is subclassed, its syntax tree walked and its errors matched by text',
  '@kubernetes/client-node': 'the module that loads kubeconfigs is imported by its path, and 2.0 needs Node 22',
  '@marcbachmann/cel-js': 'its syntax tree is what gets checked and evaluated',
  re2js: "the size of its compiled program is a pattern's cost, which can decide whether an object is kept",
  croner: 'the quirks of its parser decide whether a stored schedule is valid, and its errors are edited as text',
  commander: 'the upgrade test finds hidden flags through the events that it registers',
};

const read = (file) => JSON.parse(readFileSync(root + file, 'utf8'));

describe('the dependencies', () => {
  const { devDependencies } = read('package.json');
  const { packages } = read('package-lock.json');

  for (const [name, reason] of Object.entries(PINNED)) {
    it(`pin ${name} exactly, because ${reason}`, () => {
      expect(devDependencies[name]).to.equal(packages[`node_modules/${name}`].version);
    });
  }

  it('pin nothing without a reason', () => {
    const exact = Object.keys(devDependencies).filter((name) => /^\d/.test(devDependencies[name]));
    expect(exact).to.have.members(Object.keys(PINNED));
  });

  it("are locked without a registry's address, so that any mirror serves them", () => {
    expect(Object.keys(packages).filter((path) => 'resolved' in packages[path])).to.eql([]);
  });
});
