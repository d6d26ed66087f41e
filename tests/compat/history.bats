#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# The release knows nothing of the cgroups' history, or of memory growth.
# shellcheck source=tests/compat/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

# history_has_ms LEAST MOST: of the CPU time of the cgroup "shop".
history_has_ms() {
	within "$(today account /shop .cpu_ns --last 1h)" $(($1 * 1000000)) $(($2 * 1000000))
}

# spins_into_history: the history gets this run, and nothing from before it.
spins_into_history() {
	local before used
	before=$(cpu_usage_us /shop)
	# cpu.stat can give a cgroup up to a tick from before a task entered it, which must be under 3%.
	inside shop spin 200
	used=$((($(cpu_usage_us /shop) - before) / 1000))
	eventually history_has_ms $((used * 97 / 100)) $((used * 103 / 100 + 1))
	today account /shop '.run_queue_ns != null'
}

has_no_history() {
	today account /shop '.cpu_ns > 0 and .run_queue_ns == null and .oom_kills == null' "$@"
	run -1 today perfpin stat --last 1h "$@"
	contains "$output" "no history of cgroups"
}

@test "an upgrade begins a history, which a rollback ends and the next upgrade begins again" {
	release start_accounting --unwind fp
	inside shop spin 100
	has_no_history
	today perfpin upgrade
	spins_into_history

	release perfpin snapshot >by-release.snap
	has_no_history -i by-release.snap
	today perfpin snapshot >by-today.snap
	equal "$(release account /shop .cpu_ns -i by-today.snap)" "$(today account /shop .cpu_ns)"
	release start_agent
	has_no_history --socket socket
	kill_agent TERM

	release perfpin upgrade
	inside shop spin 100
	has_no_history
	today perfpin upgrade
	eventually today account /shop '.run_queue_ns != null'
	spins_into_history
	release perfpin stop
	root_is_empty
}

@test "a history is not added to the release's monitor beyond the memory that it was given" {
	release start_accounting --unwind fp --memory 2M
	inside shop spin 20
	today perfpin upgrade
	has_no_history
	today status_is '.memory_bytes <= 2 * 1048576'
}

@test "the release reads, upgrades and stops a monitor that samples memory growth" {
	today start_faults -e memory-growth/period=4K/
	monitored faults 100
	today perfpin sync
	grown=$(today samples ';touch$' -e memory-growth)
	at_least "$grown" 409600
	today perfpin snapshot >a.snap
	equal "$(release samples ';touch$')" 100
	equal "$(release samples ';touch$' -i a.snap)" 100

	release perfpin upgrade
	monitored faults 100
	today perfpin upgrade
	monitored faults 100
	equal "$(today samples ';touch$' -e memory-growth)" $((2 * grown))
	release perfpin stop
	root_is_empty
}
