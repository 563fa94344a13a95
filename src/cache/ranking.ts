import type { Rank } from '../policy/evaluate/rank.ts';
import type { ObjectSummary } from '../policy/evaluate/summary.ts';
import { Heap, NOWHERE, type Placed } from './heap.ts';

interface Member<Key> extends Placed, Rank, Pick<ObjectSummary, 'createdAt' | 'name'> {
  readonly key: Key;
}

/** The two heaps meet at the cut: the oldest of the last, and the newest of the rest. */
interface Group<Key> {
  readonly last: Heap<Member<Key>>;
  readonly rest: Heap<Member<Key>>;
}

function newer<Key>(a: Member<Key>, b: Member<Key>): boolean {
  if (a.order !== b.order) return a.order > b.order;
  return a.createdAt === b.createdAt ? a.name > b.name : a.createdAt > b.createdAt;
}

function older<Key>(a: Member<Key>, b: Member<Key>): boolean {
  return newer(b, a);
}

/** Knows the last `count` of each group. A change costs logarithmic time, and moves few members across the cut. */
export class Ranking<Key> {
  readonly #groups = new Map<string, Group<Key>>();
  readonly #members = new Map<Key, Member<Key>>();

  constructor(private readonly count: number) {}

  isAmongLast(key: Key): boolean {
    const member = this.#members.get(key);
    return member !== undefined && this.#groupOf(member).last.has(member);
  }

  /** Gives `key` this rank, or none. Returns the others that may have crossed the cut. */
  set(key: Key, { createdAt, name }: ObjectSummary, rank: Rank | undefined): Key[] {
    const before = this.#members.get(key);
    if (before?.group === rank?.group && before?.order === rank?.order) return [];
    const crossed = [
      before && this.#leave(before),
      rank && this.#join({ key, createdAt, name, position: NOWHERE, ...rank }),
    ];
    return crossed.flatMap((member) => (member && member.key !== key ? [member.key] : []));
  }

  #join(member: Member<Key>): Member<Key> | undefined {
    const { last, rest } = this.#groupOf(member);
    this.#members.set(member.key, member);
    last.put(member);
    return last.size > this.count ? moveFirst(last, rest) : undefined;
  }

  #leave(member: Member<Key>): Member<Key> | undefined {
    const { last, rest } = this.#groupOf(member);
    this.#members.delete(member.key);
    last.remove(member);
    rest.remove(member);
    if (last.size + rest.size === 0) this.#groups.delete(member.group);
    return last.size < this.count ? moveFirst(rest, last) : undefined;
  }

  #groupOf({ group: name }: Member<Key>): Group<Key> {
    const group = this.#groups.get(name) ?? { last: new Heap<Member<Key>>(older), rest: new Heap<Member<Key>>(newer) };
    this.#groups.set(name, group);
    return group;
  }
}

function moveFirst<Item extends Placed>(from: Heap<Item>, to: Heap<Item>): Item | undefined {
  const { first } = from;
  if (first) {
    from.remove(first);
    to.put(first);
  }
  return first;
}
