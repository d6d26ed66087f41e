#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# Replacing a running monitor's programs and settings.
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

# bats test_tags=6-1,core
@test "across upgrades under load, page faults are neither lost nor counted twice" {
	upgrades=$(on_host_or_guest 30 8)
	start_faults
	monitored_in_background faults 0 >made
	workload=$!
	for ((i = 0; i < upgrades; i++)); do
		perfpin upgrade
	done
	kill -TERM "$workload"
	wait "$workload"
	read -r made _ <made
	at_least "$made" 10000
	equal "$(samples ';touch$')" "$made"
	status_is ".generation == $upgrades + 1 and all(.cpus[]; .state != \"not measured\")"
	accounts_add_up
	equal "$(find "$PERFPIN_ROOT" -name 'generation-*' | wc -l)" 1
}

@test "an upgrade changes rate and scope and keeps the history; a new layout is refused" {
	mkdir "$cgroup"/{a,b}
	perfpin start -e faults -c 1 --cgroup "$cgroup/a" --readers nogroup --cpu 0-1 --unwind fp
	(exec_in_cgroup "$cgroup/a" faults 1000)
	perfpin upgrade --cgroup "$cgroup/b" -c 10 --cpu 0
	(exec_in_cgroup "$cgroup/a" taskset -c 0 faults 1000)
	(exec_in_cgroup "$cgroup/b" taskset -c 1 faults 1000)
	(exec_in_cgroup "$cgroup/b" taskset -c 0 paths 1000)
	equal "$(samples ';touch$')" 1000
	within "$(count_in folded ';(hot|cold)$')" 180 220
	status_is '.healthy and .period == 10 and [.cpus[].state] == ["measured", "not selected"]'
	# Shares go by events, not by samples: 2,000 of a little over 3,000.
	within "$(perfpin report | awk '/ (hot|cold)$/ { share += $1 } END { print int(share) }')" 52 68

	refuses 1 "--memory needs a new layout" perfpin upgrade --memory 1M
	refuses 1 "--window needs a new layout" perfpin upgrade --window 1s
	refuses 1 "--event needs a new layout" perfpin upgrade -e cs
	perfpin sync
	status_is '.generation == 2'
}
