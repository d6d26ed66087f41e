#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# What the first release does with a monitor that records waits, and the reverse.
# shellcheck source=tests/compat/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

sleep_once() {
	monitored "$build/tests/programs/waiter" sleep 50 >/dev/null
}

# Prints how many of those sleeps today's perfpin finds.
sleeps() {
	today perfpin tail -e off-cpu --json "$@" 2>/dev/null |
		jq -s 'map(select(.comm == "waiter" and .state == "sleeping")) | length'
}

@test "the release reads, syncs and stops a monitor with waits, and its upgrade only pauses them" {
	today start_faults -e off-cpu
	monitored faults 10
	sleep_once
	equal "$(release samples ';touch$')" 10
	today perfpin snapshot -o today.snap
	equal "$(release samples ';touch$' -i today.snap)" 10
	equal "$(sleeps -i today.snap)" 1
	release perfpin snapshot -o release.snap
	run -1 today perfpin report -e off-cpu -i release.snap

	release perfpin sync
	sleep_once
	equal "$(sleeps --last 1h)" 2
	release perfpin upgrade
	today status_is 'any(.problems[]; contains("older perfpin"))'
	sleep_once
	today perfpin upgrade
	sleep_once
	equal "$(sleeps --last 1h)" 3

	release perfpin stop
	root_is_empty
}

@test "the release manages a monitor that has no event but off-cpu" {
	today start -e off-cpu
	release status_is '.events == ["dummy"] and .samples.seen == 0'
	release perfpin sync
	release perfpin upgrade
	today perfpin upgrade
	sleep_once
	equal "$(sleeps --last 1h)" 1
	release perfpin stop
	root_is_empty
}

@test "an upgrade adds waits to the release's monitor, and keeps its samples" {
	release start_faults
	monitored faults 10
	today perfpin upgrade -e page-faults,off-cpu
	sleep_once
	equal "$(sleeps --last 1h)" 1
	equal "$(release samples ';touch$')" 10
}
