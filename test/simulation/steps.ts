import { isDeepStrictEqual } from 'node:util';
import { configMap, kinds, manifest, namespace, ownedBy, policy } from '../support/fixtures.ts';
import { NOTICE } from './notices.ts';
import {
  CONTENT_KINDS,
  EXPRESSIONS,
  EXTENSION,
  isTerminating,
  NOT_BEFORE,
  POLICY_KINDS,
  SWEEP_NOW,
  TARGET_KINDS,
} from './oracle.ts';
import { finalizersOf, keyOf, merged, replacing, timestamp } from './store.ts';
import { TEAM_STEPS } from './team-steps.ts';
import { USE_STEPS } from './use-steps.ts';

const labels = { env: 'test' };
const CHURN_FOR = 4000;
/** It takes in a poll of discovery. */
const MISDATE_FOR = 12_000;

function picked(store, pick, isEligible) {
  const objects = store.all().filter(isEligible);
  return objects[pick % objects.length];
}

const isMortal = ({ kind, metadata }) =>
  TARGET_KINDS.includes(kind) && (kind !== 'Namespace' || metadata.name.startsWith('pr-'));
const noticesOn = ({ metadata }) => Object.entries(metadata.annotations ?? {}).filter(([key]) => key.includes(NOTICE));
const hasNotice = (object) => noticesOn(object).length > 0;
const annotated = (annotations) => ({ metadata: { annotations } });
/** A number is seconds from now. Anything else is written as it is. */
const timeFrom = ({ now }, value) => (typeof value === 'number' ? timestamp(now + value * 1000) : value);
const watchesOf = ({ transport }, kind) =>
  [...(transport?.watches ?? [])].filter(({ address }) => address.kind === kind);

/** Passes over what the API server would refuse. */
function amend(store, object, change) {
  const adds = change.metadata?.finalizers?.some((name) => !finalizersOf(object).includes(name));
  if (!(adds && isTerminating(object)) && !(change.spec && object.kind === 'Namespace')) store.patch(object, change);
}

/** Puts a new object in the place of another, in no time. */
function recreate(store, object) {
  if (!CONTENT_KINDS.includes(object.kind) || isTerminating(store.namespace(object.metadata.namespace))) return;
  const { apiVersion, kind, metadata } = object;
  store.delete(store.patch(object, { metadata: { finalizers: null } }));
  store.create(manifest(apiVersion, kind, metadata.namespace, metadata.name, { labels, spec: { size: 2 } }));
}

