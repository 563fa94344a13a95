import { expect } from 'chai';
import { loadAll } from 'js-yaml';
import { STATES } from '../../src/api/status.ts';
import { connect } from '../../src/cli/connect.ts';
import { rightsFor } from '../../src/cli/rbac/rights.ts';
import { compileStored } from '../../src/policy/policy.ts';
import { expectConfined } from './confinement.ts';
import { exampleCrds, namespace, policy, teamPolicy } from './fixtures.ts';
import { kubesweep, root, startOperator } from './kubesweep.ts';
import { startPlane } from './plane.ts';
import { eventually } from './wait.ts';

const WRITES = ['create', 'update', 'patch', 'delete', 'deletecollection'];

function isToArchive({ objectRef: { resource, namespace, name = 'record-' } }) {
  return resource === 'secrets' && namespace === 'kubesweep-system' && name.startsWith('record-');
}

async function applyConfig(plane) {
  const installed = await plane.kubectl(['apply', '-k', `${root}config`]);
  expect(installed.code, installed.stderr).to.equal(0);
}

/** Planes with the default install that this process has finished with, and how to reset each. */
const idle = [];

/** To start a control plane costs more than most suites do, so one that needs nothing special takes over another's. */
async function borrowPlane(options) {
  let shared = idle.pop();
  if (!shared) {
    const plane = await startPlane({ crds: exampleCrds });
    await applyConfig(plane);
    await eventually(() => plane.api.list(policy('any', {})));
    shared = { plane, reset: await plane.checkpoint() };
  }
  const { plane, reset } = shared;
  await reset(options);
  async function giveBack() {
    const { status } = await plane.api.request('GET', '/livez').catch(() => ({}));
    await (status === 200 ? plane.stopControllerManager().then(() => idle.push(shared)) : plane.stop());
  }
  return { ...plane, stop: giveBack };
}

async function startOwnPlane({ crds = [], install = applyConfig, ...options }) {
  const plane = await startPlane({ crds: [...exampleCrds, ...crds], ...options });
  await install(plane);
  return plane;
}

/** A control plane with kubesweep installed. Operators run as the shipped ServiceAccount, never as an administrator. */
export async function startCluster({ shared = false, ...options } = {}) {
  return clusterOn(await (shared ? borrowPlane(options) : startOwnPlane(options)));
}

/** Adds the means to work with policies to a plane or a node that has the CRDs and the ServiceAccount. */
export async function clusterOn(plane) {
  const { api } = plane;
  const { client } = connect({ kubeconfig: plane.kubeconfig });
  const account = await plane.serviceAccount('kubesweep-system', 'kubesweep');
  const operators = [];
  const defaults = {};
  let namespaces = 0;

  /** Whether the operator has a right. Aggregation and the authorizer both lag behind a change of roles. */
  async function may(verb, group, resource) {
    const spec = { user: account.name, resourceAttributes: { verb, group, resource } };
    const review = { apiVersion: 'authorization.k8s.io/v1', kind: 'SubjectAccessReview', metadata: {}, spec };
    return (await api.create(review)).status.allowed;
  }
  await eventually(async () => expect(await may('list', 'kubesweep.io', 'cleanuppolicies')).to.equal(true));
  await eventually(() => api.list(policy('any', {})));

  /** Applies what `kubesweep rbac` prints for these policies, and returns the roles. */
  async function grant(policies, options = {}) {
    const compiled = [policies].flat().map((one) => compileStored(one));
    expect(compiled.flatMap(({ faults = [] }) => faults)).to.eql([]);
    const { yaml, problems } = await rightsFor(
      client,
      compiled.map((one) => one.policy),
      options,
    );
    expect(problems).to.eql([]);
    const roles = await Promise.all(loadAll(yaml).map((role) => api.apply(role)));
    for (const { apiGroups, resources, verbs } of roles.map(({ rules }) => rules.at(-1))) {
      await eventually(async () => expect(await may(verbs.at(-1), apiGroups[0], resources.at(-1))).to.equal(true));
    }
    return roles;
  }

  /** The policy's status, with its conditions also under their types: `status.Ready.reason`. A team's is `NS/NAME`. */
  async function status(name) {
    const { metadata, status: stored } = await api.get(
      name.includes('/') ? teamPolicy(...name.split('/')) : policy(name),
    );
    expect(stored?.observedGeneration, `observedGeneration of ${name}`).to.equal(metadata.generation);
    expect(
      STATES.reduce((sum, state) => sum + stored[state], 0),
      'the sum of the states',
    ).to.equal(stored.matched);
    return { ...stored, ...Object.fromEntries(stored.conditions.map((condition) => [condition.type, condition])) };
  }

  return {
    ...plane,
    account,
    may,
    grant,
    status,

    /** What the policies of scenes have, unless they say otherwise. */
    defaults,

    /**
     * Grants, once for a whole suite, the rights to delete these kinds everywhere, and by default to release them. With
     * `narrow`, neither the roles nor the suite's scenes search further kinds, so the operator may not read those.
     */
    grantAll(targets, { release = true, narrow = false } = {}) {
      if (narrow) defaults.cascadeKinds = [];
      const finalizers = release ? { remove: [{ name: 'example.com/any', after: '1h' }] } : undefined;
      return grant(policy('suite', { targets, namespaces: ['*'], ttl: '1h', finalizers, ...defaults }));
    },

    /** Grants the policy's rights, and applies it. */
    async enforce(name, spec, more) {
      await grant(policy(name, spec));
      return api.apply(policy(name, spec, more));
    },

    /** Waits for these values, such as `{ deleted: 1, 'Ready.reason': 'Active' }`, and returns the whole status. */
    expectStatus: (name, values) =>
      eventually(async () => {
        const found = await status(name);
        expect(found, JSON.stringify(found)).to.deep.nested.include(values);
        return found;
      }),

    /** Creates a namespace with a name of its own, and returns the name. */
    async newNamespace(prefix = 'test', more) {
      return (await api.create(namespace(`${prefix}-${++namespaces}`, more))).metadata.name;
    },

    /** The sorted names of a kind's objects, less the ConfigMap that every namespace has. */
    async names(kind, ns) {
      const found = (await api.list({ ...kind, namespace: ns })).map(({ metadata }) => metadata.name);
      return found.filter((name) => name !== 'kube-root-ca.crt').sort();
    },

    startOperator(args, { kubeconfig = account.kubeconfig, ...more } = {}) {
      return operators[operators.push(startOperator(kubeconfig, args, more)) - 1];
    },

    /** Runs a command, by default as the administrator. */
    kubesweep: (args, more) => kubesweep(args, { kubeconfig: plane.kubeconfig, ...more }),

    /** From the audit log, the operator's writes to anything but status, events, its Lease and its records. */
    targetWrites: (predicate = () => true) =>
      plane.audit(
        (event) =>
          event.user.username === account.name &&
          WRITES.includes(event.verb) &&
          !['events', 'leases'].includes(event.objectRef.resource) &&
          !isToArchive(event) &&
          !(event.objectRef.resource.endsWith('cleanuppolicies') && event.objectRef.subresource === 'status') &&
          predicate(event),
      ),

    operators,

    async stop() {
      await Promise.all(operators.map((operator) => operator.stop('SIGKILL')));
      await plane.stop();
    },
  };
}

