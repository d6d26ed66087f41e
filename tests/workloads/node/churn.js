// SPDX-License-Identifier: MIT
// Keeps making, optimising, deoptimising and collecting code of one shape, so that new functions
// get the addresses of old ones. All names have the number that is the thread's name while they
// run. It needs --allow-natives-syntax and --expose-gc, and runs until it is killed.
const vm = require('vm');

function source(id) {
  return `(function () {
    function inner_${id}(sum, by) { for (let i = 0; i < 40; i++) sum = (sum * 31 + by) | 0; return sum; }
    function middle_${id}(sum, by) { return inner_${id}(sum, by) ^ 1; }
    function outer_${id}(turns, by, pause) {
      let sum = 0;
      while (turns--) sum = middle_${id}(sum, by);
      pause?.();
      return sum;
    }
    return [outer_${id}, middle_${id}, inner_${id}];
  })()`;
}

for (let id = 100000; ; id++) {
  process.title = `n${id}`;
  const functions = id % 2 ? (0, eval)(source(id)) : vm.runInThisContext(source(id), { filename: `s_${id}.js` });
  const [outer] = functions;
  for (const f of functions) %PrepareFunctionForOptimization(f);
  outer(300, 1);
  if (id % 3) %CompileBaseline(outer);
  outer(300, 1);
  %OptimizeFunctionOnNextCall(outer);
  outer(20000, 1);
  outer(1, 1, () => gc(id % 8 ? { type: 'minor' } : undefined));
  outer(300, 0.5);
}
