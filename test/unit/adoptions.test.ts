import { expect } from 'chai';
import { Adoptions } from '../../src/archive/restore/adoptions.ts';

describe('a dependent that is there already when its owner is restored', () => {
  const isAdopted = (saved, live) =>
    new Adoptions().consider(
      {},
      { metadata: { uid: 'old', ownerReferences: saved } },
      { metadata: { uid: 'new', ownerReferences: live } },
      true,
    );

  it('is shared with it, even if its copy had lost the other owner', () => {
    expect(isAdopted([{ uid: 'a' }, { uid: 'b' }], [{ uid: 'new-a' }])).to.equal(true);
    expect(isAdopted([{ uid: 'b' }], [{ uid: 'new-a' }])).to.equal(true);
  });

  it("is left alone if it has no owner, or is another controller's", () => {
    expect(isAdopted([{ uid: 'b' }], [])).to.equal(false);
    expect(isAdopted([{ uid: 'b', controller: true }], [{ uid: 'other', controller: true }])).to.equal(false);
  });
});
