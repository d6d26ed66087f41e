// The page that html.c writes: one profile, whose data is in the file.
import { fragment, readAddress } from './address.js';
import { element } from './dom.js';
import { panes } from './panes.js';
import { timeline } from './timeline.js';

const savedProfile = JSON.parse(element('profile').textContent);
const savedView = panes(document.querySelector('main'), showWith);

function showWith(changes) {
  const state = { ...readAddress(), ...changes };
  Object.assign(state, savedView.corrections(state));
  history.replaceState(null, '', fragment(state));
  savedView.show(state);
}

document.title = `perfpin: ${savedProfile.title}`;
timeline(element('timeline'))({ profile: savedProfile });
savedView.load(savedProfile);
addEventListener('hashchange', () => showWith({}));
showWith({});
document.querySelector('main').ariaBusy = false;
