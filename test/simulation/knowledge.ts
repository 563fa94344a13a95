import { POLICY_KINDS } from './oracle.ts';
import { keyOf } from './store.ts';

const versionOf = ({ metadata }) => metadata.resourceVersion;
const distinct = (pictures) => [
  ...new Map(pictures.map((objects) => [objects.map(versionOf).join(), objects])).values(),
];
/** What a watch follows. For the operator's own over the whole cluster, that is just the kind. */
const streamOf = (kind, namespace, as) => [kind, namespace, as].filter(Boolean).join(' ');

export function combinations(choices) {
  return choices.reduce((heads, options) => heads.flatMap((head) => options.map((option) => [...head, option])), [[]]);
}

/** A list that was throttled is asked for again within this time. */
const THROTTLED_FOR = 5000;

/** What one process of the operator can be expected to know, judging by what has crossed its connection. */
export class Knowledge {
  /** By stream, the resourceVersion that its watch has delivered. */
  #told = {};
  /** The first pages that it has received: `{ kind, as, version, told }`, with what had been told when each was asked for. */
  #lists = [];
  /** The requests that a fault held up. */
  #delays = [];
  /** The lists of freezes that it has received: `{ version, at }`. */
  #freezeLists = [];
  /** How far each watch on policies had come, and when: `{ kind, version, at }`. */
  #policyNews = [];
  /** The lists that it has received to their end: `{ kind, namespace, version, askedAt, at }`. */
  #wholeLists = [];
  /** What discovery has told it: `{ kinds, staleGroup, askedAt, at }`. */
  #discoveries = [];
  /** The kinds of which a list was forbidden, or not found. */
  #refused = new Set();

  #hasTeams;

