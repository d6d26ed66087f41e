// SPDX-License-Identifier: MIT
// Blocks the event loop for good, deep in recursion.
function waitForever() {
	Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
}

function descend(levels) {
	return levels > 1 ? descend(levels - 1) + 1 : waitForever();
}

setTimeout(function onTimer() {
	descend(300);
});
