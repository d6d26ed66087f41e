// The controls of a standalone flame graph. The URL's fragment keeps the zoom and the search.
(() => {
  const graph = flameGraph(document, document.getElementById('details'),
    (index) => show(index, input.value));
  if (!graph.frames.length) return;

  const bar = document.createElementNS('http://www.w3.org/2000/svg', 'foreignObject');
  for (const [name, value] of Object.entries({ x: '1%', y: 47, width: '98%', height: 28 }))
    bar.setAttribute(name, value);
  document.documentElement.append(bar);
  const control = (tag, properties) => bar.appendChild(
    Object.assign(document.createElementNS('http://www.w3.org/1999/xhtml', tag), properties));
  const input = control('input', { id: 'search', placeholder: 'Search: text or /pattern/i' });
  const reset = control('button', { id: 'reset', textContent: 'Reset zoom' });
  const matched = control('output', { id: 'matched' });
  let zoomed = 0;

  function apply(index, query) {
    graph.zoom(zoomed = graph.frames[index] ? index : 0);
    // A disabled button would lose the focus.
    reset.ariaDisabled = zoomed === 0;
    matched.textContent = graph.search(input.value = query);
  }

  function show(index, query) {
    apply(index, query);
    location.replace(`#${new URLSearchParams({ zoom: zoomed, search: query })}`);
  }

  reset.addEventListener('click', () => show(0, input.value));
  input.addEventListener('input', () => show(zoomed, input.value));
  addEventListener('keydown', (event) => {
    if (event.key === 'Escape') show(0, '');
    if (event.key === 'f' && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      input.focus();
    }
  });

  const saved = new URLSearchParams(location.hash.slice(1));
  apply(Number(saved.get('zoom')), saved.get('search') ?? '');
})();
