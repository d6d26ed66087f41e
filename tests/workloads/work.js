// SPDX-License-Identifier: MIT
// Compiled JavaScript, built-ins and the collector, for as many seconds as the argument says.
function fib(n) {
  return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

for (const end = Date.now() + 1000 * process.argv[2]; Date.now() < end;) {
  const rows = Array.from({ length: 2000 }, (_, i) => ({ n: fib(i % 18), s: `${i}` }));
  JSON.parse(JSON.stringify(rows)).sort((a, b) => a.n - b.n);
}
