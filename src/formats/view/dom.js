// Building elements, and lists that work from the keyboard. Names reach the page only as text.

export const element = (id) => document.getElementById(id);

export function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

export function setText(id, text) {
  // Screen readers announce every write to a live region.
  if (element(id).textContent !== text) element(id).textContent = text;
}

// Makes the items in container one stop for Tab, with the arrow keys moving among them. An item is
// an element with data-key. Returns redraw(draw), which keeps the focus while draw() replaces them.
export function keyboardList(container) {
  const items = () => [...container.querySelectorAll('[data-key]')];

  function makeTabStop(stop) {
    for (const item of items()) item.tabIndex = item === stop ? 0 : -1;
  }

  container.addEventListener('focusin', ({ target }) => 'key' in target.dataset && makeTabStop(target));
  container.addEventListener('keydown', (event) => {
    const all = items();
    const at = all.indexOf(event.target);
    const to = { ArrowUp: at - 1, ArrowDown: at + 1, PageUp: at - 10, PageDown: at + 10, Home: 0, End: Infinity }[event.key];
    if (at < 0 || to === undefined) return;
    event.preventDefault();
    all[Math.min(Math.max(to, 0), all.length - 1)].focus();
  });
  // The container holds the focus while the list is empty.
  container.tabIndex = -1;

  return (draw) => {
    const focused = container.contains(document.activeElement) && document.activeElement;
    draw();
    const all = items();
    const stop = all.find((item) => focused && item.dataset.key === focused.dataset.key) ??
      all.find((item) => item.ariaPressed === 'true') ?? all[0];
    makeTabStop(stop);
    if (focused && !focused.isConnected) (stop ?? container).focus({ preventScroll: true });
  };
}
