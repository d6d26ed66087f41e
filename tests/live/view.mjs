// SPDX-License-Identifier: MIT
// view.mjs MIDDLE: uses the web view as a person would, on what view.bats has run. Before the time
// MIDDLE, touch() faulted 3000 times. After it, touch() did 1000 times and SCRIPT 2000 times.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createHash, X509Certificate } from 'node:crypto';
import { readFileSync, renameSync } from 'node:fs';
import { eventually, launch } from './browser.mjs';
import { runChecks, serve, viewOf } from './view_page.mjs';

const SCRIPT = '</script><script>window.hacked=1</script><!--';
const LONG = 'long_'.repeat(100);
const ODD_CGROUP = '.pick[title*="<img src=x>"]';
const [ALL, EARLY, LATE] = [[4000, 2000], [3000, 0], [1000, 2000]];
const SERVER_ZONE = 'IST-5:30';
const SERVER_OFFSET = 5.5 * 3600e3;

const middle = Number(process.argv[2]);
const stamp = (time) => new Date(time).toISOString();
const serverClock = (time) => stamp(time + SERVER_OFFSET).slice(11, 23);
const publicKey = new X509Certificate(readFileSync('cert')).publicKey.export({ type: 'spki', format: 'der' });
const page = await launch(process.cwd(),
  [`--ignore-certificate-errors-spki-list=${createHash('sha256').update(publicKey).digest('base64')}`]);
const view = viewOf(page);
const servers = [await serve(SERVER_ZONE)];
const { url } = servers[0];
const checks = [];

const check = (name, run) => checks.push({ name, run });
const open = (state = {}) => page.open(`${url}#${new URLSearchParams(state)}`);
const shows = async (counts) => assert.deepEqual(await view.selfSamples('touch', SCRIPT), counts);
const says = async (selector, pattern) => assert.match(await page.text(selector), pattern);
const sum = (stacks) => stacks.reduce((total, { count }) => total + count, 0);

async function enter(selector, text) {
  await page.fill(selector, text);
  await page.press('Enter');
}

async function downloadStacks() {
  const { path } = await page.download('[data-format=folded]');
  return [...readFileSync(path, 'utf8').matchAll(/^(.*) (\d+)$/gm)]
    .map(([, frames, count]) => ({ frames: frames.split(';'), count: Number(count) }));
}

const leaves = (stacks) => ['touch', SCRIPT].map((name) => sum(stacks.filter(({ frames }) => frames.at(-1) === name)));

// The processes are faults, paths and script, from left to right. This ends on the frame of SCRIPT.
async function zoomToScriptByKeys() {
  await view.tabTo('#graph');
  await page.press('Home', 'ArrowDown', 'ArrowRight', 'ArrowRight', ...Array(12).fill('ArrowDown'), 'Enter');
  assert.equal(await page.text('#frame-name'), `${SCRIPT} in script`);
}

check('a drag selects a time, a click selects a cgroup, and names stay text', async () => {
  // A link fixes the timeline, so that MIDDLE is at a known place.
  await open({ span: '60s', end: stamp(middle + 100) });
  const { x, y, width } = await page.box('#timeline');
  const { started_ns: started } = JSON.parse(execFileSync('perfpin', ['status', '--json']));
  const from = Math.max(started / 1e6, middle + 100 - 60000);
  await page.drag(x + width * (middle - from) / (middle + 100 - from), x - 5, y + 40);
  await shows(EARLY);
  assert.doesNotMatch(await page.text('#tree'), /late/);
  await open();
  await shows(ALL);
  await page.click(ODD_CGROUP);
  await shows([0, 2000]);
  await says('#tree', /<img src=x>\\xff/);
  await page.click(view.row('functions', SCRIPT));
  assert.equal(await page.run(() => window.hacked ?? document.querySelector('img, body script')), null);
  await page.run(() => history.back());
  await eventually(async () => (await view.selfSamples('touch'))[0] === 4000);
});

