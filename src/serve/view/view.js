// The web view. Its state is in the URL's fragment. Names are inserted as text, never as markup.
import { timeline } from './timeline.js';
import { tree } from './tree.js';

const TIMELINE_STEPS = 300;
// A step of the timeline spans at least this many periods, so that it has several samples.
const LEAST_STEP_PERIODS = 10;

const element = (id) => document.getElementById(id);
const milliseconds = (ns) => ns / 1e6;
const stamp = (time) => (time === undefined ? '' : new Date(time).toISOString());

let state = {};
let graph = null;
let covered = {};
// The end of the timeline. It is fixed until a refresh, so that nothing moves under the pointer.
let end = '';
let loading = null;

// ---- requests ----

// Undoes the \xNN that stands for a byte which is not text.
function encode(text) {
  return encodeURIComponent(text).replace(/%5Cx([0-9a-f]{2})/g, (whole, hex) => {
    const byte = parseInt(hex, 16);
    return byte <= 0x20 || byte >= 0x7f || [0x3b, 0x5b, 0x5c].includes(byte) ? `%${hex}` : whole;
  });
}

function profileUrl(parameters) {
  return `profile?${Object.entries({ monitor: state.monitor, event: state.event, ...parameters })
    .filter(([, value]) => value).map(([key, value]) => `${key}=${encode(value)}`).join('&')}`;
}

async function ask(url, signal) {
  const response = await fetch(new URL(url, location.origin + location.pathname), { signal });
  if (!response.ok) throw new Error((await response.text()).trim().replaceAll('perfpin: ', ''));
  return response;
}

const span = () => (state.span === 'all' ? '' : state.span);
const spanMilliseconds = () => 1000 * (parseInt(state.span, 10) || Infinity);
const interval = () => ({ from: state.from, to: state.to || end, last: state.from ? '' : span() });
const base = () => ({ 'base-from': state['base-from'], 'base-to': state['base-to'] });

// ---- the URL ----

const fragment = (values) => `#${new URLSearchParams(Object.entries(values).filter(([, value]) => value))}`;

// A new selection is a step in the browser's history; zoom and search are not.
function select(changes) {
  history.pushState(null, '', fragment(Object.assign(state, changes)));
  load();
}

function look(changes) {
  history.replaceState(null, '', fragment(Object.assign(state, changes)));
  showView();
}

// ---- rendering ----

// A frame's id is a hash of its callers' names, so that a zoom survives a new selection.
function nameFrames(frames) {
  const callers = [];
  for (const frame of frames) {
    while (callers.length && callers.at(-1).y >= frame.y) callers.pop();
    let hash = callers.at(-1)?.hash ?? 1;
    for (const letter of `${frame.name};`) hash = Math.imul(hash ^ letter.codePointAt(0), 16777619) >>> 0;
    callers.push(Object.assign(frame, { hash, id: callers.length ? hash.toString(36) : '' }));
  }
}

function showView() {
  const zoomed = graph?.frames.findIndex(({ id }) => id === state.zoom) ?? 0;
  graph?.zoom(zoomed);
  element('reset').disabled = zoomed <= 0;
  element('search').value = state.search ?? '';
  element('matched').textContent = graph?.search(state.search ?? '') ?? '';
  element('link').href = fragment({ ...state, ...covered });
}

function showGraph(text) {
  // The page has the style already, and its Content-Security-Policy forbids the SVG's own.
  const file = new DOMParser().parseFromString(text.replace(/<style>[^<]*<\/style>/, ''), 'image/svg+xml');
  const frames = file.getElementById('frames');
  const top = Number(frames.firstElementChild?.getAttribute('y') ?? 0);
  for (const [name, value] of Object.entries({ x: 0, y: -top, width: '100%', overflow: 'visible' }))
    frames.setAttribute(name, value);
  element('summary').textContent =
    `${file.getElementById('title').textContent}\n${file.querySelector('.note').textContent}`;
  element('details').textContent = '';
  element('graph').setAttribute('height', file.documentElement.getAttribute('height') - top);
  element('graph').replaceChildren(frames);
  graph = flameGraph(frames, element('details'), (index) => look({ zoom: graph.frames[index].id }));
  nameFrames(graph.frames);
}

function showChoices(id, names) {
  element(id).replaceChildren(...names.map((name) => new Option(name)));
  element(id).value = state[id] || names[0];
}

function showControls() {
  for (const id of ['from', 'to']) element(id).value = state[id] ?? '';
  element('clear-time').disabled = !state.from && !state.to;
  element('compare').textContent = state['base-from'] ? 'End comparison' : 'Use as base';
  element('compare').disabled = !state['base-from'] && !state.from;
}

function showDownloads() {
  for (const link of document.querySelectorAll('[data-format]')) {
    const { format } = link.dataset;
    const compares = format === 'svg' || format === 'folded';
    link.href = profileUrl({ format, cgroup: state.cgroup, ...covered, ...(compares && base()) });
  }
}

function showNotice(lines) {
  element('notice').textContent = [...new Set(lines.filter(Boolean))].join('\n');
  element('notice').hidden = !element('notice').textContent;
}

