// Activity over time, and the intervals that are selected in it. Times are ms since the epoch.
import { clockUnit, counted, isClock } from './figures.js';
import { milliseconds, Zone } from './zone.js';

const HEIGHT = 64;
// The room for the labels at the top.
const TOP = 16;
const LEAST_DRAG = 3;
const MARK_WIDTH = 10;
const TICK_ROOM = 110;
const TICK_SECONDS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200,
  21600, 43200, 86400, 604800];

// In the graph orange is time on a CPU and blue is time off it, so wall time has a third colour.
function kindOfTime({ is_wall: isWall, has_waits: hasWaits }) {
  if (isWall) return 'wall';
  return hasWaits ? 'waits' : 'cpu';
}

// Calls select(from, to) after a drag, and select() after a click; without select, it only shows.
// Returns a function that shows { profile, selection, base, marks }, or nothing if it is given null.
// A mark is { time, kind, title, open }, and a click on it calls open().
export function timeline(svg, select) {
  let shown = null;
  let anchor = null;
  let selection = null;

  const x = (time) => svg.clientWidth * (time - shown.from) / (shown.to - shown.from);
  const pointer = (event) =>
    Math.min(Math.max(event.clientX - svg.getBoundingClientRect().left, 0), svg.clientWidth);
  const timeAt = (left) => shown.from + (shown.to - shown.from) * left / svg.clientWidth;

  function addShape(tag, attributes, text = '') {
    const element = document.createElementNS(svg.namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.textContent = text;
    return svg.appendChild(element);
  }

  // The mean rate in each column, so that fine steps and whole windows look alike.
  function rates(count) {
    const columns = new Array(count).fill(0);
    const width = (shown.to - shown.from) / count;
    for (const point of shown.points) {
      const from = Math.max(point.from, shown.from) - shown.from;
      const to = Math.min(point.to, shown.to) - shown.from;
      for (let i = Math.floor(from / width); i < count && i * width < to && from < to; i++) {
        const overlap = Math.min(to, (i + 1) * width) - Math.max(from, i * width);
        columns[i] += point.weight * overlap / (to - from) / width * 1000;
      }
    }
    return columns;
  }

  function drawTicks() {
    const least = (shown.to - shown.from) * TICK_ROOM / svg.clientWidth;
    const step = 1000 * (TICK_SECONDS.find((seconds) => seconds * 1000 >= least) ?? least / 1000);
    // The part of 2026-01-31T14:05:30.000 that tells one tick from the next.
    const part = step >= 3600e3 ? [5, 16] : [11, step < 1000 ? 21 : 19];
    // Ticks fall on round times of the zone's clock.
    const offset = shown.zone.offsetAt(shown.to);
    for (let time = Math.ceil((shown.from + offset) / step) * step - offset; time < shown.to; time += step) {
      addShape('line', { x1: x(time), x2: x(time), y1: TOP, y2: HEIGHT + 16 });
      if (x(time) + TICK_ROOM / 2 < svg.clientWidth)
        addShape('text', { class: 'tick', x: x(time) + 3, y: HEIGHT + 14 }, shown.zone.format(time).slice(...part).replace('T', ' '));
    }
  }

  function place(element, left, right) {
    element.setAttribute('x', Math.min(left, right));
    element.setAttribute('width', Math.abs(right - left));
  }

  function drawInterval(name, interval) {
    const element = addShape('rect', { class: name, y: TOP - 1.5, height: HEIGHT - TOP + 1 });
    if (interval) place(element, x(interval.from), x(interval.to));
    return element;
  }

  // Of marks that would cover each other, the earlier in the list is on top.
  function drawMarks() {
    const taken = new Set();
    let previous = null;
    for (const { time, kind, title, open } of shown.marks ?? []) {
      const column = Math.round(x(time) / (MARK_WIDTH / 2));
      if (time < shown.from || time > shown.to || taken.has(column)) continue;
      taken.add(column);
      const mark = addShape('path', { class: `mark ${kind}`, d: `M${x(time)} ${HEIGHT - 12}l${MARK_WIDTH / 2} 12h${-MARK_WIDTH}Z` });
      previous = svg.insertBefore(mark, previous);
      mark.appendChild(addShape('title', {}, title));
      mark.addEventListener('pointerdown', (event) => event.stopPropagation());
      mark.addEventListener('click', open);
    }
  }

  function draw() {
    svg.replaceChildren();
    if (!shown || !(shown.to > shown.from) || !svg.clientWidth) return;
    const columns = rates(Math.ceil(svg.clientWidth / 3));
    const peak = Math.max(...columns);
    const step = svg.clientWidth / columns.length;
    const steps = columns.map((rate, i) =>
      `V${HEIGHT - (HEIGHT - TOP) * rate / (peak || 1)}H${(i + 1) * step}`);
    drawTicks();
    addShape('path', { class: `activity ${kindOfTime(shown.profile)}`, d: `M0 ${HEIGHT}${steps.join('')}V${HEIGHT}Z` });
    addShape('text', { x: 3, y: 11 }, `peak ${shown.isClock ? `${(peak / 1e9).toFixed(2)} ${clockUnit(shown.profile)}s`
      : `${counted(Math.round(peak), shown.profile.weight_unit === 'bytes' ? 'byte' : 'event')} a second`}`);
    addShape('text', { id: 'zone', x: '100%', y: 11, 'text-anchor': 'end' }, `Times are in ${shown.zone}`);
    drawInterval('base', shown.base);
    selection = drawInterval('selection', shown.selection);
    drawMarks();
  }

  svg.addEventListener('pointerdown', (event) => {
    if (!select || !svg.firstChild || event.button) return;
    anchor = pointer(event);
    svg.setPointerCapture(event.pointerId);
  });
  svg.addEventListener('pointermove', (event) => {
    if (anchor !== null) place(selection, anchor, pointer(event));
  });
  svg.addEventListener('pointerup', (event) => {
    if (anchor === null) return;
    const ends = [anchor, pointer(event)].sort((a, b) => a - b);
    anchor = null;
    if (shown) select(...(ends[1] - ends[0] < LEAST_DRAG ? [] : ends.map(timeAt)));
  });
  svg.addEventListener('pointercancel', () => {
    anchor = null;
    draw();
  });
  new ResizeObserver(draw).observe(svg);

  return (data) => {
    const span = ({ from_ns: from, to_ns: to }) => ({ from: milliseconds(from), to: milliseconds(to) });
    shown = data && {
      ...data,
      ...span(data.profile),
      points: data.profile.timeline.map((point) => ({ ...span(point), weight: point.weight })),
      zone: new Zone(data.profile.zone),
      isClock: isClock(data.profile),
    };
    draw();
  };
}
