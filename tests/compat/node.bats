#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# The release reads the native stacks of samples that also have a runtime's frames.
# shellcheck source=tests/compat/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

@test "the release reads the native frames of node's samples, from a monitor and a snapshot" {
	local stored native
	today start_faults --memory 64M
	monitored node -e 0
	today perfpin sync
	monitored node "$repo/tests/workloads/work.js" 0.1
	today perfpin sync
	today perfpin snapshot -o a.snap
	chmod 644 a.snap
	stored=$(today status_of .samples.stored)
	today has_samples 1 ';\(anonymous\) \(work.js\)' -i a.snap
	native=$(today samples ';Builtins_JSEntry;' --interpreter-frames)
	for source in default --input=a.snap; do
		equal "$(release samples . "$source")" "$stored"
		equal "$(count_in folded ';Builtins_JSEntry;')" "$native"
		equal "$(count_in folded 'work.js')" 0
	done
}
