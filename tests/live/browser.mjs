// SPDX-License-Identifier: MIT
// Headless Chromium, driven over its debugging pipe with a real mouse and keyboard.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';

const FLAGS = ['--headless', '--disable-gpu', '--disable-quic', '--no-first-run', '--disable-sync',
  '--disable-background-networking', '--disable-component-update', '--remote-debugging-pipe',
  '--hide-scrollbars', ...(process.getuid() === 0 ? ['--no-sandbox'] : [])];

export async function launch(directory, width = 1280, height = 720) {
  const child = spawn('chromium', [...FLAGS, `--user-data-dir=${directory}/browser`],
    { stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe'] });
  const pending = new Map();
  const requests = [];
  const errors = [];
  let unread = '';
  let sessionId;

  child.stdio[4].setEncoding('utf8').on('data', (data) => {
    const messages = (unread + data).split('\0');
    unread = messages.pop();
    for (const { id, method, params, ...reply } of messages.map((text) => JSON.parse(text))) {
      pending.get(id)?.(reply);
      if (method === 'Network.requestWillBeSent') requests.push(params.request.url);
      if (method === 'Runtime.exceptionThrown') errors.push(params.exceptionDetails);
      if (method === 'Log.entryAdded' && params.entry.level === 'error') errors.push(params.entry);
    }
  });

  async function send(method, params = {}) {
    const { result, error } = await new Promise((resolve) => {
      pending.set(pending.size + 1, resolve);
      child.stdio[3].write(`${JSON.stringify({ id: pending.size, method, params, sessionId })}\0`);
    });
    if (error || result.exceptionDetails) throw new Error(JSON.stringify(error ?? result.exceptionDetails));
    return result;
  }

  const { targetId } = await send('Target.createTarget', { url: 'about:blank' });
  ({ sessionId } = await send('Target.attachToTarget', { targetId, flatten: true }));
  for (const domain of ['Network', 'Runtime', 'Log']) await send(`${domain}.enable`);
  await send('Emulation.setDeviceMetricsOverride', { width, height, deviceScaleFactor: 1, mobile: false });

  const mouse = (type, x, y) => send('Input.dispatchMouseEvent', { type, x, y, button: 'left', clickCount: 1 });
  const page = {
    requests,
    errors,
    run: async (code, ...values) => (await send('Runtime.evaluate', {
      expression: `(${code})(...${JSON.stringify(values)})`, returnByValue: true, awaitPromise: true,
    })).result.value,
    box: (selector) => page.run((s) => document.querySelector(s).getBoundingClientRect().toJSON(), selector),
    async settle() {
      const deadline = Date.now() + 120000;
      while (await page.run(() => document.querySelector('main')?.ariaBusy) !== 'false') {
        if (Date.now() > deadline) throw new Error(`the page never loaded: ${JSON.stringify(errors)}`);
        await new Promise((resolve) => setTimeout(resolve, 20));
      }
    },
    async open(url) {
      await send('Page.navigate', { url: 'about:blank' });
      await send('Page.navigate', { url });
      await page.settle();
    },
    async drag(from, to, y) {
      await mouse('mousePressed', from, y);
      await mouse('mouseMoved', to, y);
      await mouse('mouseReleased', to, y);
      await page.settle();
    },
    async click(selector) {
      const { x, y, width, height } = await page.box(selector);
      await page.drag(x + width / 2, x + width / 2, y + height / 2);
    },
    type: (text) => send('Input.insertText', { text }),
    screenshot: async (path) => writeFileSync(path, (await send('Page.captureScreenshot')).data, 'base64'),
    async close() {
      sessionId = undefined;
      send('Browser.close');
      await once(child, 'exit');
    },
  };
  return page;
}