check('the tables agree with the folded stacks, also under recursion and in a zoom', async () => {
  await open();
  const stacks = (await downloadStacks()).filter(({ frames }) => frames[0] === 'paths');
  await view.clickFrame(0.63, 1);
  await says('#frame-name', /^paths$/);
  await says('#unit', new RegExp(`the zoomed frame \\(${sum(stacks).toLocaleString('en')} samples`));
  await page.fill('#search', '/^(d\\d|cold)$/');
  const functions = await view.table('functions');
  assert.equal(Object.keys(functions).length, 11);
  for (const [name, cells] of Object.entries(functions)) {
    assert.deepEqual(cells, [sum(stacks.filter(({ frames }) => frames.at(-1) === name)),
      sum(stacks.filter(({ frames }) => frames.includes(name)))], name);
  }
  await says('#matched', /of the profile, .* of the zoomed frame, 500 samples/);

  await page.click(view.row('functions', 'd3'));
  for (const [id, step] of [['callers', -1], ['callees', 1]]) {
    const expected = {};
    for (const { frames, count } of stacks) {
      for (const name of new Set(frames.filter((_, i) => frames[i - step] === 'd3')))
        expected[name] = [(expected[name]?.[0] ?? 0) + count];
    }
    assert.ok(expected.d3);
    assert.deepEqual(await view.table(id), expected);
  }
  await page.click(view.row('callers', 'main'));
  await says('#selected', /^main$/);

  const order = async () => Object.keys(await view.table('functions'));
  assert.equal((await order())[0], 'cold');
  await page.click('#sort-total');
  const totals = Object.values(await view.table('functions')).map(([, total]) => total);
  assert.deepEqual(totals, [...totals].sort((a, b) => b - a));
  await page.click('#sort-name');
  assert.deepEqual(await order(), Object.keys(functions).sort());
  await page.click('#sort-name');
  assert.deepEqual(await order(), Object.keys(functions).sort().reverse());
});

check('a long table grows on request, and an empty selection leaves no frame', async () => {
  await open();
  const count = async () => Object.keys(await view.table('functions')).length;
  const before = await count();
  await view.tabTo('#functions button');
  await page.press('End', 'Enter');
  assert.ok(await count() > before);
  assert.notEqual(await view.focused(), '');
  await open({ cgroup: '/absent' });
  await says('#summary', /no samples/);
  assert.deepEqual([await count(), await view.pixel(0.5, 0)], [0, [0, 0, 0, 0]]);
  await view.tabTo('#graph');
  await page.press('ArrowDown', 'Enter');
  await page.click('.pick[title=""]');
  await shows(ALL);
});

check('a name that has its file in it is not followed by that file', async () => {
  const files = () => page.run(() => [...document.querySelectorAll('#functions .file')].map((cell) => cell.textContent));
  await open({ search: '/^touch$/' });
  assert.deepEqual(await files(), ['faults']);
  await page.fill('#search', '+0x');
  assert.deepEqual([...new Set(await files())], ['']);
});

