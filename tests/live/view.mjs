// SPDX-License-Identifier: MIT
// view.mjs URL MIDDLE DIRECTORY: uses the web view as a person would, on what serve.bats has run.
import assert from 'node:assert/strict';
import { launch } from './browser.mjs';

const [url, middle, directory] = process.argv.slice(2);
const SCRIPT = '<script>window.hacked=1</script>';
const page = await launch(directory);

const frame = (name) => `.frame[data-name="${name}"] rect`;
const text = (id) => page.run((s) => document.getElementById(s).textContent, id);
const samplesIn = (name) => page.run((wanted) => [...document.querySelectorAll('.frame')]
  .filter((element) => element.dataset.name === wanted)
  .reduce((sum, element) => sum + Number(/: (\d+) samples/.exec(element.textContent)[1]), 0), name);
const share = async (name) => (await page.box(frame(name))).width / (await page.box(frame('all'))).width;
const linkOf = (selector) => page.run((s) => document.querySelector(s).href, selector);

let whole;

async function openAfresh() {
  await page.open(url);
  const link = new URLSearchParams(new URL(await linkOf('#link')).hash.slice(1));
  whole = { from: Date.parse(link.get('from')), to: Date.parse(link.get('to')) };
}

async function dragFromMiddle(toEnd) {
  const { x, y, width } = await page.box('#timeline');
  const left = x + width * (middle - whole.from) / (whole.to - whole.from);
  await page.drag(left, toEnd ? x + width + 5 : x - 5, y + 50);
}

try {
  await openAfresh();
  assert.deepEqual([await samplesIn('touch'), await samplesIn(SCRIPT)], [4000, 2000]);

  await dragFromMiddle(true);
  assert.deepEqual([await samplesIn('touch'), await samplesIn(SCRIPT)], [1000, 2000]);
  assert.doesNotMatch(await text('tree'), /early/);

  await page.click('.pick[title*="<img src=x>"]');
  assert.deepEqual([await samplesIn('touch'), await samplesIn(SCRIPT)], [0, 2000]);
  assert.match(await text('tree'), /<img src=x>\\xff/);

  const before = await share(SCRIPT);
  assert.ok(before > 0.5 && before < 0.8, before);
  await page.click(frame(SCRIPT));
  assert.ok(await share(SCRIPT) > 0.999);
  assert.ok((await text('details')).startsWith(SCRIPT));
  await page.click('#search');
  await page.type('<script>');
  const matched = await text('matched');
  assert.ok(Math.abs(parseFloat(matched) - 100 * before) < 0.2, matched);
  assert.equal(await page.run(() => window.hacked ?? document.querySelector('img, body script')), null);

  const folded = await (await fetch(await linkOf('[data-format=folded]'))).text();
  assert.ok(folded.includes(`;${SCRIPT} 2000\n`) && !folded.includes(';touch '));
  for (const format of ['pprof', 'speedscope', 'svg'])
    assert.equal((await fetch(await linkOf(`[data-format=${format}]`))).status, 200);

  await page.open(await linkOf('#link'));
  assert.deepEqual([await samplesIn('touch'), await share(SCRIPT) > 0.999, await text('matched')], [0, true, matched]);

  await openAfresh();
  await dragFromMiddle(false);
  await page.click('#compare');
  await dragFromMiddle(true);
  const change = (name) => page.run((s) => document.querySelector(s).parentNode.textContent, frame(name));
  assert.match(await change(SCRIPT), /from 0\/s to .* \(\+/);
  assert.match(await change('touch'), /\(-/);

  assert.deepEqual(page.errors, []);
  assert.deepEqual(page.requests.filter((asked) => !asked.startsWith(url) && !asked.startsWith('data:')), []);

  await page.open(`${url}/#from=soon`);
  assert.match(await text('notice'), /bad time 'soon'/);
} finally {
  await page.close();
}
