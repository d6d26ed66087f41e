// The link and the downloads.
import { fragment } from './address.js';
import { element } from './dom.js';
import { serverUrl } from './server.js';

const COMPARING_FORMATS = ['html', 'svg', 'folded'];

// As in perfpin-default-cpu-clock-nginx.service-20260131T140530-300s. The server adds the suffix.
function fileName(state, { covered, zone, profile }, compares) {
  const start = zone?.format(Date.parse(covered.from)).slice(0, 19).replace(/[-:]/g, '');
  return ['perfpin', state.monitor, state.event, state.cgroup?.split('/').at(-1), start,
    `${Math.ceil(profile.duration_ns / 1e9)}s`, compares && profile.base_ns && 'diff']
    .filter(Boolean).map((part) => part.replace(/[^\w.@-]+/g, '_').slice(0, 48)).join('-');
}

// loaded is the result of fetchSelection() for this state, or null while that is under way. Until
// then the links hold the times as they were typed.
export function showLinks(state, loaded, moment) {
  const hasProfile = Boolean(loaded?.profile);
  element('link').href = fragment(hasProfile ? { ...state, ...loaded.times, end: moment.end } : state);
  for (const link of document.querySelectorAll('[data-format]')) {
    const { format } = link.dataset;
    const compares = COMPARING_FORMATS.includes(format);
    const { monitor, event, cgroup, from, to } = state;
    link.download = '';
    link.ariaDisabled = Boolean(loaded) && !hasProfile;
    if (hasProfile) {
      link.href = serverUrl('profile',
        { format, ...loaded.query, ...(compares && loaded.base), 'save-as': fileName(state, loaded, compares) });
    } else if (loaded) {
      link.removeAttribute('href');
    } else {
      link.href = serverUrl('profile', { format, monitor, event, cgroup, from, to });
    }
  }
}
