import { groupOf, ignores, isCustom, kindsThatCount, refersTo } from './references.ts';
import { keyOf } from './store.ts';

/** A search that is not held up takes a second at most, and is good for two more. */
const SEARCH_AGE = 3200;
/** One that is held up is good for as long again, but for no longer than this. */
const SLOW_SEARCH_GOOD_FOR = 11_200;

/** A custom kind is listed again within a minute, or a hundred times as long as its list took, up to 45 minutes. */
export const listedAgainWithin = (took) => Math.min(45 * 60_000, Math.max(60_000, 100 * took));

/** Holds a write to a recent search of every kind that could use its object. */
export class Uses {
  constructor(store) {
    this.store = store;
  }

  /** Why the write may not leave. Its search must have begun at `notBefore` or later. */
  objection(policy, object, { sent }, notBefore = -Infinity) {
    const { spec } = policy;
    if (kindsThatCount(spec, object).length === 0) return undefined;
    const { knowledge } = sent;
    const slow = knowledge.before(sent.at, SLOW_SEARCH_GOOD_FOR);
    const since = Math.max(notBefore, slow < sent.at - SLOW_SEARCH_GOOD_FOR ? slow : sent.at - SEARCH_AGE);
    const ago = `${(sent.at - since) / 1000} s`;

    const discovered = knowledge.discoveries(since, sent.at);
    if (spec.keepInUse && discovered.length === 0) return `discovery has not been read for ${ago}`;
    if (spec.keepInUse && discovered.every(({ staleGroup }) => staleGroup && !ignores(spec, staleGroup, '*'))) {
      return `an API has been down for ${ago}`;
    }
    for (const kind of kindsThatCount(spec, object)) {
      const mayBeUnknown = discovered.some(
        ({ kinds, staleGroup }) => !kinds.includes(kind) && staleGroup !== groupOf(kind),
      );
      if (mayBeUnknown && !this.#isOnlyMissing(policy, kind, sent)) continue;
      const lists = knowledge
        .wholeLists(kind, since, sent.at)
        .filter(({ namespace }) => covers(namespace, kind, object));
      if (lists.length === 0) return `${kind} has not been read for ${ago}`;
      const versions = this.store.versionsOf(kind, Math.min(...lists.map(({ version }) => version)), sent.version);
      const users = versions.map((version) => this.store.snapshot(kind, version).find((one) => refersTo(one, object)));
      if (users.every(Boolean)) return `${keyOf(users.at(-1))} uses it, as each list of the last ${ago} has shown`;
    }
    return undefined;
  }

  /** Something has at some time referred to an object of this name. */
  hasBeenUsed({ spec }, object) {
    const counting = kindsThatCount(spec, object);
    return this.store.log.some(({ object: user }) => counting.includes(user.kind) && refersTo(user, object));
  }

  /**
   * Discovery has left the kind out since this process listed it for this spec, and no list has said that it is gone.
   * An aggregated API that comes back without it is believed.
   */
  #isOnlyMissing({ metadata }, kind, { knowledge, at }) {
    const { object: edit } = this.store.log.find(
      ({ object }) => object.metadata.uid === metadata.uid && object.metadata.generation === metadata.generation,
    );
    const editedAt = knowledge.heardOf(edit);
    const shown = knowledge.discoveries(editedAt, at).find(({ kinds }) => kinds.includes(kind));
    const wasListed = shown && knowledge.wholeLists(kind, shown.at, at).some(({ namespace }) => !namespace);
    const wasDown = knowledge.discoveries(editedAt, at).some(({ staleGroup }) => staleGroup === groupOf(kind));
    return isCustom(kind) && wasListed && !wasDown && !knowledge.wasRefused(kind);
  }
}

/** Whether a list of this namespace, or of all, would show every user of that kind. */
function covers(namespace, kind, { kind: target, metadata }) {
  if (namespace === undefined) return true;
  if (target === 'Namespace') return namespace === metadata.name && !isCustom(kind);
  return namespace === metadata.namespace && ['Pod', 'StatefulSet'].includes(kind);
}
