#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# The release knows nothing of runtimes, and must still find every sample with its native stack.
# shellcheck source=tests/compat/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

# Runs the workload again, and leaves the time before it in $since.
run_python_again() {
	since=$(mark_time)
	monitored /usr/bin/python3 cases.py shapes
}

# Runs the workload once for `sync`, and once more for 200 faults in Python.
sample_python() {
	cp "$repo/tests/workloads/cases.py" .
	monitored /usr/bin/python3 cases.py shapes
	today perfpin sync
	run_python_again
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
	run_python_again
	release has_native_stacks
}

@test "the release's sync and sampler live with a runtime's descriptor in the cache and the pool" {
	PERFPIN_CACHE=$work/cache
	today start_faults
	sample_python
	grep -q "CPython 3" cache/*/*.unwind-*

	# The release adds a table of its own to the pool, and leaves the descriptor in use.
	monitored frames
	release perfpin sync
	monitored_in_background frames
	wait $!
	equal "$(release samples '^frames;_start;.*;main;.*;touch$' --pid $!)" 8
	run_python_again
	release has_native_stacks
	today has_python_stacks

	# With the events gone, its sync loads its own sampler, which gets the table with the descriptor.
	rm "$PERFPIN_ROOT"/default/private/generation-1/{heartbeat,event}*
	eventually today status_is 'all(.cpus[]; .state != "measured")'
	release perfpin sync
	run_python_again
	release has_native_stacks

	today perfpin upgrade
	run_python_again
	today has_python_stacks
}

@test "today's sync adds the descriptor to a table that the release's sync loaded first" {
	PERFPIN_CACHE=$work/cache
	today start_faults
	cp "$repo/tests/workloads/cases.py" .
	monitored /usr/bin/python3 cases.py shapes
	release perfpin sync
	run_python_again
	release has_native_stacks
	today perfpin sync
	run_python_again
	today has_python_stacks
}
