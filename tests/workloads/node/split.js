// SPDX-License-Identifier: MIT
// Two small callers of one function, which take 3/4 and 1/4 of the time. V8 inlines all three.
// It runs for as many milliseconds of CPU time as the argument says.
function mix(sum, turns) {
  while (turns--) sum = (Math.imul(sum, 31) + turns) | 0;
  return sum;
}

const three = (sum) => mix(sum, 1500);
const one = (sum) => mix(sum, 500);

function batch(sum) {
  for (let i = 0; i < 200; i++) sum = one(three(sum));
  return sum;
}

function main(end) {
  let sum = 0;
  while (process.cpuUsage().user < end) sum = batch(sum);
  return sum;
}

main(process.cpuUsage().user + 1000 * process.argv[2]);
