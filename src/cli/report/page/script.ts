/** Runs in the reader's browser: it sorts, filters, folds long lists and copies. It writes only text into the page. */
export const SCRIPT = `
const FOLD_AFTER = 12;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const filters = document.querySelector('.filters');
const [search, owner, cluster] = all('.filters input, .filters select');
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const itemsOf = (list) => all('tbody tr, article', list);
const lists = all('.list').filter((list) => itemsOf(list).length > 0).map((list) => {
  const state = {
    list,
    isOpen: false,
    more: make('button', { type: 'button', className: 'unfold' }),
    none: make('p', { className: 'empty', textContent: 'Nothing here matches the filter.' }),
  };
  state.more.addEventListener('click', () => {
    state.isOpen = !state.isOpen;
    refresh();
  });
  list.append(state.none, state.more);
  return state;
});

const texts = new WeakMap();
function matches(item) {
  if (!texts.has(item)) {
    const shown = item.cloneNode(true);
    for (const command of all('.command', shown)) command.remove();
    texts.set(item, shown.textContent.toLowerCase());
  }
  const fits = ({ name, value }) => value === '' || item.dataset[name] === value.slice(1);
  const words = search.value.toLowerCase().split(' ');
  return fits(owner) && fits(cluster) && words.every((word) => texts.get(item).includes(word));
}

function refresh() {
  const isFiltering = filters && search.value + owner.value + cluster.value !== '';
  let matching = 0;
  for (const { list, isOpen, more, none } of lists) {
    const isFiltered = isFiltering && list.closest('.filtered');
    let count = 0;
    for (const item of itemsOf(list)) {
      item.hidden = isFiltered && !matches(item);
      item.classList.toggle('folded', !item.hidden && ++count > FOLD_AFTER && !isOpen);
    }
    if (isFiltered) matching += count;
    none.hidden = count > 0;
    more.hidden = count <= FOLD_AFTER;
    more.textContent = isOpen ? 'Show fewer' : 'Show all ' + count.toLocaleString('en');
  }
  if (filters) filters.querySelector('output').value = isFiltering ? matching + ' matching' : '';
}

function sortBy(head) {
  const isDescending = head.ariaSort ? head.ariaSort === 'ascending' : head.matches('.amount');
  for (const other of head.parentElement.children) other.ariaSort = null;
  head.ariaSort = isDescending ? 'descending' : 'ascending';
  const { compare } = new Intl.Collator('en', { numeric: true });
  const [body] = head.closest('table').tBodies;
  const rows = [...body.rows].sort((one, other) => {
    const [a, b] = (isDescending ? [other, one] : [one, other]).map((row) => row.cells[head.cellIndex]);
    return 'order' in a.dataset ? a.dataset.order - b.dataset.order || 0 : compare(a.textContent, b.textContent);
  });
  body.append(...rows);
  refresh();
}

function showOwner(name) {
  owner.value = owner.value === '=' + name ? '' : '=' + name;
  if (owner.selectedIndex < 0) owner.value = '';
  refresh();
  filters.parentElement.scrollIntoView();
  owner.focus({ preventScroll: true });
}

async function copy(button) {
  const code = button.previousElementSibling;
  getSelection().selectAllChildren(code);
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = 'Copied';
  } catch {
    button.textContent = 'Selected';
  }
  setTimeout(() => (button.textContent = 'Copy'), 2000);
}

document.addEventListener('click', ({ target }) => {
  if (target.matches('th button')) sortBy(target.parentElement);
  else if (target.matches('.chip')) showOwner(target.closest('[data-owner]').dataset.owner);
  else if (target.matches('.command button')) copy(target);
});
addEventListener('beforeprint', () => all('details').forEach((details) => (details.open = true)));
filters?.addEventListener('input', refresh);
filters?.removeAttribute('hidden');
document.body.classList.add('scripted');
refresh();
`;