/** What each step of a history does to a Simulation. One that finds nothing to act on does nothing. */
export const STEPS = {
  ...USE_STEPS,
  ...TEAM_STEPS,

  /** With `isBare`, it has nothing but a name, so the server keeps no `managedFields` for it. */
  create({ store }, { kind, namespace: ns, name, finalizers, owner, change, clocks, isBare }) {
    const home = store.namespace(ns) ?? store.create(namespace(ns, { labels }));
    const parent = picked(
      store,
      owner,
      (other) => CONTENT_KINDS.includes(other.kind) && other.metadata.namespace === ns,
    );
    const more = { labels, finalizers, ownerReferences: parent && [ownedBy(parent)], spec: { size: 2 } };
    const fields = isBare ? {} : { ...more, ...(name === 'd' && { spec: undefined }) };
    const object = manifest('example.com/v1', kind, ns, name, fields);
    if (!isTerminating(home) && !store.get(object)) {
      amend(store, store.create(merged(object, clocks ?? {})), change ?? {});
    }
  },

  change({ store }, { pick, change }) {
    const isOurs = ({ kind, metadata }) => TARGET_KINDS.includes(kind) && metadata.name !== 'default';
    amend(store, picked(store, pick, isOurs), change);
  },

  delete({ store }, { pick, propagation }) {
    const object = picked(store, pick, (candidate) => isMortal(candidate) && !isTerminating(candidate));
    if (object) store.delete(object, propagation);
  },

  recreate({ store }, { pick }) {
    const object = picked(store, pick, (candidate) => isMortal(candidate) && !isTerminating(candidate));
    if (object) recreate(store, object);
  },

  /** The object of the operator's next write is changed, or else replaced, while that write is on its way. */
  race({ store, races }, { change }) {
    races.push((object) => (change ? amend(store, object, change) : isTerminating(object) || recreate(store, object)));
  },

  apply(simulation, { name, spec, annotations }) {
    const { store } = simulation;
    const old = store.get(policy(name));
    if (!old) return void store.create(merged(policy(name, spec), annotations ? { metadata: { annotations } } : {}));
    if (JSON.stringify(old.spec.targets) !== JSON.stringify(spec.targets)) simulation.mayUndercount = true;
    store.patch(old, { spec: replacing(old.spec, spec) });
  },

  edit({ store }, { name, spec }) {
    const old = store.get(policy(name));
    if (old) store.patch(old, { spec });
  },

  withdraw({ store }, { name }) {
    const old = store.get(policy(name));
    if (old) store.delete(old);
  },

  /** The policy is made anew with the same spec. */
  remake(simulation, { name }) {
    const old = simulation.store.get(policy(name));
    STEPS.withdraw(simulation, { name });
    if (old) simulation.store.create(policy(name, old.spec));
  },

  /** An edit that is taken back. */
  interrupt({ store, clock, plans, timeline }, { name, spec, lasts }) {
    const old = store.get(policy(name));
    if (!old) return;
    store.patch(old, { spec });
    const undo = Object.fromEntries(Object.keys(spec).map((field) => [field, old.spec[field] ?? null]));
    clock.after(lasts, () => {
      if (store.get(old)) store.patch(store.get(old), { spec: undo });
      if (!timeline.hasEnded) void plans.predict();
    });
  },

  /** A change that is taken back, to an object with a notice if there is one. */
  waver({ store, clock }, { pick, change, lasts }) {
    const object = picked(store, pick, hasNotice) ?? picked(store, pick, isMortal);
    if (!object) return;
    const [[place, values]] = Object.entries(change.metadata);
    const undo = Object.fromEntries(Object.keys(values).map((key) => [key, object.metadata[place]?.[key] ?? null]));
    store.patch(object, change);
    clock.after(lasts, () => store.get(object) && store.patch(store.get(object), { metadata: { [place]: undo } }));
  },

  /** Postpones an object, one with a notice if there is one. */
  extend({ store, clock }, { pick, until }) {
    const object = picked(store, pick, hasNotice) ?? picked(store, pick, isMortal);
    if (object) store.patch(object, annotated({ [NOT_BEFORE]: timeFrom(clock, until) }));
  },

  /** Postpones a Namespace from inside. `null` deletes the ConfigMap. */
  extendInside({ store, clock }, { namespace: ns, name = EXTENSION, until }) {
    const next = merged(configMap(ns, name), annotated({ [NOT_BEFORE]: timeFrom(clock, until) }));
    const [home, old] = [store.namespace(ns), store.get(next)];
    if (old && until === null) store.delete(old);
    else if (old) store.patch(old, next);
    else if (home && !isTerminating(home)) store.create(next);
  },

  /** Only time passes. */
  idle() {},

  /** Annotations are copied to another object, or taken off. The operator gives up on an object that keeps losing them. */
  tamper({ store, tampered }, { pick, copyTo }) {
    const source = picked(store, pick, hasNotice);
    const target =
      copyTo === undefined ? source : picked(store, copyTo, (other) => isMortal(other) && other !== source);
    if (!source || !target || tampered.has(target.metadata.uid)) return;
    tampered.add(target.metadata.uid);
    const notices = noticesOn(source).map(([key, text]) => [key, target === source ? null : text]);
    store.patch(target, annotated(Object.fromEntries(notices)));
  },

  /** As `kubectl rollout undo` does, somebody writes back the annotations that an object had under an earlier notice. */
  rollBack({ store, figures }, { pick }) {
    const versions = store.log
      .map(({ object }) => object)
      .filter((old) => hasNotice(old) && store.get(old)?.metadata.uid === old.metadata.uid)
      .filter((old) => !isDeepStrictEqual(noticesOn(old), noticesOn(store.get(old))));
    const old = versions[pick % versions.length];
    if (!old) return;
    store.patch(store.get(old), annotated(replacing(store.get(old).metadata.annotations, old.metadata.annotations)));
    figures.add('notices written back');
  },

  /** Somebody else deletes an object inside a Namespace. */
  deleteInside({ store, figures }, { pick }) {
    const object = picked(
      store,
      pick,
      (candidate) => CONTENT_KINDS.includes(candidate.kind) && !isTerminating(candidate),
    );
    if (!object) return;
    store.delete(object);
    figures.add("strangers' deletes inside a Namespace");
  },

  /** Up to so many replies of the next seconds carry a wrong `Date`. */
  misdate({ disturbances, clock }, { by, times }) {
    const disturbance = { verb: 'any', times, fault: { misdatedBy: by } };
    disturbances.push(disturbance);
    clock.after(MISDATE_FOR, () => (disturbance.times = 0));
  },

  freeze({ store, clock }, { name, namespaces, from, until }) {
    const spec = { reason: 'an incident', namespaces, from: timeFrom(clock, from), until: timeFrom(clock, until) };
    const next = manifest('kubesweep.io/v1', 'CleanupFreeze', undefined, name, { spec });
    const old = store.get(next);
    if (old) store.patch(old, { spec: replacing(old.spec, next.spec) });
    else store.create(next);
  },

  thaw({ store }) {
    const [freeze] = store.snapshot('CleanupFreeze');
    if (freeze) store.delete(freeze);
  },

  /** Asks a policy that has a use for it, if there is one. `spec` is an edit in the same commit. */
  sweepNow({ store }, { pick, spec }) {
    const isPolicy = ({ kind }) => POLICY_KINDS.includes(kind);
    const waits = (one) => isPolicy(one) && (one.spec.schedule || one.spec.limits?.haltAbove);
    const old = picked(store, pick, waits) ?? picked(store, pick, isPolicy);
    if (old) {
      store.patch(old, { metadata: { annotations: { [SWEEP_NOW]: `${store.version}` } }, ...(spec && { spec }) });
    }
  },

  /** For some seconds, a policy on every kind, under which nothing expires, is edited or made anew again and again. */
  churn({ store, clock }, { by, every }) {
    const targets = ['Namespace', ...CONTENT_KINDS].map((kind) => kinds[kind]);
    const edit = (count) => {
      const where = by === 'where' && count % 2 === 0 ? { where: Object.keys(EXPRESSIONS)[0] } : {};
      const next = policy('restless', { targets, namespaces: ['*'], ttl: `${count + 1}h`, ...where });
      if (by === 'recreating' && store.get(next)) store.delete(store.get(next));
      const old = store.get(next);
      if (old) store.patch(old, { spec: replacing(old.spec, next.spec) });
      else store.create(next);
      if (count * every < CHURN_FOR) clock.after(every, () => edit(count + 1));
    };
    edit(0);
  },

  /** `whole` narrows it to requests for more than metadata. */
  disturb({ disturbances }, { verb, kind, whole, times, fault }) {
    disturbances.push({ verb, kind, whole, times, fault });
  },

  /** Discovery shows a group as an aggregated API that is down. */
  apiDown(simulation, { group = 'example.com', lasts }) {
    const { server, clock, timeline } = simulation;
    timeline.end();
    simulation.mayUndercount = true;
    server.staleGroup = group;
    clock.after(lasts, () => (server.staleGroup = undefined));
  },

  /** `role` narrows it to such files. With `crash`, the operator is killed as the store carries the call out. */
  disturbArchive({ archiveFaults }, { verb, role, times, fault }) {
    archiveFaults.push({ verb, role, times, fault });
  },

  /** Somebody empties the store. */
  wipeArchive: ({ archive }) => archive.files.clear(),

  outage: (simulation, { lasts }) => simulation.outage(lasts),

  stall(simulation, { kind, delay }) {
    for (const call of watchesOf(simulation, kind)) simulation.transport.stall(call, delay);
  },

  /** Somebody saves an object, or suspends a policy, just as the watch that would tell of it stalls. */
  hide(simulation, { kind, pick, delay, change }) {
    const { store } = simulation;
    const object = picked(store, pick, (other) => other.kind === kind && (kind !== 'Namespace' || isMortal(other)));
    const keep = { metadata: { annotations: { 'kubesweep.io/keep': 'true' } } };
    STEPS.stall(simulation, { kind, delay });
    if (object) store.patch(object, POLICY_KINDS.includes(kind) ? { spec: { suspend: true } } : (change ?? keep));
  },

  /** Another step is taken just as the watch that would tell of it stalls. */
  conceal(simulation, { kind, delay, step }) {
    STEPS.stall(simulation, { kind, delay });
    STEPS[step.do](simulation, step);
  },

  cut(simulation, { kind }) {
    for (const call of watchesOf(simulation, kind)) simulation.transport.cut(call);
  },

  expire(simulation, { kind }) {
    simulation.server.compact();
    for (const call of watchesOf(simulation, kind)) simulation.transport.expire(call);
  },

  restart: (simulation, { clean, downFor }) => simulation.restart(clean, downFor),
};

/** The steps that are a fault at once. A disturbance is one when a request meets it. */
export const FAULTS = ['stall', 'hide', 'conceal', 'cut', 'expire', 'restart', 'apiDown', 'omit'];

export function describeChange({ type, object }) {
  const { uid, resourceVersion, labels, annotations, finalizers, deletionTimestamp, ownerReferences } = object.metadata;
  const { conditions, matched, noticed, due, deleted } = object.status ?? {};
  const isReport = conditions && POLICY_KINDS.includes(object.kind);
  const status = isReport ? { reason: conditions[0].reason, matched, noticed, due, deleted } : object.status;
  const owner = ownerReferences?.[0].uid;
  const facts = { labels, annotations, finalizers, owner, deletionTimestamp, spec: object.spec, status };
  return `${type} ${keyOf(object)} ${uid} v${resourceVersion} ${type === 'DELETED' ? '' : JSON.stringify(facts)}`;
}
