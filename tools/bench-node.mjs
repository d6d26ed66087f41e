// SPDX-License-Identifier: MIT
// bench-node.mjs CPUPROFILE REPORT: compares the shares of the ten hottest functions in a profile
// from `node --cpu-prof` with those in perfpin's JSON report of the same run, which must have
// --interpreter-frames.
//
// Each sample counts for its innermost JavaScript function. V8 gives collections no stack, and
// tells when it runs no JavaScript, so both are left out of both.
//
// V8's profiler has two blind spots, so perfpin's samples are also counted as it would count them:
// - It gives the interrupted frame to the function that was compiled, never to one inlined in it.
// - It skips the frame at the frame pointer. Under a builtin that has made no frame of its own,
//   that is the caller's. The report does not tell which builtins those are, so this takes all
//   that optimised code calls directly, except the methods of JavaScript's own classes.
import { readFileSync } from 'node:fs';
import { basename } from 'node:path';

const [theirs, ours] = process.argv.slice(2).map((path) => JSON.parse(readFileSync(path)));

function shares(samples) {
  const named = samples.filter(([name]) => name);
  const total = named.reduce((sum, [, count]) => sum + count, 0);
  const byName = new Map();
  for (const [name, count] of named) byName.set(name, (byName.get(name) ?? 0) + 100 * count / total);
  return byName;
}

function theirShares() {
  const names = new Map();
  // A node comes before its children.
  for (const { id, callFrame: { functionName, url }, children = [] } of theirs.nodes) {
    if (url) names.set(id, `${functionName || '(anonymous)'} (${url.startsWith('node:') ? url : basename(url)})`);
    for (const child of children) names.set(child, names.get(id));
  }
  return shares(theirs.samples.map((id) => [names.get(id), 1]));
}

const isJavaScript = (frame) => / \((node:[\w/]+|[^ ]*\.[cm]?js)\)$/.test(frame);
const isCollecting = (frame) => /Heap::(CollectGarbage|PerformGarbageCollection)/.test(frame);
const isFrameless = (frame) => /^Builtins_(?!.*Prototype)/.test(frame);

// Stacks are innermost first, and the functions of a frame come before its native frame.
const innermostFunction = (stack) => stack.find(isJavaScript);

function asV8Does(stack) {
  const first = stack.findIndex(isJavaScript);
  const code = stack.findIndex((frame, index) => index > first && !isJavaScript(frame));
  if (first < 0 || !stack[code]?.startsWith('[anon]')) return stack[first];
  if (first === 0) return stack[code - 1];
  if (first === 1 && isFrameless(stack[0])) return innermostFunction(stack.slice(code));
  return stack[first];
}

function ourShares(functionOf) {
  const running = ours.stacks.filter(({ stack }) => !stack.some(isCollecting));
  return shares(running.map(({ stack, samples }) => [functionOf(stack), samples]));
}

const their = theirShares();
const columns = [innermostFunction, asV8Does].map(ourShares);
const worst = columns.map(() => 0);
const cell = (share, width) => `${share.toFixed(1).padStart(width)}%`;
for (const [name, share] of [...their].sort((a, b) => b[1] - a[1]).slice(0, 10)) {
  const our = columns.map((column) => column.get(name) ?? 0);
  our.forEach((ourShare, i) => { worst[i] = Math.max(worst[i], Math.abs(ourShare - share)); });
  console.log(`${cell(our[0], 7)} ${cell(our[1], 9)} ${cell(share, 9)}  ${name}`);
}
const [{ samples, stacks }] = ours.runtimes;
const percent = (count) => `${(100 * count / samples).toFixed(2)}%`;
console.log(`at most ${worst[0].toFixed(1)} points apart, or ${worst[1].toFixed(1)} as V8 does; of ${samples} stacks, ` +
  `${percent(stacks.broken)} are cut off, and ${percent(stacks.unnamed)} have an unnamed function`);
