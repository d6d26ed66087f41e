#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# Runs in the 6.1 guest, on what the newest clang built.
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/../live/helper.bash"

@test "a monitor with every kind of program counts each page fault, on its whole stack" {
	start_accounting -e page-faults,sched:sched_switch -c 1 --counter context-switches --net \
		--exclude idle --filter 'pid > 1 && cgroup != /a*'
	monitored faults 1 3
	perfpin sync
	monitored_in_background faults 500 3
	wait $!
	equal "$(samples '^faults;_start;.*;main;descend;descend;descend;touch$' -e page-faults --pid $!)" 500
	at_least "$(account "" .cpu_ns)" 1
	accounts_add_up
}
