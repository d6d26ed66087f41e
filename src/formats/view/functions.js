// The table of functions, and the callers and callees of the selected one.
import { add, element, keyboardList, setText } from './dom.js';
import { amount, change, counted, describeChange, percent, rateUnit } from './figures.js';

// A table starts with this many rows, so that a redraw takes no longer for a large profile.
const FIRST_ROWS = 50;
const COLUMNS = ['self', 'total', 'name'];

// The state's "sort" is a column, with "-" before it for the reverse of that column's usual order.
function parseSort(sort = '') {
  const column = sort.replace(/^-/, '');
  return COLUMNS.includes(column) ? { column, reversed: column !== sort } : { column: 'self', reversed: false };
}

// Costs go from the largest, or with a base from the one that has grown most. Names go from A to Z.
function sortRows(tree, rows, { column, reversed }) {
  const size = ({ weight, base }) => weight - base;
  const byName = (a, b) => {
    const [left, right] = [tree.functions[a.key].name, tree.functions[b.key].name];
    return left < right ? -1 : Number(left > right);
  };
  const byCost = (a, b) => size(b[column]) - size(a[column]) || size(b.total) - size(a.total);
  rows.sort(column === 'name' ? byName : byCost);
  return reversed ? rows.reverse() : rows;
}

// As in gzip+0x4290 and fill (textwrap.py).
const namesFile = (name, file) => name.startsWith(`${file}+0x`) || name.endsWith(`(${file})`);

// Returns a function that fills the body of a table with rows, with a cell for each of costs.
function rowList(body, costs, select) {
  const redraw = keyboardList(body);
  let limit = FIRST_ROWS;
  let shownRows = null;

  function addRow({ profile, tree, zoom, selected }, row) {
    const { name, file } = tree.functions[row.key];
    const line = add(body, 'tr', { onclick: () => select(row.key) });
    for (const cost of costs.map((which) => row[which])) {
      add(line, 'td', tree.baseScale
        ? { textContent: change(profile, cost), title: describeChange(profile, cost) }
        : { textContent: percent(cost.weight, tree.total(zoom).weight), title: amount(profile, cost) });
    }
    const button = add(add(line, 'td'), 'button', {
      title: file ? `${name} in ${file}` : name, ariaPressed: row.key === selected,
    });
    button.dataset.key = row.key;
    add(button, 'span', { className: 'name', textContent: name });
    add(button, 'span', { className: 'file', textContent: namesFile(name, file) ? '' : file });
  }

  function addLastLine(tag, properties) {
    return add(add(add(body, 'tr'), 'td', { colSpan: costs.length + 1, className: 'note' }), tag, properties);
  }

  return function show(view, rows) {
    if (rows !== shownRows) {
      limit = FIRST_ROWS;
      body.closest('.rows').scrollTop = 0;
    }
    shownRows = rows;
    redraw(() => {
      body.replaceChildren();
      for (const row of rows.slice(0, limit)) addRow(view, row);
      if (!rows.length && view) addLastLine('span', { textContent: 'None' });
      if (rows.length <= limit) return;
      // It has the key of the first hidden row, which therefore takes over the focus.
      addLastLine('button', {
        textContent: `Show more of the other ${counted(rows.length - limit, 'function')}`,
        onclick() {
          limit *= 4;
          show(view, rows);
        },
      }).dataset.key = rows[limit].key;
    });
  };
}

// Returns a function that calls compute() only when an argument differs from last time.
export function remembered(compute) {
  let last = null;
  return (...inputs) => {
    if (!last?.inputs.every((input, i) => input === inputs[i])) last = { inputs, result: compute(...inputs) };
    return last.result;
  };
}

// Calls select(function) and sortBy(sort). Returns a function that shows
// { profile, tree, zoom, marks, selected, sort }, or nothing if it is given null.
export function functionTables(select, sortBy) {
  const showFunctions = rowList(element('functions'), ['self', 'total'], select);
  const showCallers = rowList(element('callers'), ['total'], select);
  const showCallees = rowList(element('callees'), ['total'], select);
  const tallied = remembered((tree, zoom) => tree.byFunction(zoom));
  const sorted = remembered((tree, rows, sort) => sortRows(tree,
    rows.filter(({ key }) => !['root', 'group'].includes(tree.functions[key].kind)), parseSort(sort)));
  const filtered = remembered((rows, marks) => (marks ? rows.filter(({ key }) => marks[key]) : rows));
  const neighbours = remembered((tree, zoom, selected) =>
    [tree.callers(zoom, selected), tree.callees(zoom, selected)].map((rows) => sortRows(tree, rows, parseSort('total'))));

  function showHeadings(sort) {
    const { column: current, reversed } = parseSort(sort);
    for (const column of COLUMNS) {
      const button = element(`sort-${column}`);
      const direction = (column === 'name') === reversed ? 'descending' : 'ascending';
      button.parentNode.ariaSort = column === current ? direction : 'none';
      button.onclick = () => sortBy(column === current && !reversed ? `-${column}` : column);
    }
  }

  function showSelected(view) {
    const isSelected = view?.selected >= 0;
    const [callers, callees] = isSelected ? neighbours(view.tree, view.zoom, view.selected) : [[], []];
    showCallers(isSelected ? view : null, callers);
    showCallees(isSelected ? view : null, callees);
    setText('selected', isSelected ? view.tree.functions[view.selected].name : 'Select a function or a frame');
    element('selected').title = element('selected').textContent;
  }

  function describeUnit({ profile, tree, zoom }) {
    const scope = zoom ? 'the zoomed frame' : 'the profile';
    return tree.baseScale ? `Changes in ${scope} since the base, in ${rateUnit(profile)}`
      : `Shares of ${scope} (${amount(profile, tree.total(zoom))})`;
  }

  return (view) => {
    setText('unit', view ? describeUnit(view) : '');
    showHeadings(view?.sort);
    showFunctions(view, view ? filtered(sorted(view.tree, tallied(view.tree, view.zoom), view.sort), view.marks) : []);
    showSelected(view);
  };
}