check('a time that is typed without Enter is used by a download, the base and the link', async () => {
  await open();
  await page.fill('#from', stamp(middle));
  assert.deepEqual(leaves(await downloadStacks()), LATE);
  await open();
  await page.fill('#to', stamp(middle));
  await page.click('#link');
  await eventually(() => page.run(() => location.hash.includes('end=')));
  await page.settle();
  await shows(EARLY);

  await open();
  await page.fill('#to', stamp(middle));
  await page.click('#compare');
  assert.equal(Date.parse((await view.link())['base-to']), middle);
  await says('#comparison', /now the base. Drag over another/);
  await page.fill('#to', '');
  await enter('#from', stamp(middle));
  await says('#comparison', /The base is from .*\+05:30/);
  await says('#unit', /Changes .* since the base, in events a second/);
  await zoomToScriptByKeys();
  await says('#frame-figures', /^from 0\/s to .* \(\+/);
  assert.deepEqual((await view.pixel(0.9, 1)).slice(0, 3).map((part) => part > 200), [true, false, false]);
  await page.press('Escape');
});

check('-5m stays five minutes at each refresh', async () => {
  await open();
  await enter('#from', '-5m');
  let previous = 0;
  for (const button of ['#refresh', '#refresh', ODD_CGROUP]) {
    const { from, end } = await view.link();
    assert.ok(Date.parse(end) > previous);
    previous = Date.parse(end);
    assert.ok(Math.abs(previous - Date.parse(from) - 300e3) < 1000, `${from} to ${end}`);
    await page.click(button);
  }
  assert.equal(Date.parse((await view.link()).end), previous);
  assert.equal(await view.value('#from'), '-5m');
});

check("the axis, the fields and typed times are in the server's zone, which is shown", async () => {
  await open({ span: '60s', end: stamp(middle) });
  await says('#zone', /IST \(UTC\+05:30\)/);
  const tick = await page.text('.tick');
  const shown = Array.from({ length: 61 }, (_, i) => serverClock(middle - 1000 * i).slice(0, 8));
  assert.ok(shown.includes(tick.slice(0, 8)), tick);
  await enter('#from', serverClock(middle));
  await shows(LATE);
  await open({ from: stamp(middle) });
  assert.ok((await view.value('#from')).endsWith(`T${serverClock(middle)}+05:30`));
});

check('a time that is still to come, out of range or bad is explained, and leaves nothing old', async () => {
  await open();
  await enter('#to', stamp(Date.now() + 300e3));
  await says('#notice', /To is still to come, so the interval ends now/);
  await shows(ALL);
  for (const [state, message] of [
    [{ from: stamp(Date.now() + 3600e3) }, /From is still to come/],
    [{ from: '-1m', to: '-2m' }, /From must be earlier than To/],
    [{ span: '3600s', to: '2001-01-01T00:00:00Z' }, /Nothing is kept of the selected time/],
    [{ 'base-from': '2001-01-01T00:00:00Z', 'base-to': '2001-01-02T00:00:00Z' }, /Nothing is kept of the base/],
    [{ to: 'soon' }, /^bad time 'soon'/],
  ]) {
    await page.run((hash) => { location.hash = hash; }, `${new URLSearchParams(state)}`);
    await eventually(async () => message.test(await page.text('#notice')));
    assert.deepEqual(await view.table('functions'), {});
    assert.deepEqual([await page.text('#summary'), await view.href('[data-format=svg]')], ['', '']);
    assert.deepEqual(await view.pixel(0.5, 0), [0, 0, 0, 0]);
    assert.equal((await view.link()).to, state.to);
    assert.doesNotMatch(await page.text('#notice'), / --?[a-z]/);
    await says('#timeline', /peak [1-9]/);
  }
  await page.fill('#to', stamp(middle));
  assert.deepEqual(leaves(await downloadStacks()), EARLY);

  await open({ event: 'cs' });
  await says('#notice', /not cs; choose among those, or leave out event=/);
  await open({ monitor: 'gone' });
  await says('#notice', /no monitor 'gone'/);
  await page.run(() => { window.fetch = async () => new Response('', { status: 503 }); });
  await page.click('#refresh');
  await says('#notice', /status 503/);
});

check('a link fixes the timeline and holds the whole view, and a zoom that was dropped stays so', async () => {
  await open({ span: '3600s' });
  await zoomToScriptByKeys();
  await page.fill('#search', 'hacked');
  const seen = () => Promise.all(['#timeline', '#summary', '#matched', '#function-pane'].map(page.text));
  const [before, link] = [await seen(), await view.href('#link')];
  await page.open(link);
  assert.deepEqual([await seen(), await view.href('#link')], [before, link]);

  await page.click('.pick[title$="early.service"]');
  await says('#notice', /the zoom is reset/);
  await page.click('.pick[title=""]');
  await says('#unit', /Shares of the profile/);
  assert.equal((await view.link()).zoom, undefined);
});

check('a link and the routes of the first release still work', async () => {
  await open();
  const { frames } = (await downloadStacks()).find((stack) => stack.frames.at(-1) === SCRIPT);
  let hash = 1;
  for (const letter of `all;${frames.join(';')};`) hash = Math.imul(hash ^ letter.codePointAt(0), 16777619) >>> 0;
  await open({ monitor: 'default', event: 'page-faults', span: 'all', from: stamp(middle), to: stamp(Date.now()),
    zoom: hash.toString(36), search: '/hacked/' });
  await says('#frame-name', /hacked/);
  await says('#matched', /100.00% of the zoomed frame, 2,000 samples/);
  for (const path of ['view.css', 'view.js', 'timeline.js', 'tree.js', 'flamegraph.css', 'flamegraph.js'])
    assert.equal((await fetch(url + path)).status, 200);
});

check('a search takes text or a pattern with flags, and marks frames; downloads are named', async () => {
  await open();
  for (const [query, result] of [['/^TOUCH$/i', /4,000 samples/], ['/^TOUCH$/', / 0 samples/], ['TOUC', /4,000 samples/],
    ['(', / 0 samples/], ['/(/', /Invalid regular expression/], ['faults', /of the profile/]]) {
    await page.fill('#search', query);
    await says('#matched', result);
  }
  assert.deepEqual(await view.pixel(0.3, 1), [0xd9, 0x8c, 0xf0, 255]);
  assert.deepEqual(await view.pixel(0.9, 1), [0xb9, 0xd9, 0xb0, 255]);

  await page.click('.pick[title$="early.service"]');
  for (const [format, suffix] of Object.entries({ pprof: 'pb.gz', speedscope: 'speedscope.json', svg: 'svg' })) {
    const { name, path } = await page.download(`[data-format=${format}]`);
    assert.match(name, new RegExp(`^perfpin-default-page-faults-early.service-\\d{8}T\\d{6}-\\d+s\\.${suffix}$`));
    assert.ok(readFileSync(path).length > 200);
  }
});

check('the keyboard reaches everything, and keeps its place through redraws', async () => {
  await open();
  await view.tabTo('.pick');
  await page.press('End', 'Enter');
  assert.match(await view.focused(), /early.service$/);
  await shows(EARLY);
  await page.press('Home', 'ArrowLeft');
  assert.doesNotMatch(await page.text('#tree'), /early/);
  await page.press('ArrowRight', 'Enter');
  await shows(ALL);

  await zoomToScriptByKeys();
  await shows([0, 2000]);
  assert.equal(await view.focused(), 'graph');
  await view.tabTo('#reset');
  await page.press('Enter');
  assert.equal(await view.focused(), 'reset');
  await view.tabTo('#functions button');
  await page.press('Home', 'ArrowDown', 'ArrowUp', 'Enter');
  assert.equal(await view.focused(), 'touch in faults');
  await says('#selected', /^touch$/);
  await view.tabTo('#callers button');
  await page.press('Enter');
  assert.deepEqual((await view.table('callees')).touch, [4000]);
  assert.ok(await page.run(() => document.getElementById('callers').contains(document.activeElement)));
  await page.press('/');
  await page.type('cold');
  assert.deepEqual(await view.table('functions'), { cold: [500, 500] });
  await page.press('Escape');
  await shows(ALL);
});

check('a narrow, dark window fits, and a long name does not cut off its figures', async () => {
  const brightness = () => page.run(() => parseInt(getComputedStyle(document.body).backgroundColor.slice(4), 10));
  await open();
  assert.ok(await brightness() > 200);
  await page.theme('dark');
  assert.ok(await brightness() < 50);
  await page.resize(360, 1700);
  await view.tabTo('#graph');
  await page.press('ArrowDown', 'ArrowRight');
  for (let i = 0; i < 12 && await page.text('#frame-name') !== 'main in paths'; i++) await page.press('ArrowDown');
  await page.press('Enter', 'ArrowDown');
  assert.equal(await page.text('#frame-name'), `${LONG} in paths`);
  await says('#frame-figures', /% of the profile, .*% of the zoomed frame, 500 samples$/);
  assert.deepEqual(await page.run(() => [document.documentElement, document.getElementById('frame-figures')]
    .map(({ scrollWidth, clientWidth }) => scrollWidth - clientWidth)), [0, 0]);
});

check('an SVG file has the same keys and patterns', async () => {
  execFileSync('perfpin', ['report', '-o', 'graph.svg']);
  await page.open(`file://${process.cwd()}/graph.svg#search=/^TOUCH$/i`);
  await says('#matched', /^5\d\.\d\d% of the profile/);
  await view.tabTo('.frame');
  await page.press('ArrowDown', 'ArrowRight', 'Enter');
  await says('#details', /^\d+ samples, .*% of the profile: paths$/);
  assert.ok((await page.box('[data-name=paths] rect')).width > 1200);
});

check('an HTML file is the same view, and asks for nothing', async () => {
  execFileSync('perfpin', ['report', '-o', 'whole.html']);
  await open({ from: stamp(middle) });
  renameSync((await page.download('[data-format=html]')).path, 'late.html');
  for (const [name, counts] of [['whole.html', ALL], ['late.html', LATE]]) {
    page.requests.length = 0;
    await page.open(`file://${process.cwd()}/${name}`);
    await shows(counts);
    await zoomToScriptByKeys();
    await page.open(await page.run(() => location.href));
    await shows([0, 2000]);
    assert.deepEqual(Object.values(await view.table('callers')), [[2000]]);
    assert.equal(await page.run(() => window.hacked), undefined);
    assert.deepEqual(page.requests.filter((asked) => !asked.includes(name) && !asked.startsWith('data:')), []);
  }
  await page.open(`${url}profile?format=html`);
  await shows(ALL);
});

check('it shows an archive, behind a token and TLS', async () => {
  servers.push(await serve('UTC', '-i', 'archive', '--token-file', 'token', '--tls-cert', 'cert', '--tls-key', 'key'));
  await page.open(servers.at(-1).url.replace('https://', 'https://anyone:0123456789abcdef@'));
  await shows(ALL);
  assert.equal(await view.value('#span'), '3600s');
  await enter('#to', stamp(middle));
  await shows(EARLY);
  assert.deepEqual(leaves(await downloadStacks()), EARLY);
  await enter('#to', '2001-01-01T00:00:00Z');
  await says('#notice', /Nothing is kept of the selected time.*\n.*in none of the snapshots, which are from/);
  await page.click('#clear-time');
  await shows(ALL);
});

check('the view outlives a restart of the server', async () => {
  await open({ from: stamp(middle) });
  await zoomToScriptByKeys();
  await servers[0].stop();
  await page.click('#refresh');
  await says('#notice', /Cannot reach the server/);
  await shows([0, 0]);
  servers.push(await serve(SERVER_ZONE, '--listen', new URL(url).host));
  await page.click('#refresh');
  await says('#frame-name', /hacked/);
  await says('#notice', /^$/);
  await page.click('#reset');
  await shows(LATE);
});

await runChecks(page, servers, checks);
