// SPDX-License-Identifier: MIT
// Faults ten times in touch() for each way of getting there. It needs --allow-natives-syntax, to
// choose the tiers. The argument is an addon that calls its argument.
const { Worker, isMainThread } = require('worker_threads');
const v8 = require('v8');
const vm = require('vm');

// A huge page apart, so that each first read is a fault.
const STRIDE = 2 << 20;
const FAULTS = 10;
const memory = new Uint8Array(200 * STRIDE);
let at = STRIDE;
let step = 0;

function touch() {
  return memory[at += step];
}

// Warms a function up without faults, compiles it, and calls it with them.
function run(caller, compile = () => {}) {
  step = 0;
  %PrepareFunctionForOptimization(caller);
  for (let i = 0; i < 3; i++) caller();
  compile(caller);
  caller();
  step = STRIDE;
  for (let i = 0; i < FAULTS; i++) caller();
}

function middle() {
  return touch() + 1;
}

function recurse(depth) {
  return depth ? recurse(depth - 1) + 1 : touch();
}

class Shape {
  constructor() {
    touch();
  }

  static get area() {
    return touch();
  }
}

function* generate() {
  yield touch();
}

function tiers() {
  run(function interpreted() { return middle(); });
  run(function baseline() { return middle(); }, (f) => %CompileBaseline(f));
  %PrepareFunctionForOptimization(middle);
  %PrepareFunctionForOptimization(touch);
  run(function optimised() { return middle(); }, (f) => %OptimizeFunctionOnNextCall(f));
}

// Maglev records inlining only at calls, so it is off for the rest. Here it inlines a caller.
function midTier() {
  const callee = () => touch();
  const inlined = () => callee() + 1;
  %NeverOptimizeFunction(callee);
  %PrepareFunctionForOptimization(inlined);
  v8.setFlagsFromString('--maglev');
  run(function maglev() { return inlined() * 2; }, eval('(f) => %OptimizeMaglevOnNextCall(f)'));
}

// The closure never points to the code that takes over a running loop.
function loop() {
  let sum = 0;
  for (let i = 0; i < 100 + FAULTS; i++) {
    if (i === 50) %OptimizeOsr();
    step = STRIDE * +(i >= 100);
    sum += middle();
  }
  return sum;
}

function calls() {
  const names = {};
  names.inferred = function () { return touch(); };
  run(names.inferred);
  run(function constructs() { return new Shape(); });
  run(function gets() { return Shape.area; });
  run(function resumes() { return [...generate()]; });
  run(function maps() { return [1].map(function element() { return touch(); }); });
  run(function parses() { return JSON.parse('1', function revive() { return touch(); }); });
  run(function größe() { return (function 大きさ() { return touch(); })(); });
  run(eval('(function evaluated() { return touch(); })'));
  // The file's name is a concatenation, part of which is a slice.
  const filename = `/${process.execPath}/${'-some-long-script.js'.slice(1)}`;
  run(vm.runInThisContext('(touch) => function scripted() { return touch(); }', { filename })(touch));
  run(function deep() { return recurse(300); });
}

function addon() {
  const module = { exports: {} };
  process.dlopen(module, process.argv[2]);
  run(function native() { return module.exports.call(function back() { return touch(); }); });
}

if (isMainThread) {
  tiers();
  %PrepareFunctionForOptimization(loop);
  loop();
  calls();
  addon();
  if (process.execArgv.includes('--no-maglev')) midTier();
  new Worker(__filename);
} else {
  run(function worker() { return touch(); });
}
