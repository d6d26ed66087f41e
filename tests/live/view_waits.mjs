// SPDX-License-Identifier: MIT
// Uses the web view's waits, threads and exits, on what view.bats has run: stuck with 20 idle
// workers, a process that spun, three that exited with status 3, and one that got SIGSEGV.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { launch } from './browser.mjs';
import { runChecks, serve, viewOf } from './view_page.mjs';

const page = await launch(process.cwd());
const view = viewOf(page);
const servers = [await serve('UTC'), await serve('UTC', '-i', 'a.snap')];
const checks = [];

const check = (name, run) => checks.push({ name, run });
const open = (state = {}, { url } = servers[0]) => page.open(`${url}#${new URLSearchParams(state)}`);
const says = async (selector, pattern) => assert.match(await page.text(selector), pattern);
const texts = (selector) => page.run((s) => [...document.querySelectorAll(s)].map((item) => item.textContent), selector);
const isVisible = (selector) => page.run((s) => document.querySelector(s).checkVisibility(), selector);
const functions = async () => Object.keys(await view.table('functions'));

check('waits are an event, and idle ones can be hidden from the graph, the link and the downloads', async () => {
  await open();
  assert.deepEqual(await texts('#event option'), ['cpu-clock', 'off-cpu', 'wall']);
  assert.equal(await isVisible('#idle'), false);
  await view.tabTo('#event');
  await page.press('ArrowDown');
  await says('#unit', /Shares of the profile \([\d.]+ (s|min)/);
  await says('#timeline', /peak [\d.]+ threads/);
  assert.ok((await functions()).includes('wait_for_work'));
  await view.tabTo('#idle');
  await page.press(' ');
  await says('#summary', /of idle waits are left out/);
  await page.fill('#search', '/^(wait_for_work|take_both)$/');
  assert.deepEqual(await functions(), ['take_both']);
  assert.equal((await view.link()).idle, 'no');
  const folded = readFileSync((await page.download('[data-format=folded]')).path, 'utf8');
  assert.match(folded, /;take_both;.*;\[sleeping\] \d+$/m);
  assert.doesNotMatch(folded, /wait_for_work.*sleeping/);
  await page.fill('#search', '');
});

check('wall time is orange on a CPU and blue off it', async () => {
  await open({ event: 'wall', idle: 'no' });
  await says('#summary', /Orange is time on a CPU/);
  assert.equal(await page.run(() => document.querySelector('#timeline .activity').matches('.cpu, .waits')), false);
  const [red, , blue] = await view.pixel(0.02, 2);
  assert.ok(blue > red + 100, `${red} ${blue}`);
  await page.click('.pick[title$="busy.service"]');
  await page.fill('#search', '/^spin$/');
  assert.deepEqual(await functions(), ['spin']);
  await page.fill('#search', '');
  // The last process is the one that spun, and its outermost frame is then as wide as the graph.
  await view.clickFrame(0.9, 1);
  await says('#frame-name', /^waiter$/);
  const off = Number(/(\d+)% of it off the CPU/.exec(await page.text('#frame-figures'))[1]) / 100;
  const row = await Promise.all(Array.from({ length: 50 }, (_, i) => view.pixel((i + 0.5) / 50, 2)));
  const orange = row.filter(([r, , b]) => r > b + 50).length / row.length;
  assert.ok(orange > 0 && Math.abs(orange - (1 - off)) < 0.1, `${orange} ${off}`);
});

check('threads are grouped by stack, with the idle ones last, and unfold from the keyboard', async () => {
  await open();
  await view.tabTo('[data-list=threads]');
  await page.press('Enter');
  assert.equal(await isVisible('#graph'), false);
  await says('#list-summary', /^28 threads at /);
  const items = await texts('#list summary');
  const isIdle = items.map((text) => text.includes('idle'));
  assert.deepEqual(isIdle, isIdle.toSorted());
  assert.equal(items.filter((text) => /idle20 threads.*wait_for_work/.test(text)).length, 1);
  const lefts = await page.run(() => [...document.querySelectorAll('#list summary .note')].map((place) => place.offsetLeft));
  assert.ok(new Set(lefts).size <= 2, `the stacks are not in a column: ${lefts}`);
  await view.tabTo('#list summary');
  await page.press(...Array(items.findIndex((text) => text.includes('left_then_right'))).fill('ArrowDown'), 'Enter');
  await says('#list details[open]', /sleeping for .*lock.*left \d+\/\d+.*futex.*take_both/s);
  assert.equal((await view.link()).list, 'threads');
});

check('exits are marks on the timeline, and lead to the profile before them', async () => {
  await open();
  const titles = await texts('#timeline .mark title');
  assert.ok(titles.some((title) => /^sh: SIGSEGV/.test(title)), `${titles}`);
  await page.click('#timeline .mark:not(.status)');
  await says('#list-summary', /^4 exits/);
  await says('#list details[open]', /SIGSEGV.*busy\.service.*kill/s);
  await says('#list details:not([open]) summary', /<img src=x>.*3 times/);
  assert.equal(await page.run(() => document.querySelector('img')), null);
  if (process.env.SCREENSHOTS) await page.screenshot(`${process.env.SCREENSHOTS}/exits.png`);
  await page.click('#list details[open] button');
  assert.ok((await functions()).includes('spin'));
  assert.match((await view.link()).cgroup, /busy\.service$/);
  await page.click('[data-list=exits]');
  await page.click('.pick[title$="/"], .pick[title=""]');
  await says('#list-summary', /^4 exits/);
});

check('a snapshot has the waits and the exits, in a narrow dark window too', async () => {
  await page.resize(420, 800);
  await page.theme('dark');
  await open({ event: 'off-cpu', search: 'take_both' }, servers[1]);
  assert.deepEqual(await functions(), ['take_both']);
  await page.click('[data-list=threads]');
  await says('#list-summary', /snapshot|28 threads/);
  await page.click('[data-list=exits]');
  await says('#list-summary', /^4 exits/);
  assert.equal(await page.run(() => document.documentElement.scrollWidth <= innerWidth), true);
});

await runChecks(page, servers, checks);
