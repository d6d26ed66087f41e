#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# The release knows nothing of runtimes, and must still find every sample with its native stack.
# shellcheck source=tests/compat/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

# Runs the workload once for `sync`, and once more for 200 faults in Python.
sample_python() {
	cp "$repo/tests/workloads/cases.py" .
	monitored /usr/bin/python3 cases.py shapes
	today perfpin sync
	since=$(mark_time)
	monitored /usr/bin/python3 cases.py shapes
}

has_native_stacks() {
	at_least "$(samples '^python3;_start;.*;_PyEval_EvalFrameDefault;mmap' --from "$since" "$@")" 200
	equal "$(count_in folded cases.py)" 0
	equal "$(samples . "$@")" "$(today status_of .samples.stored)"
}

has_python_stacks() {
	at_least "$(samples ';shapes \(cases.py\);.*touch \(cases.py\);mmap' --from "$since" "$@")" 200
}

@test "the release reads the native stacks of samples that have Python frames" {
	today start_faults --counter context-switches
	sample_python
	today perfpin snapshot -o today.snap
	release perfpin snapshot -o release.snap
	chmod 644 ./*.snap
	release has_native_stacks
	release has_native_stacks -i today.snap
	today has_native_stacks -i release.snap
	today has_python_stacks -i today.snap
}

@test "the release's monitor gets Python frames from an upgrade, and keeps its stacks through a rollback" {
	release start_faults
	today perfpin upgrade
	sample_python
	today has_python_stacks
	release perfpin upgrade
	since=$(mark_time)
	monitored /usr/bin/python3 cases.py shapes
	release has_native_stacks
}