/**
 * Gives a mocha suite a cluster. With `operator`, a list of flags, one operator serves all of its tests.
 * Whatever the tests were about, the suite ends by checking every write that an operator sent against the promises.
 */
export function useCluster({ operator, ...options } = {}) {
  const cluster = {};
  const shared = Object.keys(options).every((option) => ['crds', 'controllerManagerFlags'].includes(option));
  before(async () => {
    Object.assign(cluster, await startCluster({ shared, ...options }));
    if (operator) cluster.operator = cluster.startOperator(operator);
  });
  after(async () => {
    try {
      for (const write of cluster.targetWrites?.() ?? []) expectGuarded(write);
      if (cluster.audit) expectConfined(cluster);
      for (const { logs } of cluster.operators ?? []) {
        expect(logs.filter(({ message }) => /^internal error/.test(message))).to.eql([]);
      }
    } finally {
      await cluster.stop?.();
    }
  });
  return cluster;
}

/** A write to a target is a guarded DELETE of one object, or a guarded patch of its finalizers, its notice, its clocks or its hold. */
export function expectGuarded({ verb, objectRef, requestObject: body, requestURI, responseStatus }) {
  expect(verb, requestURI).to.be.oneOf(['delete', 'patch']);
  expect(objectRef.subresource, requestURI).to.equal(undefined);
  // A request that is turned away at the door is logged without its body.
  if (!body && responseStatus.code >= 400) return;
  if (verb === 'patch' && body.spec) {
    expect(objectRef.resource, requestURI).to.equal('persistentvolumes');
    expect(body, requestURI).to.have.all.keys('metadata', 'spec');
    expect(body.spec, requestURI).to.have.all.keys('persistentVolumeReclaimPolicy');
    expect(body.metadata, requestURI).to.have.all.keys('uid', 'resourceVersion', 'annotations');
    expect(body.metadata.annotations, requestURI).to.have.all.keys('kubesweep.io/volume-hold');
  } else if (verb === 'patch') {
    expect(body, requestURI).to.have.all.keys('metadata');
    const { annotations } = body.metadata;
    expect(body.metadata, requestURI).to.have.all.keys(
      'uid',
      'resourceVersion',
      annotations ? 'annotations' : 'finalizers',
    );
    if (annotations) {
      expect(Object.keys(annotations).join(), requestURI).to.match(
        /^(((tenant-)?notice|unused)\.kubesweep\.io\/[^,]+|kubesweep\.io\/last-deploy)$/,
      );
    }
  } else {
    expect(body, requestURI).to.have.all.keys('apiVersion', 'kind', 'preconditions', 'propagationPolicy');
    expect(body.preconditions, requestURI).to.have.all.keys('uid', 'resourceVersion');
  }
}