const showTree = tree(element('tree'), (cgroup) => select({ cgroup }));
const drawTimeline = timeline(element('timeline'), (from, to) => select({ from: stamp(from), to: stamp(to) }));

function showTimeline(profile) {
  const times = (from, to) => from && { from: Date.parse(from), to: Date.parse(to) };
  const baseTimes = times(state['base-from'], state['base-to']);
  drawTimeline({
    from: milliseconds(profile.from_ns),
    to: milliseconds(profile.to_ns),
    points: profile.timeline.map(({ from_ns, to_ns, weight }) =>
      ({ from: milliseconds(from_ns), to: milliseconds(to_ns), weight })),
    describe: (rate) => (profile.weight_unit === 'nanoseconds' ? `${(rate / 1e9).toFixed(2)} CPUs`
      : `${Math.round(rate).toLocaleString()} a second`),
    selection: (state.from || state.to) && times(covered.from, covered.to),
    base: baseTimes?.to > baseTimes?.from && baseTimes,
  });
}

// ---- loading ----

// An archive can hold a week, which would take minutes to read. Its status is its latest file's.
const isArchive = (monitor) => monitor.snapshot?.reason === 'archive';

function placeTimeline(monitor) {
  state.span ||= isArchive(monitor) ? '3600s' : 'all';
  element('span').value = state.span;
  if (isArchive(monitor) && Date.parse(state.to) < milliseconds(monitor.snapshot.to_ns) - spanMilliseconds())
    end ||= state.to;
}

function timelineStep(monitor) {
  const latest = Date.parse(end) || milliseconds(Math.max(...monitor.cpus.map((cpu) => cpu.heartbeat_ns)));
  const kept = latest - milliseconds(isArchive(monitor) ? monitor.started_ns : monitor.profile_since_ns);
  const shown = Math.min(kept, spanMilliseconds());
  return `${Math.ceil(Math.max(shown / TIMELINE_STEPS, 1000 * LEAST_STEP_PERIODS / (monitor.frequency ?? 1000), 10))}ms`;
}

async function loadSelection(signal) {
  const { monitors } = await (await ask('api/monitors', signal)).json();
  const monitor = monitors.find(({ name }) => name === (state.monitor || 'default')) ?? monitors[0];
  state.monitor ||= monitor.name;
  showChoices('monitor', monitors.map(({ name }) => name));
  showChoices('event', monitor.events);
  state.event ||= monitor.events[0];
  placeTimeline(monitor);

  const totals = (parameters) =>
    ask(profileUrl({ format: 'json', stacks: 'no', 'group-by': 'cgroup', ...parameters }), signal);
  const answers = await Promise.all([
    ask(profileUrl({ format: 'svg', cgroup: state.cgroup, ...interval(), ...base() }), signal),
    totals(interval()),
    totals({ cgroup: state.cgroup, to: end, last: span(), step: timelineStep(monitor) }),
  ]);
  const [text, cgroups, activity] = await Promise.all([answers[0].text(), answers[1].json(), answers[2].json()]);
  const { headers } = answers[0];
  covered = { from: headers.get('Perfpin-From'), to: headers.get('Perfpin-To') };
  end ||= answers[2].headers.get('Perfpin-To');
  showNotice([...monitor.problems, headers.get('Perfpin-Warning')]);
  showTimeline(activity);
  showTree(cgroups.stacks, state.cgroup ?? '');
  showGraph(text);
  showDownloads();
}

async function load() {
  loading?.abort();
  const { signal } = loading = new AbortController();
  state = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  showControls();
  document.querySelector('main').ariaBusy = true;
  try {
    await loadSelection(signal);
  } catch (error) {
    if (signal.aborted) return;
    // Clear the previous result, which could be mistaken for this one.
    graph = null;
    for (const id of ['graph', 'summary', 'details', 'tree']) element(id).replaceChildren();
    showNotice([error instanceof TypeError ? `Cannot reach the server: ${error.message}` : error.message]);
  }
  showView();
  document.querySelector('main').ariaBusy = false;
}

function refresh(changes) {
  end = '';
  if (changes) select(changes);
  else load();
}

for (const id of ['event', 'span', 'from', 'to'])
  element(id).addEventListener('change', () => refresh({ [id]: element(id).value.trim() }));
element('monitor').addEventListener('change', () =>
  refresh({ monitor: element('monitor').value, event: '', cgroup: '' }));
element('refresh').addEventListener('click', () => refresh());
element('clear-time').addEventListener('click', () => select({ from: '', to: '' }));
element('compare').addEventListener('click', () => select(state['base-from']
  ? { 'base-from': '', 'base-to': '' } : { 'base-from': covered.from, 'base-to': covered.to }));
element('reset').addEventListener('click', () => look({ zoom: '' }));
element('search').addEventListener('input', () => look({ search: element('search').value }));
addEventListener('keydown', (event) => event.key === 'Escape' && look({ zoom: '', search: '' }));
addEventListener('popstate', () => refresh());
load();
