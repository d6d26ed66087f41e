// SPDX-License-Identifier: MIT
// Starts servers, and reads and works the web view through what a person sees of it.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { eventually } from './browser.mjs';

const ROW_HEIGHT = 18;

// Runs perfpin serve as user nobody.
export async function serve(zone, ...args) {
  const child = spawn('setpriv', ['--reuid', 'nobody', '--regid', 'nogroup', '--clear-groups', '--pdeathsig', 'TERM',
    'perfpin', 'serve', '--listen', '127.0.0.1:0', ...args],
  { stdio: ['ignore', 'ignore', 'pipe'], env: { ...process.env, TZ: zone } });
  const ended = once(child, 'close');
  let log = '';
  child.stderr.on('data', (data) => { log += data; });
  await eventually(() => /serving on.*\n/.test(log) || child.exitCode !== null);
  if (child.exitCode !== null) throw new Error(log);
  return {
    url: /https?:\/\/[^/]*\//.exec(log)[0],
    async stop() {
      child.kill();
      await ended;
    },
  };
}

export function viewOf(page) {
  const view = {
    // Maps each name in a table's body to the samples in its cells.
    table: (id) => page.run((body) => Object.fromEntries([...document.querySelectorAll(`#${body} tr:has(.name)`)]
      .map((row) => [row.querySelector('.name').textContent,
        [...row.querySelectorAll('td[title]')].map(({ title }) => parseInt(title.replaceAll(',', ''), 10))])), id),
    async selfSamples(...names) {
      const table = await view.table('functions');
      return names.map((name) => table[name]?.[0] ?? 0);
    },
    row: (id, name) => `#${id} tr:has(button[title^="${name}"])`,
    href: (selector) => page.run((s) => document.querySelector(s).href, selector),
    link: async () => Object.fromEntries(new URLSearchParams(new URL(await view.href('#link')).hash.slice(1))),
    value: (selector) => page.run((s) => document.querySelector(s).value, selector),
    focused: () => page.run(() => document.activeElement.id || document.activeElement.title),

    async tabTo(selector) {
      for (let i = 0; i < 60; i++) {
        if (await page.run((s) => document.activeElement?.matches(s), selector)) return;
        await page.press('Tab');
      }
      throw new Error(`Tab does not reach ${selector}`);
    },
    // x is a share of the graph's width.
    async clickFrame(x, depth) {
      const box = await page.box('#graph canvas');
      await page.drag(box.x + x * box.width, box.x + x * box.width, box.y + (depth + 0.5) * ROW_HEIGHT);
    },
    // Gives [red, green, blue, alpha] from above the labels.
    pixel: (x, depth) => page.run((share, y) => {
      const canvas = document.querySelector('#graph canvas');
      return [...canvas.getContext('2d').getImageData(share * canvas.width, y, 1, 1).data];
    }, x, depth * ROW_HEIGHT + 1),
  };
  return view;
}

// Runs each of checks, which are { name, run }, and then closes the page and the servers. With
// SCREENSHOTS=DIRECTORY, it saves a picture after each check. With CHECK=TEXT, it runs only the
// checks that have TEXT in their names.
export async function runChecks(page, servers, checks) {
  try {
    await page.send('Emulation.setTimezoneOverride', { timezoneId: 'America/Los_Angeles' });
    for (const [index, { name, run }] of checks.entries()) {
      if (!name.includes(process.env.CHECK ?? '')) continue;
      await page.resize(1280, 800);
      await page.theme('light');
      try {
        await run();
        // Some checks provoke failed requests. Any other error, such as a breach of the page's policy, is a fault.
        assert.deepEqual(page.errors.splice(0).filter(({ source }) => source !== 'network'), []);
        assert.deepEqual(page.requests.filter((asked) => !/^(data|file):|^https?:\/\/([^/]*@)?127\.0\.0\.1:/.test(asked)), []);
        console.log(`passed: ${name}`);
      } catch (error) {
        console.log(`FAILED: ${name}\n${error.stack}`);
        process.exitCode = 1;
      }
      if (process.env.SCREENSHOTS) await page.screenshot(`${process.env.SCREENSHOTS}/${index + 1}.png`);
    }
  } finally {
    await page.close();
    for (const server of servers) await server.stop();
  }
}
