// Fetches what a state selects. Typed times, such as -5m, are first turned into exact ones, so the
// graph, the cgroups, the link and the downloads all cover the same interval.
import { ask } from './server.js';
import { milliseconds, Zone } from './zone.js';

const TIME_KEYS = ['from', 'to', 'base-from', 'base-to'];
const TIMELINE_STEPS = 300;
// So that a step of a busy CPU has several samples.
const LEAST_STEP_PERIODS = 10;

export const stamp = (time) => new Date(time).toISOString();
const spanOf = (state) => (state.span === 'all' ? '' : state.span);
const spanMilliseconds = (state) => 1000 * (parseInt(state.span, 10) || Infinity);
// An archive's status is that of its latest file.
const isArchive = (monitor) => monitor.snapshot?.reason === 'archive';
// call_tree.c gives a duration of 1 ns to an interval of which nothing is kept.
const isEmpty = (ns) => ns === 1;

// What stands still from one selection to the next, so that the timeline does not move under the
// pointer. A refresh starts a new one.
export const newMoment = () => ({ now: '', end: '', exactTimes: new Map() });

// Returns the exact time for each of TIME_KEYS that the state has.
async function resolveTimes(state, moment, result, signal) {
  const given = TIME_KEYS.filter((key) => state[key]);
  const unknown = given.filter((key) => !moment.exactTimes.has(state[key]));
  if (unknown.length || !moment.now) {
    const { body, warning } = await ask('api/times', Object.fromEntries(unknown.map((key) => [key, state[key]])), signal);
    for (const key of unknown) moment.exactTimes.set(state[key], body[key]);
    moment.now = body.now;
    result.notices.push(warning);
  }
  return Object.fromEntries(given.map((key) => [key, moment.exactTimes.get(state[key])]));
}

async function findMonitor(state, result, signal) {
  const { body: { monitors } } = await ask('api/monitors', {}, signal);
  const named = monitors.find(({ name }) => name === (state.monitor || 'default'));
  result.monitors = monitors.map(({ name }) => name);
  if (state.monitor && !named) throw new Error(`The server has no monitor '${state.monitor}'. Choose another.`);
  return named ?? monitors[0];
}

// The perf events, then those of the stores that make profiles.
function eventsOf({ events, stores }) {
  const sampled = events.filter((name) => name !== 'dummy' && name !== 'off-cpu' && name !== stores.memory?.event);
  const hasWall = stores.waits && sampled.some((name) => /^(cpu|task)-clock/.test(name));
  return [...sampled, stores.waits?.event, hasWall && 'wall', stores.memory?.event].filter(Boolean);
}

export const hasWaits = (event) => event === 'off-cpu' || event === 'wall';

// A list that cannot be had says why in its own place, and the rest of the page goes on working.
const askForList = (path, parameters, signal) =>
  ask(path, parameters, signal).then(({ body }) => body, ({ message }) => ({ error: message }));

function timelineStep(state, monitor, end) {
  const kept = Date.parse(end) - milliseconds(isArchive(monitor) ? monitor.started_ns : monitor.profile_since_ns);
  const shown = Math.min(kept, spanMilliseconds(state));
  return `${Math.ceil(Math.max(shown / TIMELINE_STEPS, 1000 * LEAST_STEP_PERIODS / (monitor.frequency ?? 1000), 10))}ms`;
}

// The timeline ends at the latest time, unless a link has fixed it or the selection is before it.
function timelineEnd(state, times, latest) {
  const end = Date.parse(state.end) < Date.parse(latest) ? state.end : latest;
  if (Date.parse(times.from) >= Date.parse(end) || Date.parse(times.to) > Date.parse(end)) return latest;
  return Date.parse(times.to) < Date.parse(end) - spanMilliseconds(state) ? times.to : end;
}

// The server would wait for a time that is still to come, so intervals are cut off at the present.
function checkTimes(times, now, result) {
  for (const [from, to, names] of [['from', 'to', ['From', 'To']],
    ['base-from', 'base-to', ['The start of the base', 'The end of the base']]]) {
    if (Date.parse(times[from]) >= Date.parse(now))
      throw new Error(`${names[0]} is still to come. Give an earlier time, with its date if it is of an earlier day.`);
    if (Date.parse(times[from]) >= Date.parse(times[to]))
      throw new Error(`${names[0]} must be earlier than ${to === 'to' ? names[1] : 'its end'}.`);
    if (Date.parse(times[to]) > Date.parse(now)) {
      result.notices.push(`${names[1]} is still to come, so the interval ends now. Press Refresh later to see the rest.`);
      times[to] = now;
    }
  }
}

