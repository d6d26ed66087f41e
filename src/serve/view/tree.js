// The cgroups that have samples, each with its share, descendants included.
import { add, keyboardList } from './dom.js';

// Branches with less of the whole than this start folded.
const OPEN_SHARE = 0.05;

function build(rows) {
  const root = { path: '', name: 'all', weight: 0, children: new Map() };
  for (const { cgroup, weight } of rows) {
    let node = root;
    root.weight += weight;
    for (const name of cgroup.split('/').filter(Boolean)) {
      if (!node.children.has(name))
        node.children.set(name, { path: `${node.path}/${name}`, name, weight: 0, children: new Map() });
      node = node.children.get(name);
      node.weight += weight;
    }
  }
  return root;
}

// Calls pick(path) on a click; the path of everything is ''. Returns a function that shows rows of
// { cgroup, weight }, or nothing if it is given null.
export function tree(list, pick) {
  const redraw = keyboardList(list);
  const opened = new Map();
  let root = null;
  let picked = '';

  function addNode(parent, node) {
    const isOpen = opened.get(node.path) ??
      (node.weight >= OPEN_SHARE * root.weight || picked.startsWith(`${node.path}/`));
    const setOpen = (open) => {
      opened.set(node.path, open);
      draw();
    };
    const item = add(parent, 'li');
    const row = add(item, 'div');
    add(row, 'button', {
      className: 'fold', textContent: isOpen ? '▾' : '▸', ariaLabel: isOpen ? 'Fold' : 'Unfold', tabIndex: -1,
      disabled: !node.children.size, onclick: () => setOpen(!isOpen),
    });
    const button = add(row, 'button', {
      className: 'pick', title: node.path, ariaPressed: node.path === picked,
      ariaExpanded: node.children.size ? isOpen : null,
      onclick: () => pick(node.path),
      onkeydown: ({ key }) => {
        if (key === 'ArrowLeft' || key === 'ArrowRight') setOpen(key === 'ArrowRight');
      },
    });
    button.dataset.key = node.path;
    add(button, 'span', { className: 'name', textContent: node.name });
    add(button, 'span', { className: 'share', textContent: `${(100 * node.weight / (root.weight || 1)).toFixed(1)}%` });
    const branch = add(item, 'ul');
    for (const child of isOpen ? [...node.children.values()].sort((a, b) => b.weight - a.weight) : [])
      addNode(branch, child);
  }

  function draw() {
    redraw(() => {
      list.replaceChildren();
      if (root) addNode(list, root);
    });
  }

  return (rows, path = '') => {
    picked = path;
    // The picked cgroup stays in sight through a time in which it did nothing.
    root = rows && build([...rows, { cgroup: picked, weight: 0 }]);
    draw();
  };
}
