'use strict';

// Zoom and search for the frames that svg.c drew in container. A click or Enter on one calls
// pick(index).
function flameGraph(container, details, pick) {
  const EPSILON = 1e-5;
  const NARROWEST_LABEL = 1.5;

  // In document order, a frame comes before its callees and before everything to its right.
  const frames = [...container.querySelectorAll('.frame')].map((element) => ({
    element,
    name: element.getAttribute('data-name'),
    left: parseFloat(element.getAttribute('x')),
    width: parseFloat(element.getAttribute('width')),
    y: Number(element.getAttribute('y')),
  }));
  frames.forEach(({ element }, index) => {
    element.addEventListener('click', () => pick(index));
    element.addEventListener('mouseenter', () => describe(element));
    element.addEventListener('focus', () => describe(element));
    element.addEventListener('keydown', (event) => onKey(event, index));
    element.tabIndex = index ? -1 : 0;
  });

  // The figures come first, so that a long name cannot push them out of the window.
  function describe(element) {
    const [, name, figures] = /^(.*): (.*)$/s.exec(element.querySelector('title').textContent);
    details.textContent = `${figures}${figures.endsWith('%') ? ' of the profile' : ''}: ${name}`;
  }

  function onKey(event, index) {
    const from = frames[index];
    const shown = (list) => list.filter(({ element }) => !element.classList.contains('hidden'));
    const [before, after] = [shown(frames.slice(0, index)), shown(frames.slice(index + 1))];
    const moves = {
      ArrowLeft: before.findLast(({ y }) => y === from.y),
      ArrowRight: after.find(({ y }) => y === from.y),
      ArrowUp: before.findLast(({ y }) => y < from.y),
      ArrowDown: after.filter((frame) => frame.y > from.y && spans(from, frame))
        .reduce((widest, frame) => (widest?.width >= frame.width ? widest : frame), undefined),
    };
    if (event.key === 'Enter') pick(index);
    if (!(event.key in moves) || event.altKey) return;
    event.preventDefault();
    moves[event.key]?.element.focus();
  }

  const spans = (outer, inner) => outer.left <= inner.left + EPSILON &&
    outer.left + outer.width >= inner.left + inner.width - EPSILON;

  function zoom(index) {
    const focus = frames[index] ?? frames[0];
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
  }

  // A query is plain text unless it is between slashes, since C++ names are full of regex syntax.
  function matcher(query) {
    const [, source, flags] = /^\/(.+)\/([gimsu]*)$/.exec(query) ?? [];
    if (!source) return (name) => name.toLowerCase().includes(query.toLowerCase());
    const pattern = new RegExp(source, flags.replace('g', ''));
    return (name) => pattern.test(name);
  }

  // Highlights the matches, and returns the text to show beside the search box.
  function search(query) {
    let matches;
    try {
      matches = matcher(query);
    } catch (error) {
      return error.message;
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
    return query ? `${share.toFixed(2)}% of the profile matches` : '';
  }

  return { frames, zoom, search };
}
