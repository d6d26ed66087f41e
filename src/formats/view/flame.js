// The flame graph. It is painted on a canvas the size of its visible part, so the work depends on
// the number of pixels and not on the number of stacks.
import { ROOT } from './call_tree.js';

const ROW_HEIGHT = 18;
// In pixels. Neighbours that are narrower than a frame are painted as one grey strip.
const NARROWEST_FRAME = 2;
const NARROWEST_LABEL = 20;
const MATCH_COLOUR = '#d98cf0';
const STRIP_COLOUR = '#8888';
const LANGUAGE_COLOURS = { python: [95, 195, 130], java: [175, 160, 225], javascript: [215, 220, 70] };

// The colours are those of svg.c: warm for native code, blue in the kernel, and green for a group.
function functionColour({ name, kind, language }) {
  let hash = 0;
  for (let i = 0; i < name.length; i++) hash = Math.imul(hash ^ name.charCodeAt(i), 16777619) >>> 0;
  if (language in LANGUAGE_COLOURS) {
    const [red, green, blue] = LANGUAGE_COLOURS[language];
    return `rgb(${red + hash % 30} ${green + (hash >>> 6) % 25} ${blue + (hash >>> 12) % 30})`;
  }
  if (kind === 'user') return `rgb(250 ${150 + hash % 70} ${85 + (hash >>> 7) % 40})`;
  if (kind === 'kernel') return `rgb(${130 + hash % 40} ${180 + (hash >>> 6) % 35} 240)`;
  return kind === 'group' ? '#b9d9b0' : '#d9d9d9';
}

// In a profile of waits or wall time, a frame is blue for its share off the CPU and orange for the rest.
const offCpuColour = ({ kind }) => ({ state: '#6b9df5', kernel: '#b4d7fa' }[kind] ?? '#8cbaf5');
const onCpuColour = ({ kind }) => (kind === 'kernel' ? '#fad09a' : '#faaf5a');

// Red for more and blue for less, from grey for no change to full for what is new or gone.
function changeColour({ weight, base }) {
  const growth = (weight - base) / (weight + base);
  const [strong, weak] = [225 + 30 * Math.abs(growth), 225 - 130 * Math.abs(growth)];
  return growth > 0 ? `rgb(${strong} ${weak} ${weak})` : `rgb(${weak} ${(weak + 225) / 2} ${strong})`;
}

// Returns a list of boxes for each depth. A box is the frame of node, or a strip for the siblings
// from node up to stripEnd.
function layOut(tree, zoom, width) {
  const rows = tree.path(zoom).slice(0, -1).map((node) => [{ node, left: 0, width }]);
  const scale = width / tree.extent(zoom);

  function place(node, left) {
    const depth = tree.depth[node];
    let strip = null;
    (rows[depth] ??= []).push({ node, left, width: tree.extent(node) * scale });
    for (let child = node + 1; child < tree.end[node]; child = tree.end[child]) {
      const childWidth = tree.extent(child) * scale;
      if (childWidth >= NARROWEST_FRAME) {
        place(child, left);
        strip = null;
      } else {
        if (!strip) (rows[depth + 1] ??= []).push(strip = { node: child, left, width: 0 });
        strip.width += childWidth;
        strip.stripEnd = tree.end[child];
      }
      left += childWidth;
    }
  }

  if (tree.extent(zoom) > 0) place(zoom, 0);
  return rows;
}

// The box of any frame on the path to zoom or below it, even one that is too narrow to be laid out.
function boxOf(tree, zoom, width, node) {
  if (node <= zoom) return { left: 0, width };
  const scale = width / tree.extent(zoom);
  let before = 0;
  for (let step = node; step !== zoom; step = tree.parent[step])
    for (let sibling = tree.parent[step] + 1; sibling < step; sibling = tree.end[sibling])
      before += tree.extent(sibling);
  return { left: before * scale, width: tree.extent(node) * scale };
}

// The frame that a key moves to from node, or undefined if the key has no such meaning.
function frameAfterKey(tree, zoom, node, key) {
  function beside(step) {
    for (let other = node + step; other > zoom && other < tree.end[zoom]; other += step)
      if (tree.depth[other] === tree.depth[node]) return other;
    return node;
  }

  switch (key) {
    case 'ArrowLeft': return beside(-1);
    case 'ArrowRight': return beside(1);
    case 'ArrowUp': return Math.max(tree.parent[node], ROOT);
    case 'ArrowDown':
      if (node < zoom) return tree.path(zoom)[tree.depth[node] + 1];
      if (tree.end[node] === node + 1) return node;
      return tree.children(node).reduce((a, b) => (tree.extent(b) > tree.extent(a) ? b : a));
    case 'Home': return ROOT;
    default: return undefined;
  }
}

