// The served page. One state drives the controls, the panes, the address, the link and the downloads.
import { fragment, readAddress } from './address.js';
import { element, setText } from './dom.js';
import { exitKey, lists } from './lists.js';
import { panes } from './panes.js';
import { fetchSelection, hasWaits, newMoment, stamp } from './selection.js';
import { showLinks } from './share.js';
import { timeline } from './timeline.js';
import { tree } from './tree.js';
import { milliseconds } from './zone.js';

const LISTS = ['threads', 'exits'];
const EXACT_TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z$/;

let state = readAddress();
let moment = newMoment();
// The result of fetchSelection() for the state, or null while it is being fetched.
let loaded = null;
let loading = { controller: null, done: null };
let zone = null;

const main = document.querySelector('main');
const view = panes(main, look);
const showTree = tree(element('tree'), (cgroup) => select({ cgroup }));
const showTimeline = timeline(element('timeline'), (...ends) => {
  const [from, to] = ends.map(stamp);
  select({ from, to });
});
const showList = lists((from, to, cgroup) => select({ from: stamp(from), to: stamp(to), cgroup, list: '', item: '' }));

const isComparing = () => Boolean(state['base-from'] || state['base-to']);

// ---- showing ----

function showChoices(id, names = []) {
  const options = [...element(id).options].map(({ value }) => value);
  if (names.join('\n') !== options.join('\n'))
    element(id).replaceChildren(...names.map((name) => new Option(name, name)));
}

function showControls() {
  for (const id of ['monitor', 'event', 'span']) element(id).value = state[id] ?? '';
  for (const field of [element('from'), element('to')]) {
    const text = state[field.id] ?? '';
    const time = EXACT_TIME.test(text) ? Date.parse(text) : NaN;
    // A response must not overwrite what is being typed.
    if (loaded && field === document.activeElement && field.value !== field.defaultValue) continue;
    field.value = field.defaultValue = zone && time ? zone.format(time) : text;
  }
  element('idle-label').hidden = !hasWaits(state.event);
  element('idle').checked = state.idle === 'no';
  if (LISTS.includes(state.list)) main.dataset.list = state.list;
  else delete main.dataset.list;
  for (const button of element('views').children) button.ariaPressed = button.dataset.list === (main.dataset.list ?? '');
  element('clear-time').ariaDisabled = !state.from && !state.to;
  setText('compare', isComparing() ? 'End comparison' : 'Use as base');
}

function describeComparison({ profile, times, base }) {
  if (!profile?.base_ns) return '';
  if (base['base-from'] === times.from && base['base-to'] === times.to)
    return 'This interval is now the base. Drag over another, or type its times, to see what has changed.';
  const [from, to] = Object.values(base).map((time) => time && (zone?.format(Date.parse(time)) ?? time));
  return `The base is from ${from ?? 'the start'} to ${to ?? 'now'}. The pprof and speedscope downloads leave it out.`;
}

// A crash is never hidden under the mark of an ordinary failure.
function marksOf(exits = []) {
  const isGrave = ({ kind }) => kind === 'crash' || kind === 'oom';
  return exits.toSorted((a, b) => isGrave(b) - isGrave(a)).flatMap((exit) => exit.times_ns.map((time) => ({
    time: milliseconds(time),
    kind: exit.kind,
    title: `${exit.comm}: ${exit.cause}, at ${zone.format(milliseconds(time))}`,
    open: () => select({ list: 'exits', item: exitKey(exit), from: '', to: '' }),
  })));
}

function showLoaded() {
  const { monitors, events, activity, profile, covered, base, cgroups, notices } = loaded;
  const interval = (from, to) => from && to && { from: Date.parse(from), to: Date.parse(to) };
  zone = loaded.zone ?? zone;
  if (monitors) showChoices('monitor', monitors);
  if (events) showChoices('event', events);
  for (const [key, value] of Object.entries(loaded.defaults ?? {})) state[key] ||= value;
  showControls();

  view.load(profile ?? null);
  const corrections = profile ? view.corrections(state) : {};
  if ('zoom' in corrections) notices.push('The zoomed frame has no samples in this selection, so the zoom is reset.');
  setText('notice', [...new Set(notices.filter(Boolean))].join('\n'));
  setText('comparison', describeComparison(loaded));
  showTree(cgroups ?? (state.cgroup ? [] : null), state.cgroup);
  showTimeline(activity && {
    profile: activity,
    selection: (state.from || state.to) && interval(covered?.from, covered?.to),
    base: interval(base?.['base-from'], base?.['base-to']),
    marks: marksOf(loaded.marks),
  });
  showList(state.list, loaded.list, zone, state.item);
  look(corrections);
}

// ---- changing the state ----

// For zoom, search and the like, which need nothing from the server and are no step in the history.
function look(changes) {
  history.replaceState(null, '', fragment(Object.assign(state, changes)));
  view.show(state);
  showLinks(state, loaded, moment);
}

function load() {
  loading.controller?.abort();
  const controller = new AbortController();
  loaded = null;
  main.ariaBusy = true;
  showControls();
  showLinks(state, loaded, moment);
  const done = fetchSelection({ ...state }, moment, controller.signal).then((result) => {
    if (controller.signal.aborted) return;
    loaded = result;
    showLoaded();
    main.ariaBusy = false;
  });
  loading = { controller, done };
}

function select(changes) {
  const address = fragment(Object.assign(state, changes));
  if (address !== location.hash) history.pushState(null, '', address);
  load();
}

// Also moves on to the present, unless the state has an end from a link.
function refresh(changes) {
  moment = newMoment();
  select(changes);
}

// Leaving a time field starts a load, so the click that left it comes before the result.
async function whenLoaded(action) {
  while (!loaded) await loading.done;
  if (loaded.profile) action();
}

for (const id of ['event', 'span', 'from', 'to'])
  element(id).addEventListener('change', () => refresh({ [id]: element(id).value.trim(), end: '' }));
element('monitor').addEventListener('change', () =>
  refresh({ monitor: element('monitor').value, event: '', cgroup: '', end: '' }));
element('idle').addEventListener('change', () => select({ idle: element('idle').checked ? 'no' : '' }));
for (const button of element('views').children)
  button.addEventListener('click', () => select({ list: button.dataset.list, item: '' }));
element('refresh').addEventListener('click', () => refresh({ end: '' }));
element('clear-time').addEventListener('click', () => select({ from: '', to: '' }));
element('compare').addEventListener('click', () => {
  if (isComparing()) select({ 'base-from': '', 'base-to': '' });
  else whenLoaded(() => select({ ...loaded.covered, 'base-from': loaded.covered.from, 'base-to': loaded.covered.to }));
});
for (const link of document.querySelectorAll('nav a')) {
  link.addEventListener('click', (event) => {
    if (loaded) return;
    event.preventDefault();
    whenLoaded(() => link.click());
  });
}
addEventListener('popstate', () => {
  state = readAddress();
  moment = newMoment();
  load();
});
load();
