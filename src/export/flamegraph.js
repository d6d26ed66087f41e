// Zoom and search for a perfpin flame graph. Both are kept in the address, so a view can be shared.
'use strict';
(() => {
  const EPSILON = 1e-5;
  const NARROWEST_LABEL = 1.5;
  const details = document.getElementById('details');

  // In document order, a frame comes before its callees and before everything to its right.
  const frames = [...document.querySelectorAll('.frame')].map((element) => ({
    element,
    name: element.getAttribute('data-name'),
    left: parseFloat(element.getAttribute('x')),
    width: parseFloat(element.getAttribute('width')),
    y: Number(element.getAttribute('y')),
  }));
  if (!frames.length) return;

  const bar = document.createElementNS('http://www.w3.org/2000/svg', 'foreignObject');
  for (const [name, value] of Object.entries({ x: '1%', y: 47, width: '98%', height: 28 }))
    bar.setAttribute(name, value);
  document.documentElement.append(bar);
  const control = (tag, properties) => bar.appendChild(
    Object.assign(document.createElementNS('http://www.w3.org/1999/xhtml', tag), properties));
  const input = control('input', { id: 'search', placeholder: 'Search: text or /pattern/' });
  const reset = control('button', { id: 'reset', textContent: 'Reset zoom' });
  const matched = control('output', { id: 'matched' });

  const spans = (outer, inner) => outer.left <= inner.left + EPSILON &&
    outer.left + outer.width >= inner.left + inner.width - EPSILON;
  let zoomed = 0;

  function zoom(index) {
    zoomed = frames[index] ? index : 0;
    const focus = frames[zoomed];
    for (const frame of frames) {
      const ancestor = frame.y < focus.y && spans(frame, focus);
      const inside = frame.y >= focus.y && spans(focus, frame);
      frame.element.classList.toggle('ancestor', ancestor);
      frame.element.classList.toggle('hidden', !ancestor && !inside);
      if (!ancestor && !inside) continue;
      const left = ancestor ? 0 : 100 * (frame.left - focus.left) / focus.width;
      const width = ancestor ? 100 : 100 * frame.width / focus.width;
      frame.element.setAttribute('x', `${left}%`);
      frame.element.setAttribute('width', `${width}%`);
      frame.element.querySelector('text').textContent = width >= NARROWEST_LABEL ? frame.name : '';
    }
    reset.disabled = zoomed === 0;
  }

  // Plain text unless between slashes: C++ names are full of a pattern's special characters.
  function matcher(query) {
    if (!/^\/.+\/$/.test(query)) return (name) => name.toLowerCase().includes(query.toLowerCase());
    const pattern = new RegExp(query.slice(1, -1));
    return (name) => pattern.test(name);
  }

  function search(query) {
    let matches;
    try {
      matches = matcher(query);
    } catch (error) {
      matched.textContent = error.message;
      return;
    }
    let share = 0;
    let counted = 0;
    for (const frame of frames) {
      const match = query !== '' && frame !== frames[0] && matches(frame.name);
      frame.element.classList.toggle('match', match);
      // A match below another match adds no samples.
      if (match && frame.left >= counted - EPSILON) {
        share += frame.width;
        counted = frame.left + frame.width;
      }
    }
    matched.textContent = query ? `${share.toFixed(2)}% match` : '';
  }

  function show(index, query) {
    zoom(index);
    search(input.value = query);
    location.replace(`#${new URLSearchParams({ zoom: zoomed, search: query })}`);
  }

  frames.forEach(({ element }, index) => {
    element.addEventListener('click', () => show(index, input.value));
    element.addEventListener('mouseenter', () => {
      details.textContent = element.querySelector('title').textContent;
    });
  });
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
  zoom(Number(saved.get('zoom')));
  search(input.value = saved.get('search') ?? '');
})();
