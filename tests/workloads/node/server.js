// SPDX-License-Identifier: MIT
// An HTTP server on the loopback, which prints its port, and ends at a request for /quit. With a
// port for an argument, it is instead the client, and makes that many requests.
const http = require('http');

const products = Array.from({ length: 300 }, (_, id) => ({ id, name: `<item ${id * 7919 % 1000}>`, price: id * 31 % 97 }));

function escapeHtml(text) {
  let escaped = '';
  for (const character of text) escaped += character === '<' ? '&lt;' : character === '>' ? '&gt;' : character;
  return escaped;
}

function renderRow({ name, price }) {
  return `<tr><td>${escapeHtml(name)}</td><td>${price.toFixed(2)}</td></tr>`;
}

function search(query) {
  return products.filter(({ name }) => name.includes(query)).sort(function byPrice(a, b) { return a.price - b.price; });
}

function handle(request, response) {
  const url = new URL(request.url, 'http://localhost');
  if (url.pathname === '/quit') process.exit();
  response.setHeader('Content-Type', 'text/html');
  response.end(search(url.searchParams.get('q')).map(renderRow).join('\n'));
}

async function load(port, requests) {
  const agent = new http.Agent({ keepAlive: true });
  const get = (path) => new Promise((done) => {
    http.get({ host: '127.0.0.1', port, path, agent }, (response) => response.resume().on('end', done)).on('error', done);
  });
  await Promise.all(Array.from({ length: 16 }, async () => {
    while (requests-- > 0) await get(`/search?q=${requests % 10}`);
  }));
  await get('/quit');
}

if (process.argv[2]) {
  load(process.argv[2], Number(process.argv[3]));
} else {
  const server = http.createServer(handle).listen(0, '127.0.0.1', () => console.log(server.address().port));
}