async function fetchInto(result, state, moment, signal) {
  const [found, resolved] = await Promise.allSettled([
    findMonitor(state, result, signal), resolveTimes(state, moment, result, signal)]);
  if (found.reason) throw found.reason;
  const monitor = found.value;
  const times = resolved.value ?? {};
  result.events = eventsOf(monitor);
  // An archive can hold a week, which would take minutes to read.
  result.defaults = { monitor: monitor.name, event: result.events[0], span: isArchive(monitor) ? '3600s' : 'all' };
  result.notices.push(...monitor.problems);
  state = { ...result.defaults, ...Object.fromEntries(Object.entries(state).filter(([, value]) => value)) };

  const scope = { monitor: state.monitor, cgroup: state.cgroup };
  const source = { monitor: state.monitor, event: state.event, idle: hasWaits(state.event) && state.idle };
  const latest = monitor.snapshot ? stamp(Math.ceil(milliseconds(monitor.snapshot.to_ns)))
    : moment.now || (await ask('api/times', {}, signal)).body.now;
  const end = moment.end || timelineEnd(state, times, latest);

  async function fetchTimeline(to) {
    const { body } = await ask('api/call-tree',
      { ...source, cgroup: state.cgroup, stacks: 'no', to, last: spanOf(state), step: timelineStep(state, monitor, to) }, signal);
    if (isEmpty(body.duration_ns) && to !== latest) return fetchTimeline(latest);
    moment.end = to;
    if (monitor.stores.exits) result.marks = (await askForList('exits', { ...scope, to, last: spanOf(state) }, signal)).exits;
    return Object.assign(result, { activity: body, zone: new Zone(body.zone) });
  }

  async function fetchProfile() {
    if (resolved.reason) throw resolved.reason;
    checkTimes(times, moment.now, result);
    const to = times.to ?? (Date.parse(times.from) >= Date.parse(end) ? moment.now : end);
    const interval = { ...source, from: times.from, to, last: times.from ? '' : spanOf(state) };
    const base = { 'base-from': times['base-from'], 'base-to': times['base-to'] };
    if (state.list === 'exits') result.list = await askForList('exits', { ...scope, from: times.from, to, last: interval.last }, signal);
    const [{ body: profile, covered, warning }, cgroups] = await Promise.all([
      ask('api/call-tree', { ...interval, ...base, cgroup: state.cgroup }, signal),
      ask('profile', { ...interval, format: 'json', stacks: 'no', 'group-by': 'cgroup' }, signal),
    ]);
    result.notices.push(warning);
    if (isEmpty(profile.duration_ns)) throw new Error('Nothing is kept of the selected time. Drag over the timeline, or press All time.');
    if (isEmpty(profile.base_ns)) throw new Error('Nothing is kept of the base. Press End comparison, and choose another.');
    Object.assign(result, { profile, covered, times, base, cgroups: cgroups.body.stacks, query: { ...interval, cgroup: state.cgroup } });
  }

  async function fetchThreads() {
    if (state.list === 'threads') result.list = await askForList('threads', scope, signal);
  }

  // The timeline is wanted even if the selection fails, since it is the way to make another.
  const failure = (await Promise.allSettled([fetchProfile(), fetchTimeline(end), fetchThreads()])).find(({ reason }) => reason);
  if (failure) throw failure.reason;
}

// Never throws. The result has as much as could be fetched, and notices says what went wrong:
//   monitors, events, defaults   the choices, and the values for those that the state leaves open
//   activity, zone, marks        the timeline, and the exits in it
//   list                         the threads or the exits, if the state asks for them
//   profile, cgroups, covered    the selection, and the interval of it that has data
//   times, query, base           the exact times, and the parameters that fetch the same again
export async function fetchSelection(state, moment, signal) {
  const result = { notices: [] };
  try {
    await fetchInto(result, state, moment, signal);
  } catch (error) {
    result.notices.unshift(error.message);
  }
  return result;
}
