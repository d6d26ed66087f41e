// The lists of threads and of exits. Each item unfolds to show its stack.
import { add, element, keyboardList, setText } from './dom.js';
import { counted, duration } from './figures.js';
import { milliseconds } from './zone.js';

const FIRST_ITEMS = 200;
const NAMED_THREADS = 20;
const PLACE_FRAMES = 4;
// How much of the time before an exit its button selects.
const LEAD_UP_MS = 30e3;

const isKernel = (name) => name.endsWith('_[k]');

// The innermost frames in user space, or in the kernel for a thread that has no others.
function placeOf(stack) {
  const user = stack.filter((name) => !isKernel(name));
  return (user.length ? user : stack).slice(0, PLACE_FRAMES).join(' < ');
}

// Groups equal stacks. The longest wait comes first, but idle threads come last.
function threadItems({ threads }) {
  const groups = new Map();
  for (const thread of threads.toSorted((a, b) => (a.kind === 'idle') - (b.kind === 'idle') || b.for_ns - a.for_ns)) {
    const key = JSON.stringify([thread.state, thread.stack]);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(thread);
  }
  return [...groups.values()].map((group) => {
    const [{ tid, comm, state, kind, for_ns: longest, stack, truncated }] = group;
    const named = group.slice(0, NAMED_THREADS).map((thread) => `${thread.comm} ${thread.pid}/${thread.tid}`);
    if (group.length > named.length) named.push(`and ${group.length - named.length} more`);
    return {
      key: `thread-${tid}`,
      cells: [`${state} for ${duration(longest)}`, kind, group.length > 1 ? counted(group.length, 'thread') : comm],
      facts: named.join(', '),
      stack,
      truncated,
    };
  });
}

export const exitKey = ({ pid, time_ns: time }) => `exit-${pid}-${Math.round(milliseconds(time))}`;

function exitItems({ exits }, zone, selectTime) {
  return exits.map((exit) => {
    const time = milliseconds(exit.time_ns);
    const format = (ns) => zone?.format(milliseconds(ns)) ?? new Date(milliseconds(ns)).toISOString();
    const facts = [
      `Pid ${exit.pid} in ${exit.cgroup}`,
      exit.lifetime_ns && `lived ${duration(exit.lifetime_ns)}`,
      exit.peak_rss_bytes && `peak memory ${(exit.peak_rss_bytes / 2 ** 20).toFixed(1)} MiB`,
      exit.sender && `signalled by ${exit.sender.comm} ${exit.sender.pid}`,
      exit.count > 1 && `first at ${format(exit.first_ns)}`,
    ];
    return {
      key: exitKey(exit),
      cells: [format(exit.time_ns), exit.comm, exit.count > 1 ? `${exit.cause}, ${counted(exit.count, 'time')}` : exit.cause],
      facts: facts.filter(Boolean).join(', '),
      stack: exit.stack,
      truncated: exit.truncated,
      action: {
        textContent: 'Show the profile before it',
        onclick: () => selectTime(time - LEAD_UP_MS, time + 1, exit.cgroup),
      },
    };
  });
}

function summarize(name, { error, threads, exits, recorded, time_ns: time }, zone) {
  if (error) return error;
  if (name === 'threads')
    return `${counted(threads.length, 'thread')} at ${zone?.format(milliseconds(time)) ?? 'present'}, whatever time is selected. Press Refresh to look again.`;
  if (!recorded) return 'This monitor does not record exits.';
  const count = exits.reduce((sum, exit) => sum + exit.count, 0);
  return `${counted(count, 'exit')} by a signal or with a status other than 0, in the selected time.`;
}

// Calls selectTime(from, to, cgroup) for the time before an exit. Returns a function that shows the
// list called name, from the server's answer or { error }, with the item of openKey unfolded.
export function lists(selectTime) {
  const container = element('list');
  const redraw = keyboardList(container);

  function addItem({ key, cells, facts, stack, truncated, action }, openKey) {
    const item = add(container, 'details', { open: key === openKey });
    const summary = add(item, 'summary');
    summary.dataset.key = key;
    for (const text of cells) add(summary, 'span', { textContent: text || '', className: 'cell' });
    add(summary, 'span', { textContent: placeOf(stack), className: 'note' });
    add(item, 'p', { textContent: facts });
    const frames = add(item, 'ol');
    for (const name of [...stack, ...(truncated ? ['[truncated]'] : [])])
      add(frames, 'li', { textContent: name, className: isKernel(name) ? 'note' : '' });
    if (action) add(item, 'button', action);
    if (item.open) summary.scrollIntoView({ block: 'nearest' });
  }

  function draw(items, limit, openKey) {
    redraw(() => {
      container.replaceChildren();
      for (const item of items.slice(0, limit)) addItem(item, openKey);
      if (items.length <= limit) return;
      // It has the key of the first hidden item, which therefore takes over the focus.
      add(container, 'button', {
        textContent: `Show more of the other ${items.length - limit}`,
        onclick: () => draw(items, 4 * limit, openKey),
      }).dataset.key = items[limit].key;
    });
  }

  return (name, answer, zone, openKey) => {
    const itemsOf = name === 'threads' ? threadItems : exitItems;
    const items = answer?.[name] ? itemsOf(answer, zone, selectTime) : [];
    setText('list-summary', answer ? summarize(name, answer, zone) : '');
    draw(items, Math.max(FIRST_ITEMS, 1 + items.findIndex(({ key }) => key === openKey)), openKey);
  };
}