// scroller holds a spacer, which holds the canvas. Calls point(node) for the frame under the pointer
// or the keyboard's cursor, and pick(node) on a click or Enter. Returns a function that shows
// { profile, tree, zoom, marks, selected }, or nothing if it is given null.
export function flame(scroller, point, pick) {
  const canvas = scroller.querySelector('canvas');
  const context = canvas.getContext('2d');
  let shown = null;
  let rows = [];
  let cursor = ROOT;

  function hasMark({ node, stripEnd = node + 1 }) {
    for (let other = node; shown.marks && other < stripEnd; other++)
      if (shown.marks[shown.tree.functionOf[other]]) return true;
    return false;
  }

  function colourOf(box) {
    const { tree } = shown;
    if (hasMark(box)) return MATCH_COLOUR;
    if (box.stripEnd) return STRIP_COLOUR;
    if (tree.baseScale) return changeColour(tree.total(box.node));
    return tree.functionAt(box.node).colour ??= functionColour(tree.functionAt(box.node));
  }

  function hasWaitColours(box) {
    const { profile, tree } = shown;
    return profile.has_waits && !tree.baseScale && !box.stripEnd && !hasMark(box) &&
      !['root', 'group'].includes(tree.functionAt(box.node).kind);
  }

  function fillBox(box, top) {
    const width = box.width > NARROWEST_FRAME ? box.width - 1 : box.width;
    const fill = (colour, from, to) => {
      context.fillStyle = colour;
      context.fillRect(box.left + from * width, top, (to - from) * width, ROW_HEIGHT - 1);
    };
    if (!hasWaitColours(box)) {
      fill(colourOf(box), 0, 1);
      return;
    }
    const off = shown.tree.offCpuShare(box.node);
    fill(offCpuColour(shown.tree.functionAt(box.node)), 0, off);
    fill(onCpuColour(shown.tree.functionAt(box.node)), off, 1);
  }

  function paintBox(box, top) {
    const { node, left, width, stripEnd } = box;
    // The callers of the zoomed frame are faded, since they are not to scale.
    context.globalAlpha = node < shown.zoom ? 0.65 : 1;
    fillBox(box, top);
    context.globalAlpha = 1;
    if (stripEnd) return;
    context.fillStyle = '#1a1a1a';
    if (shown.tree.functionOf[node] === shown.selected) context.fillRect(left, top + ROW_HEIGHT - 3, width - 1, 2);
    if (width < NARROWEST_LABEL) return;
    context.save();
    context.beginPath();
    context.rect(left, top, width - 3, ROW_HEIGHT);
    context.clip();
    // No letter is narrower than 2 pixels.
    context.fillText(shown.tree.functionAt(node).name.slice(0, width / 2), left + 3, top + 13);
    context.restore();
  }

  function paintCursor() {
    const { left, width } = boxOf(shown.tree, shown.zoom, scroller.clientWidth, cursor);
    context.strokeStyle = getComputedStyle(scroller).color;
    context.lineWidth = 2;
    context.strokeRect(left + 1, shown.tree.depth[cursor] * ROW_HEIGHT - scroller.scrollTop + 1,
      Math.max(width - 3, 1), ROW_HEIGHT - 3);
  }

  function paint() {
    const { clientWidth: width, clientHeight: height, scrollTop } = scroller;
    const pixels = { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) };
    if (canvas.width !== pixels.width || canvas.height !== pixels.height) Object.assign(canvas, pixels);
    Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
    context.reset();
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = '12px system-ui, sans-serif';
    for (let depth = Math.floor(scrollTop / ROW_HEIGHT); depth * ROW_HEIGHT < scrollTop + height; depth++)
      for (const box of rows[depth] ?? []) paintBox(box, depth * ROW_HEIGHT - scrollTop);
    if (rows.length && scroller.matches(':focus-visible')) paintCursor();
  }

  function fitSpacer() {
    const depth = rows.length && Math.max(rows.length, shown.tree.depth[cursor] + 1);
    canvas.parentNode.style.height = `${depth * ROW_HEIGHT}px`;
  }

  function arrange() {
    rows = shown ? layOut(shown.tree, shown.zoom, scroller.clientWidth) : [];
    fitSpacer();
  }

  // If the cursor is out of sight, scrolls it to margin pixels below the top.
  function revealCursor(margin) {
    const top = shown.tree.depth[cursor] * ROW_HEIGHT;
    if (top < scroller.scrollTop || top + ROW_HEIGHT > scroller.scrollTop + scroller.clientHeight)
      scroller.scrollTop = top - margin;
  }

  function frameAt({ offsetX, offsetY }) {
    const row = rows[Math.floor((offsetY + scroller.scrollTop) / ROW_HEIGHT)];
    const box = row?.find(({ left, width }) => offsetX >= left && offsetX < left + width);
    if (!box?.stripEnd) return box?.node;
    const { tree, zoom } = shown;
    let { node } = box;
    let rest = (offsetX - box.left) * tree.extent(zoom) / scroller.clientWidth;
    while ((rest -= tree.extent(node)) > 0 && tree.end[node] < box.stripEnd) node = tree.end[node];
    return node;
  }

  canvas.addEventListener('mousemove', (event) => {
    const node = frameAt(event);
    canvas.style.cursor = node === undefined ? '' : 'pointer';
    if (shown) point(node ?? cursor);
  });
  canvas.addEventListener('mouseleave', () => shown && point(cursor));
  canvas.addEventListener('click', (event) => frameAt(event) !== undefined && pick(frameAt(event)));
  scroller.addEventListener('keydown', (event) => {
    if (!rows.length || event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === 'Enter' || event.key === ' ') {
      pick(cursor);
    } else {
      const next = frameAfterKey(shown.tree, shown.zoom, cursor, event.key);
      if (next === undefined) return;
      cursor = next;
      fitSpacer();
      revealCursor(scroller.clientHeight / 2);
      paint();
      point(cursor);
    }
    event.preventDefault();
  });
  for (const type of ['scroll', 'focus', 'blur']) scroller.addEventListener(type, paint);
  matchMedia('(prefers-color-scheme: dark)').addEventListener('change', paint);
  new ResizeObserver(() => {
    arrange();
    paint();
  }).observe(scroller);

  return (next) => {
    const hasMoved = next?.tree !== shown?.tree || next?.zoom !== shown?.zoom;
    shown = next;
    if (hasMoved) {
      cursor = shown?.zoom ?? ROOT;
      arrange();
    }
    if (hasMoved && shown) {
      revealCursor(2 * ROW_HEIGHT);
      point(cursor);
    }
    paint();
  };
}
