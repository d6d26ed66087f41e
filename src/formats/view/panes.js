// The flame graph and the tables of one profile, with the zoom, search and selection that they share.
import { CallTree, ROOT } from './call_tree.js';
import { element, setText } from './dom.js';
import { amount, describeChange, percent } from './figures.js';
import { flame } from './flame.js';
import { functionTables, remembered } from './functions.js';

const MARKUP = `
<section id="graph-pane" aria-label="Flame graph">
  <div class="bar">
    <input id="search" type="search" aria-label="Search" aria-keyshortcuts="/" placeholder="Search: text or /pattern/i">
    <button id="reset">Reset zoom</button>
    <output id="matched"></output>
  </div>
  <p id="summary" class="note"></p>
  <div id="graph" tabindex="0" role="application" aria-label="Flame graph" aria-describedby="keys">
    <div><canvas></canvas></div>
  </div>
  <p id="details" aria-live="polite"><span id="frame-name"></span><span id="frame-figures"></span></p>
  <p id="keys" class="note">Arrow keys move, Enter zooms, / searches, Escape resets.</p>
</section>
<section id="function-pane" aria-label="Functions">
  <p id="unit" class="note"></p>
  <div class="rows"><table aria-describedby="unit">
    <thead><tr>
      <th><button id="sort-self" title="In the function itself">Self</button></th>
      <th><button id="sort-total" title="In the function and all that it calls">Total</button></th>
      <th><button id="sort-name">Function</button></th>
    </tr></thead>
    <tbody id="functions"></tbody>
  </table></div>
  <h2 id="selected"></h2>
  <div id="neighbours">
    <div class="rows"><table aria-describedby="selected unit">
      <thead><tr><th>Total</th><th>Callers</th></tr></thead><tbody id="callers"></tbody>
    </table></div>
    <div class="rows"><table aria-describedby="selected unit">
      <thead><tr><th>Total</th><th>Callees</th></tr></thead><tbody id="callees"></tbody>
    </table></div>
  </div>
</section>`;

const NO_FUNCTION = { function: '', file: '' };

function legendOf({ base_ns: hasBase, is_wall: isWall }) {
  if (hasBase) return '. Red has grown and blue has shrunk; widths are of both together';
  return isWall ? '. Orange is time on a CPU, and blue is time off it' : '';
}

// Marks the functions that match. A query is plain text unless it is between slashes, because C++
// names are full of a pattern's special characters.
function search(tree, query) {
  if (!query) return {};
  const [, source, flags] = /^\/(.+)\/([gimsu]*)$/.exec(query) ?? [];
  try {
    const pattern = source ? new RegExp(source, flags.replace('g', ''))
      : new RegExp(query.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), 'i');
    return { marks: new Uint8Array(tree.functions.map(({ name, kind }) => kind !== 'root' && pattern.test(name))) };
  } catch (error) {
    return { error: error.message };
  }
}

// The file only tells namesakes apart, because a comparison merges them. Returns -1 if there is none.
function findFunction(tree, name, file = '') {
  const exact = tree.functions.findIndex((other) => other.kind !== 'root' && other.name === name && other.file === file);
  return exact >= 0 ? exact : tree.functions.findIndex((other) => other.kind !== 'root' && other.name === name);
}

// Adds the panes to container. They keep no state of their own: they call look(changes) with new
// values for zoom, search, function, file and sort, and the caller passes its state to show().
export function panes(container, look) {
  container.insertAdjacentHTML('beforeend', MARKUP);
  let profile = null;
  let tree = null;
  // Finding a frame by its id takes a pass over all names, so the last one is kept.
  let zoomed = { id: '', node: ROOT };
  const searched = remembered(search);
  const selectedIn = remembered(findFunction);

  function zoomOf({ zoom: id = '' }) {
    if (id !== zoomed.id) zoomed = { id, node: tree.find(id) };
    return zoomed.node;
  }

  function describe(cost) {
    if (tree.baseScale) return describeChange(profile, cost);
    const ofZoom = zoomed.node !== ROOT && cost.weight <= tree.total(zoomed.node).weight;
    return [`${percent(cost.weight, tree.total(ROOT).weight)} of the profile`,
      ...(ofZoom ? [`${percent(cost.weight, tree.total(zoomed.node).weight)} of the zoomed frame`] : []),
      amount(profile, cost)].join(', ');
  }

  function point(node) {
    const { name, file } = tree.functionAt(node);
    setText('frame-name', file ? `${name} in ${file}` : name);
    const off = profile.is_wall && !tree.baseScale ? `; ${(100 * tree.offCpuShare(node)).toFixed(0)}% of it off the CPU` : '';
    setText('frame-figures', describe(tree.total(node)) + off);
  }

  const selecting = ({ name, file }) => ({ function: name, file });

  function pick(node) {
    const picked = tree.functionAt(node);
    zoomed = { id: tree.idOf(node), node };
    look({ zoom: zoomed.id, ...(['root', 'group'].includes(picked.kind) ? NO_FUNCTION : selecting(picked)) });
  }

  const showGraph = flame(element('graph'), point, pick);
  const showTables = functionTables((index) => look(selecting(tree.functions[index])), (sort) => look({ sort }));

  element('reset').addEventListener('click', () => look({ zoom: '' }));
  element('search').addEventListener('input', () => look({ search: element('search').value }));
  addEventListener('keydown', (event) => {
    const inField = event.target.matches?.('input, select');
    if (event.key === 'Escape' && (!inField || event.target.id === 'search'))
      look({ zoom: '', search: '', ...NO_FUNCTION });
    if (event.key === '/' && !inField && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      element('search').focus();
    }
  });

  return {
    // Takes what call_tree.c wrote, or null to show nothing. Call show() next.
    load(data) {
      profile = data;
      tree = data && new CallTree(data);
      zoomed = { id: '', node: ROOT };
      setText('summary', data ? `${data.title}\n${data.summary}${legendOf(data)}` : '');
      for (const id of ['frame-name', 'frame-figures', 'matched']) setText(id, '');
    },

    // The changes that drop a zoom or a function that this profile lacks. Left in the state, they
    // would be invisible now and come back with a later profile.
    corrections: (state) => ({
      ...(state.zoom && zoomOf(state) === ROOT && { zoom: '' }),
      ...(state.function && selectedIn(tree, state.function, state.file) < 0 && NO_FUNCTION),
    }),

    show(state) {
      // A disabled button would lose the focus.
      element('reset').ariaDisabled = !state.zoom;
      if (element('search').value !== (state.search ?? '')) element('search').value = state.search ?? '';
      const { marks, error } = tree ? searched(tree, state.search) : {};
      const view = tree && {
        profile, tree, marks, zoom: zoomOf(state),
        // Of waits, only the four states have a cost of their own.
        sort: state.sort || (profile.has_waits ? 'total' : 'self'),
        selected: state.function ? selectedIn(tree, state.function, state.file) : -1,
      };
      setText('matched', error ?? (marks ? `Matches: ${describe(tree.marked(view.zoom, marks))}` : ''));
      showTables(view);
      showGraph(view);
    },
  };
}
