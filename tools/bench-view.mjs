// SPDX-License-Identifier: MIT
// bench-view.mjs ROUNDS URL...: prints a line for each round. For each URL in turn, it has the
// milliseconds that Chromium takes to load and draw the web view, to zoom, to reset, and to search.
import { launch } from '../tests/live/browser.mjs';

const [rounds, ...urls] = process.argv.slice(2);
const page = await launch(process.cwd());

// Returns the page's own clock, which starts at the navigation, once the next frame is painted.
const painted = () => page.run(() =>
  new Promise((resolve) => requestAnimationFrame(() => setTimeout(() => resolve(performance.now())))));

// From the event of that type which action() causes until its result is painted.
async function timed(type, action) {
  await painted();
  await page.run((name) => {
    window.took = new Promise((resolve) => addEventListener(name, ({ timeStamp }) =>
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - timeStamp))), { once: true }));
  }, type);
  await action();
  return page.run(() => window.took);
}

async function measure(url) {
  await page.open(url);
  const times = [await painted()];
  if (!await page.text('#functions')) throw new Error(await page.text('#notice'));
  await page.run(() => document.getElementById('graph').focus());
  // The outermost function has nearly all the stacks, so it is the slowest to zoom to.
  await page.press('ArrowDown', 'ArrowDown');
  for (const key of ['Enter', 'Escape']) times.push(await timed('keydown', () => page.press(key)));
  await page.press('/');
  return [...times, await timed('input', () => page.type('d7'))];
}

try {
  for (let round = 0; round < Number(rounds); round++) {
    const line = [];
    for (const url of urls) line.push(...await measure(url));
    console.log(line.join(' '));
  }
} finally {
  await page.close();
}
