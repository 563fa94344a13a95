import type { Budget } from '../../budget.ts';
import { compare, equal } from '../compare.ts';
import { fail } from '../failure.ts';
import { A, BOOL, DOUBLE, DURATION, INT, listOf, ORDERED, UINT, type Type } from '../type.ts';
import { Duration, int64, Uint, type List, type Value } from '../value.ts';
import { overload, type Overload } from './overload.ts';

const LIST = listOf(A);

/** A method of the lists whose items all have one type. */
function onListOf<Item extends Value>(
  name: string,
  item: Type<Item>,
  result: Type,
  body: (items: Item[]) => Value,
): Overload {
  return {
    name,
    parameters: [listOf(item)],
    result,
    call([list = null]) {
      const items = LIST.holds(list) ? list.inOrder() : undefined;
      return items?.every(item.holds) ? body(items) : undefined;
    },
  };
}

function extreme(items: readonly Value[], sign: 1 | -1): Value {
  if (items.length === 0) fail('the list is empty');
  return items.reduce((best, item) => (sign * compare(item, best) > 0 ? item : best));
}

function includes(budget: Budget, list: List, wanted: Value): boolean {
  budget.spendOn(list);
  return [...list].some((item) => equal(wanted, item));
}

function containsAll(budget: Budget, list: List, wanted: List): boolean {
  return [...wanted].every((item) => includes(budget, list, item));
}

export const lists: readonly Overload[] = [
  overload('.indexOf', [LIST, A], INT, ([list, a]) => BigInt(list.inOrder().findIndex((b) => equal(a, b)))),
  overload('.lastIndexOf', [LIST, A], INT, ([list, a]) => BigInt(list.inOrder().findLastIndex((b) => equal(a, b)))),
  ...ORDERED.flatMap((type) => [
    onListOf('.min', type, type, (items) => extreme(items, -1)),
    onListOf('.max', type, type, (items) => extreme(items, 1)),
    onListOf('.isSorted', type, BOOL, (items) =>
      items.slice(1).every((item, i) => compare(items[i] ?? item, item) <= 0),
    ),
  ]),
  onListOf('.sum', INT, INT, (items) => items.reduce((a, b) => int64(a + b), 0n)),
  onListOf('.sum', UINT, UINT, (items) => items.reduce((a, b) => new Uint(a.value + b.value), new Uint(0n))),
  onListOf('.sum', DOUBLE, DOUBLE, (items) => items.reduce((a, b) => a + b, 0)),
  onListOf('.sum', DURATION, DURATION, (items) =>
    items.reduce((a, b) => new Duration(a.nanos + b.nanos), new Duration(0n)),
  ),

  overload('sets.contains', [LIST, LIST], BOOL, ([a, b], budget) => containsAll(budget, a, b)),
  overload(
    'sets.equivalent',
    [LIST, LIST],
    BOOL,
    ([a, b], budget) => containsAll(budget, a, b) && containsAll(budget, b, a),
  ),
  overload('sets.intersects', [LIST, LIST], BOOL, ([a, b], budget) => [...a].some((item) => includes(budget, b, item))),
];
