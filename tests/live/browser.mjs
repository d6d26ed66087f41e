// SPDX-License-Identifier: MIT
// Headless Chromium, driven over its debugging pipe with a real mouse and keyboard.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';

const FLAGS = ['--headless', '--disable-gpu', '--disable-quic', '--no-first-run', '--disable-sync',
  '--disable-background-networking', '--disable-component-update', '--remote-debugging-pipe',
  '--no-proxy-server', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
  '--hide-scrollbars', '--allow-pre-commit-input', ...(process.getuid() === 0 ? ['--no-sandbox'] : [])];

const KEY_CODES = { Backspace: 8, Tab: 9, Enter: 13, Escape: 27, End: 35, Home: 36, ArrowLeft: 37, ArrowUp: 38,
  ArrowRight: 39, ArrowDown: 40, '/': 191 };

// Returns the first true value of attempt(). The deadline only ends a test that has failed.
export async function eventually(attempt) {
  for (const deadline = Date.now() + 120000; Date.now() < deadline;) {
    const result = await attempt();
    if (result) return result;
    await new Promise((resolve) => setTimeout(resolve, 10));
  }
  throw new Error(`never true: ${attempt}`);
}

export async function launch(directory, flags = []) {
  const child = spawn('chromium', [...FLAGS, ...flags, `--user-data-dir=${directory}/browser`],
    { stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe'] });
  const pending = new Map();
  const requests = [];
  const errors = [];
  const downloads = [];
  let unread = '';
  let sessionId;

  child.stdio[4].setEncoding('utf8').on('data', (data) => {
    const messages = (unread + data).split('\0');
    unread = messages.pop();
    for (const { id, method, params, ...reply } of messages.map((text) => JSON.parse(text))) {
      pending.get(id)?.(reply);
      if (method === 'Network.requestWillBeSent') requests.push(params.request.url);
      if (method === 'Browser.downloadWillBegin') downloads.push(params);
      if (method === 'Browser.downloadProgress') downloads.find(({ guid }) => guid === params.guid).state = params.state;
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

  await send('Browser.setDownloadBehavior', { behavior: 'allowAndName', downloadPath: directory, eventsEnabled: true });
  const { targetId } = await send('Target.createTarget', { url: 'about:blank' });
  ({ sessionId } = await send('Target.attachToTarget', { targetId, flatten: true }));
  for (const domain of ['Network', 'Runtime', 'Log']) await send(`${domain}.enable`);
  await send('Emulation.setFocusEmulationEnabled', { enabled: true });

  const mouse = (type, x, y) => send('Input.dispatchMouseEvent', { type, x, y, button: 'left', clickCount: 1 });
  const page = {
    requests,
    errors,
    send,
    resize: (width, height) =>
      send('Emulation.setDeviceMetricsOverride', { width, height, deviceScaleFactor: 1, mobile: false }),
    theme: (value) => send('Emulation.setEmulatedMedia', { features: [{ name: 'prefers-color-scheme', value }] }),
    run: async (code, ...values) => (await send('Runtime.evaluate', {
      expression: `(${code})(...${JSON.stringify(values)})`, returnByValue: true, awaitPromise: true,
    })).result.value,
    box: (selector) => page.run((s) => document.querySelector(s).getBoundingClientRect().toJSON(), selector),
    text: (selector) => page.run((s) => document.querySelector(s).textContent, selector),
    settle: () => eventually(() => {
      const thrown = errors.find(({ exception }) => exception);
      if (thrown) throw new Error(JSON.stringify(errors.splice(0)));
      // An SVG file is ready once its script has added the controls.
      return page.run(() => Boolean(document.querySelector('main[aria-busy=false], foreignObject')));
    }),
    async open(url) {
      // Without this, an address that differs only in its fragment would not load the page again.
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
      await page.run((s) => document.querySelector(s).scrollIntoView({ block: 'nearest' }), selector);
      const { x, y, width, height } = await page.box(selector);
      await page.drag(x + width / 2, x + width / 2, y + height / 2);
    },
    // Returns the name and the path of the file that a click saves.
    async download(selector) {
      const index = downloads.length;
      await page.click(selector);
      await eventually(() => ['completed', 'canceled'].includes(downloads[index]?.state));
      return { name: downloads[index].suggestedFilename, path: `${directory}/${downloads[index].guid}` };
    },
    async press(...keys) {
      for (const key of keys) {
        const event = { key, windowsVirtualKeyCode: KEY_CODES[key] };
        await send('Input.dispatchKeyEvent', { type: 'keyDown', ...event, text: { Enter: '\r', '/': '/' }[key] });
        await send('Input.dispatchKeyEvent', { type: 'keyUp', ...event });
      }
      await page.settle();
    },
    type: (text) => send('Input.insertText', { text }),
    // Replaces the text of a field, and does not press Enter.
    async fill(selector, text) {
      await page.click(selector);
      await page.run((s) => document.querySelector(s).select(), selector);
      await (text ? page.type(text) : page.press('Backspace'));
    },
    screenshot: async (path) => writeFileSync(path, (await send('Page.captureScreenshot')).data, 'base64'),
    async close() {
      sessionId = undefined;
      send('Browser.close');
      await once(child, 'exit');
    },
  };
  await page.resize(1280, 800);
  return page;
}
