// SPDX-License-Identifier: MIT
// bench-node.mjs CPUPROFILE REPORT: compares the shares of the ten hottest functions in a profile
// from `node --cpu-prof` with those in perfpin's JSON report of the same run.
//
// Each sample counts for its innermost JavaScript function. V8 gives collections no stack, and
// tells when it runs no JavaScript, so both are left out of both.
import { readFileSync } from 'node:fs';
import { basename } from 'node:path';

const [theirs, ours] = process.argv.slice(2).map((path) => JSON.parse(readFileSync(path)));

function shares(samples) {
  const total = samples.reduce((sum, [, count]) => sum + count, 0);
  const byName = new Map();
  for (const [name, count] of samples) byName.set(name, (byName.get(name) ?? 0) + 100 * count / total);
  return byName;
}

function theirSamples() {
  const names = new Map();
  // A node comes before its children.
  for (const { id, callFrame: { functionName, url }, children = [] } of theirs.nodes) {
    if (url) names.set(id, `${functionName || '(anonymous)'} (${url.startsWith('node:') ? url : basename(url)})`);
    for (const child of children) names.set(child, names.get(id));
  }
  return theirs.samples.map((id) => [names.get(id), 1]).filter(([name]) => name);
}

const isJavaScript = (frame) => / \((node:.*|.*\.[cm]?js)\)$/.test(frame);
const isCollecting = (frame) => /Heap::(CollectGarbage|PerformGarbageCollection)/.test(frame);
const ourSamples = ours.stacks.filter(({ stack }) => !stack.some(isCollecting))
  .map(({ stack, samples }) => [stack.find(isJavaScript), samples]).filter(([name]) => name);

const [their, our] = [shares(theirSamples()), shares(ourSamples)];
let worst = 0;
for (const [name, share] of [...their].sort((a, b) => b[1] - a[1]).slice(0, 10)) {
  const ourShare = our.get(name) ?? 0;
  worst = Math.max(worst, Math.abs(ourShare - share));
  console.log(`${ourShare.toFixed(1).padStart(7)}% ${share.toFixed(1).padStart(9)}%  ${name}`);
}
const [{ samples, stacks }] = ours.runtimes;
const percent = (count) => `${(100 * count / samples).toFixed(2)}%`;
console.log(`at most ${worst.toFixed(1)} points apart; of ${samples} stacks, ${percent(stacks.broken)} are cut off, ` +
  `and ${percent(stacks.unnamed)} have an unnamed function`);
