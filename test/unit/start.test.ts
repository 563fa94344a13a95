import { expect } from 'chai';
import { clockStart } from '../../src/policy/evaluate/start.ts';
import { builtInKind } from '../../src/api/kind.ts';
import { parseSince } from '../../src/policy/since.ts';

const hour = (n) => `2027-01-05T0${n}:00:00Z`;
const at = (n) => Date.parse(hour(n));
const CREATED = 2;
const Job = builtInKind('Job');
const Pod = builtInKind('Pod');
const Workflow = { group: 'example.com', kind: 'Workflow' };

const start = (since, kind, object) => clockStart(parseSince(since), kind, { metadata: {}, ...object }, at(CREATED));
const completion = (kind, status) => start('completion', kind, { status });
const condition = (type, status, n) => ({ type, status, lastTransitionTime: hour(n) });
const exited = (finishedAt) => [{ state: { terminated: { finishedAt } } }];

describe("where an object's clock starts", () => {
  it('starts at creation, whatever status says', () => {
    expect(start('creation', Workflow, { status: { completionTime: hour(5) } })).to.equal(at(CREATED));
  });

  it("starts at a Job's true Complete or Failed condition, and at no other", () => {
    for (const type of ['Complete', 'Failed']) {
      expect(completion(Job, { conditions: [condition(type, 'True', 4)] })).to.equal(at(4));
    }
    const conditions = [
      condition('Complete', 'False', 4),
      condition('FailureTarget', 'True', 4),
      condition('Suspended', 'True', 4),
    ];
    expect(completion(Job, { conditions, completionTime: hour(4) })).to.equal('not started');
  });

  it("does not take another group's Job for a batch Job", () => {
    expect(completion({ group: 'example.com', kind: 'Job' }, { finishedAt: hour(4) })).to.equal(at(4));
  });

  it("starts at the latest of an ended Pod's exits, condition changes and creation", () => {
    const status = { phase: 'Succeeded', containerStatuses: exited(hour(4)) };
    expect(completion(Pod, status)).to.equal(at(4));
    expect(completion(Pod, { ...status, initContainerStatuses: exited(hour(5)) })).to.equal(at(5));
    expect(completion(Pod, { ...status, conditions: [condition('Ready', 'False', 6)] })).to.equal(at(6));
    expect(completion(Pod, { phase: 'Failed', containerStatuses: exited('1970-01-01T00:00:00Z') })).to.equal(
      at(CREATED),
    );
  });

  it('has not started for a running Pod, though a container has exited', () => {
    expect(completion(Pod, { phase: 'Running', containerStatuses: exited(hour(4)) })).to.equal('not started');
  });

  it('prefers completionTime to finishedAt on other kinds, and does not pass over one that it cannot read', () => {
    expect(completion(Workflow, { completionTime: hour(4), finishedAt: hour(5) })).to.equal(at(4));
    expect(completion(Workflow, { completionTime: null, finishedAt: hour(5) })).to.equal(at(5));
    expect(completion(Workflow, { completionTime: 'soon', finishedAt: hour(5) })).to.have.property('unreadable');
  });

  it('starts at the later of an annotation and creation', () => {
    const used = (value) => start('annotation:a.io/used', Pod, { metadata: { annotations: { 'a.io/used': value } } });
    expect([hour(5), hour(1), undefined].map(used)).to.eql([at(5), at(CREATED), at(CREATED)]);
    expect(used('')).to.have.property('unreadable');
    expect(used('0001-01-01T00:00:00Z')).to.equal('not started');
  });

  it('starts when a condition took the given status', () => {
    const status = { conditions: [condition('Synced', 'False', 3), condition('Ready', 'False', 4)] };
    expect(start('condition:Ready=False', Workflow, { status })).to.equal(at(4));
    expect(start('condition:Ready=True', Workflow, { status })).to.equal('not started');
  });

  it('has not started while a field is missing or zero', () => {
    for (const time of [undefined, null, '', '0001-01-01T00:00:00Z', '1970-01-01T00:00:00Z']) {
      expect(start('field:spec.at', Workflow, { spec: { at: time } }), String(time)).to.equal('not started');
    }
    expect(start('field:spec.constructor', Workflow, { spec: {} })).to.equal('not started');
  });

  it('names the place of a value that is no time, and never the value', () => {
    for (const value of ['hunter2', 1799143200, true, { hunter2: hour(4) }]) {
      expect(start('field:spec.at', Workflow, { spec: { at: value } })).to.eql({
        unreadable: 'spec.at is not a time with a zone',
      });
    }
  });
});
