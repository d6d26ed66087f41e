// SPDX-License-Identifier: MIT
// Faults in touch() under 40 JavaScript frames, each of another function. Prints the nanoseconds
// for a fault, in the fastest of ten rounds. With the argument "hot", V8 optimises them first.
const FAULTS = 5000;
const PAGE = 4096;

function touch(memory, stride) {
  const began = process.hrtime.bigint();
  let sum = 0;
  for (let i = 1; i <= FAULTS; i++) sum += memory[i * stride];
  return Number(process.hrtime.bigint() - began) / FAULTS + sum;
}

const levels = Array.from({ length: 38 }, (_, i) => `function level${i + 1}(a, b) { return level${i}(a, b) + 0; }`);
const outermost = new Function('level0', `${levels.join('\n')}; return level38;`)(touch);

const fresh = Array.from({ length: 10 }, () => new Uint8Array(2 * FAULTS * PAGE));
const warm = new Uint8Array(1);
if (process.argv[2] === 'hot') for (let i = 0; i < 20000; i++) outermost(warm, 0);

// A timer has few frames of node's own under it.
setTimeout(() => console.log(Math.min(...fresh.map((memory) => outermost(memory, PAGE))).toFixed(1)));
