#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# The --filter expressions, as the kernel evaluates them.
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

# bats test_tags=6-1
@test "the kernel's filter agrees with a reference on random expressions" {
	count=$(on_host_or_guest 2000 300)
	filter_agrees "$count" >verdicts
	read -r accepted rejected <verdicts
	at_least "$accepted" $((16 * count))
	at_least "$rejected" $((16 * count))
}

@test "each field selects real samples, and an upgrade changes the filter" {
	mkdir "$cgroup"/{a,ab,b}
	cp "$sandbox/bin/faults" a-long-name-for-faults
	start_faults --filter "mode == user && period == 1 && addr >= 0x10000 && (comm == a-long-n* ||
		uid == nobody && cpu == 1 || cgroup in ($cgroup/a, '$(cgroup_path)/b*'))"
	monitored ./a-long-name-for-faults 1
	(exec_in_cgroup "$cgroup/a" faults 10)
	(exec_in_cgroup "$cgroup/b" faults 100)
	monitored setpriv --reuid nobody taskset -c 1 faults 1000
	monitored setpriv --reuid nobody taskset -c 0 faults 2
	monitored taskset -c 1 faults 20
	(exec_in_cgroup "$cgroup/ab" faults 200)
	equal "$(samples ';touch$')" 1111
	equal "$(count_in folded '_\[k\]')" 0
	accounts_add_up

	mkfifo go
	monitored_in_background sh -c 'read -r _ <go; exec faults 3000'
	# This filter has the largest number of comparisons that is allowed.
	perfpin upgrade --filter "pid == $! && tid <= $! && !(addr in ($(seq -s , 62)))"
	monitored faults 5
	echo >go
	wait $!
	equal "$(samples ';touch$')" 4111
	status_is ".filter | startswith(\"pid == $!\")"
}
