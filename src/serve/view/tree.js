// The cgroups that have samples, each with its share, descendants included.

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

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

// Calls pick(path) on a click; the path of everything is ''.
export function tree(list, pick) {
  const opened = new Map();

  function addNode(parent, node, whole, picked) {
    const item = add(parent, 'li');
    const row = add(item, 'div');
    const fold = add(row, 'button', { className: 'fold', ariaLabel: 'Fold', disabled: !node.children.size });
    const button = add(row, 'button', { className: 'pick', title: node.path, onclick: () => pick(node.path) });
    const branch = add(item, 'ul');
    button.setAttribute('aria-pressed', node.path === picked);
    add(button, 'span', { className: 'name', textContent: node.name });
    add(button, 'span', { className: 'share', textContent: `${(100 * node.weight / (whole || 1)).toFixed(1)}%` });

    function show(open) {
      fold.textContent = open ? '▾' : '▸';
      fold.setAttribute('aria-expanded', open);
      fold.onclick = () => show(opened.set(node.path, !open).get(node.path));
      branch.replaceChildren();
      for (const child of open ? [...node.children.values()].sort((a, b) => b.weight - a.weight) : [])
        addNode(branch, child, whole, picked);
    }
    show(opened.get(node.path) ?? (node.weight >= OPEN_SHARE * whole || picked.startsWith(`${node.path}/`)));
  }

  return (rows, picked) => {
    // The selected cgroup stays listed even if it has no samples in this interval.
    const root = build([...rows, { cgroup: picked, weight: 0 }]);
    list.replaceChildren();
    addNode(list, root, root.weight, picked);
  };
}