  constructor(transport, store, clock, { hasTeams }) {
    this.#hasTeams = hasTeams;
    this.store = store;
    /** The resourceVersion when the process began. */
    this.firstVersion = store.version;
    transport.on('told', (watch, version) => {
      const { kind, metadata } = watch.address;
      // A search of every kind has a watch of its own on policies, which tells nothing of their specs.
      if (POLICY_KINDS.includes(kind) && watch.request.headers?.Accept?.includes('Metadata')) return;
      this.#told[streamOf(kind, metadata.namespace, watch.request.as)] = watch.reached = version;
      if (POLICY_KINDS.includes(kind)) this.#policyNews.push({ kind, version, at: clock.now });
    });
    transport.on('sent', (call) => {
      if (call.request.verb === 'list') call.told = { ...this.#told };
      if (call.request.verb !== 'delete' && call.request.verb !== 'patch') return;
      // A team has its Namespace from the operator, and all else by its own rights.
      const isOwn = (kind, as) => kind === 'Namespace' || as === call.request.as;
      const watches = [...transport.watches]
        .filter(({ address, request }) => isOwn(address.kind, request.as))
        .map(({ address: { kind, metadata, query }, request: { as }, reached = Number(query.resourceVersion) }) => ({
          ...{ kind, namespace: metadata.namespace, as, reached },
        }));
      const watched = watches
        .filter(({ namespace }) => !namespace || namespace === call.address.metadata.namespace)
        .map(({ kind }) => kind);
      call.sent = { at: clock.now, version: store.version, told: { ...this.#told }, watches, watched, knowledge: this };
      call.sent.lists = this.#lists.filter(({ kind, as }) => isOwn(kind, as));
    });
    transport.on('served', (call) => (call.version = store.version));
    transport.on('answered', ({ request, address: { kind, query }, status, version, told }) => {
      if (request.verb !== 'list' || status !== 200 || query.continue) return;
      this.#lists.push({ kind, as: request.as, version, told });
      if (kind === 'CleanupFreeze') this.#freezeLists.push({ version, at: clock.now });
    });
    this.#followSearches(transport, clock);
    transport.on('ended', ({ fault, request: { verb }, calledAt }) => {
      if (fault) this.heldUp(verb, calledAt, clock.now + (fault.status === 429 ? THROTTLED_FOR : 0));
    });
  }

  #followSearches(transport, clock) {
    const { server } = transport;
    /** When each list that has further pages was asked for, by its continue token and place. */
    const begun = new Map();
    transport.on('served', (call) => {
      if (call.request.path !== '/apis') return;
      call.shown = { kinds: server.discoverable.map(({ kind }) => kind), staleGroup: server.staleGroup };
    });
    transport.on('answered', ({ request, address, status, body, calledAt, shown }) => {
      const { kind, metadata, query } = address;
      if (shown && status < 400) this.#discoveries.push({ ...shown, askedAt: calledAt, at: clock.now });
      if (request.verb !== 'list') return;
      if (status === 403 || status === 404) this.#refused.add(kind);
      if (status !== 200) return;
      const place = `${kind}/${metadata.namespace}`;
      const askedAt = query.continue ? begun.get(`${place}/${query.continue}`) : calledAt;
      const { continue: next, resourceVersion } = body.metadata;
      if (next) begun.set(`${place}/${next}`, Math.max(askedAt, begun.get(`${place}/${next}`) ?? 0));
      else this.#wholeLists.push({ kind, ...metadata, version: Number(resourceVersion), askedAt, at: clock.now });
    });
  }

  /** The lists of a kind that began and ended between two times. */
  wholeLists(kind, from, to) {
    return this.#wholeLists.filter((list) => list.kind === kind && from <= list.askedAt && list.at <= to);
  }

  /** The reads of discovery that began and ended between two times. */
  discoveries(from, to) {
    return this.#discoveries.filter(({ askedAt, at }) => from <= askedAt && at <= to);
  }

  hasBeenTold(kind, version) {
    return this.#told[kind] >= version;
  }

  wasRefused(kind) {
    return this.#refused.has(kind);
  }

  /** A request that met a fault has ended. The verb of any call to the archive is `archive`. */
  heldUp(verb, from, to) {
    this.#delays.push({ verb, from, to });
  }

  /**
   * What it may have taken a kind's objects to be when a write left: what the watch had delivered, or a newer list
   * overlaid with what the watch has delivered since that was asked for.
   */
  pictures(kind, { told, lists, watches }) {
    if (!this.#hasTeams) return this.#picturesBy({ kind, reached: told[kind] }, lists);
    const own = watches.filter((watch) => watch.kind === kind);
    const [whole, narrow] = [false, true].map((isNarrow) =>
      own.filter(({ namespace }) => Boolean(namespace) === isNarrow).map((watch) => this.#picturesBy(watch, lists)),
    );
    // A policy goes by one watch on the whole cluster, or by one in each of its namespaces.
    const pieced = combinations(narrow).map((parts) => parts.flat());
    const isWhole = whole.length > 0 && narrow.length === 0 && !this.wasRefused(kind);
    return distinct([...whole.flat(), ...(isWhole ? [] : pieced)]);
  }

  #picturesBy({ kind, namespace, as, reached: told }, lists) {
    const isInside = ({ metadata }) => !namespace || metadata.namespace === namespace;
    const snapshot = (version) => this.store.snapshot(kind, version ?? 0).filter(isInside);
    const watched = snapshot(told);
    const changes = (from, to) => this.store.log.slice(from, to).filter(({ object }) => object.kind === kind);
    const newer = lists.filter(
      (list) => list.kind === kind && list.version > told && changes(told, list.version).length > 0,
    );
    const overlaid = newer.map((list) => {
      const changed = new Set(
        changes(list.told[streamOf(kind, namespace, as)] ?? 0, told).map(({ object }) => keyOf(object)),
      );
      const listed = snapshot(list.version).filter((object) => !changed.has(keyOf(object)));
      return [...listed, ...watched.filter((object) => changed.has(keyOf(object)))];
    });
    return distinct([watched, ...overlaid]);
  }

  /** The resourceVersions of the lists of freezes that came in between two times. */
  freezesListed(from, to) {
    return this.#freezeLists.filter(({ at }) => from < at && at <= to).map(({ version }) => version);
  }

  /** The time by which it surely knew of this version of a policy. Infinity if it may not yet. */
  heardOf(policy) {
    return (
      this.#policyNews.find(({ kind, version }) => kind === policy.kind && version >= Number(versionOf(policy)))?.at ??
      Infinity
    );
  }

  /** `span` before `time`, and further back by as much as faults held up such requests in that span. */
  before(time, span, verbs = ['get', 'list']) {
    let start = time - span;
    for (const { verb, from, to } of this.#delays.toReversed()) {
      if (verbs.includes(verb) && to >= start && from <= time) start = Math.min(start, from - span);
    }
    return start;
  }
}
