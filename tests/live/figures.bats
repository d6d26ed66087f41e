#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# Figures and warnings that must agree with what happened: comparisons, gaps, idle time and health.
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

now() {
	date -u +%FT%T.%NZ
}

# The lines of a folded comparison whose two counts differ.
changes() {
	perfpin report -f folded "$@" >compared
	at_least "$(wc -l <compared)" 1
	awk '$(NF - 1) != $NF' compared
}

has_file() {
	compgen -G "$1" >/dev/null
}

@test "a snapshot shows no change against its own interval" {
	only_on_host "does not depend on the kernel"
	start_faults --window 1h
	monitored faults 1000
	from=$(now)
	monitored faults 300
	to=$(now)
	monitored faults 2000

	perfpin snapshot --from "$from" --to "$to" -o between.snap 2>warnings
	perfpin snapshot --to "$to" -o before.snap 2>>warnings
	perfpin snapshot --from "$from" -o since.snap 2>>warnings
	equal "$(<warnings)" ""
	equal "$(samples ';touch$' -i between.snap)" 300
	equal "$(samples ';touch$' -i before.snap)" 1300
	equal "$(samples ';touch$' -i since.snap)" 2300
	equal "$(changes --from "$from" --to "$to" --base between.snap)" ""
	equal "$(changes --to "$to" --base before.snap)" ""
	equal "$(changes -i since.snap --to "$to" --base between.snap)" ""
}

@test "where single samples are overwritten, a snapshot widens as a report does, and says so" {
	only_on_host "does not depend on the kernel"
	start_faults --window 100ms --memory 2M
	from=$(now)
	monitored taskset -c 0 faults 300
	to=$(now)
	sleep 0.1 # at least to the end of that window
	monitored taskset -c 0 faults 50000

	perfpin snapshot --from "$from" --to "$to" -o wide.snap 2>warnings
	contains "$(<warnings)" "widened to whole windows"
	equal "$(samples ';touch$' -i wide.snap)" 300
	equal "$(changes --from "$from" --to "$to" --base wide.snap)" ""
}

@test "time that some snapshot covers, or that is before the monitor, is no gap" {
	only_on_host "does not depend on the kernel"
	start_faults --window 100ms
	for service in shop web; do
		sleep 0.4 # longer than a gap that would be put down to the clocks
		from=$(now)
		inside "$service.service" faults 10
		perfpin snapshot --unit "$service" --from "$from" -o "$service.snap"
	done
	perfpin snapshot -o all.snap

	run -0 perfpin report -i shop.snap web.snap
	contains "$output" "have 1 gap"
	run -0 perfpin report -i shop.snap web.snap all.snap
	[[ $output != *gap* ]]
	run -0 perfpin report -i all.snap --last 1h
	contains "$output" "the monitor started at"
	[[ $output != *gap* ]]
}

# bats test_tags=6-12
@test "right after an OOM kill, the archive has the time up to it and no gap" {
	only_in_guest
	mkdir "$cgroup/shop.service"
	for parent in /sys/fs/cgroup "$sandbox_cgroup" "$cgroup"; do
		echo +memory >"$parent/cgroup.subtree_control"
	done
	echo 8M >"$cgroup/shop.service/memory.max"
	start_accounting -e faults -c 1 --unwind fp --window 1h
	# An agent writes the open window as it stops, so the archive has a file from before the kill.
	start_agent --archive archive
	eventually grep -q "looking after" agent.log
	kill_agent TERM
	start_agent --archive archive --snapshot-on oom
	inside shop.service faults 100
	run -137 inside shop.service "$(command -v dd)" if=/dev/zero of=/dev/null bs=64M count=1
	eventually has_file 'archive/*.oom.shop.service.snap'

	ended=$(perfpin stat --unit shop --json | jq -r '.cgroups[0].oom_killed_ns / 1e9 + 1 | floor | todate')
	equal "$(samples ';touch$' -i archive --unit shop --to "$ended" --last 1h)" 100
	[[ $(<warnings) != *gap* ]]
	equal "$(samples ';touch$' -i archive/*.oom.*.snap --to "$ended")" 100
	equal "$(<warnings)" ""
}

# bats test_tags=6-1
@test "pprof leaves out idle time, and keeps the softirqs that interrupt it" {
	only_in_guest
	# CPU 1 has no task, and receives what CPU 0 sends.
	set_until_teardown /sys/class/net/lo/queues/rx-0/rps_cpus 2
	perfpin start --cpu 1 -F 999 --max-cgroups 0 --unwind fp --readers nogroup
	send_and_look() {
		taskset -c 0 traffic udp 4 300 100 >/dev/null
		has_samples 1 '^swapper/1;.*;net_rx_action_'
	}
	eventually send_and_look
	perfpin snapshot --comm swapper/1 -o idle.snap

	all=$(samples . -i idle.snap)
	work_done=$(count_in folded ';(handle_softirqs|__do_softirq)_')
	perfpin report -i idle.snap -f pprof | gunzip >profile.pb
	within "$work_done" 1 $((all - 1))
	grep -aq "$work_done samples\\? from 1 process.*; $((all - work_done)) samples of idle CPUs are left out" profile.pb
	grep -aq net_rx_action profile.pb
}

@test "a monitor is unhealthy while its stacks wait for a table, and healthy again after sync" {
	only_on_host "does not depend on the kernel"
	cp "$sandbox/bin/faults" deployed
	start_faults --filter 'comm == deployed'
	perfpin status --check
	monitored ./deployed 500
	start_server

	run -1 perfpin status --check
	contains "$output" "stacks are waiting for an unwind table; run 'perfpin sync default'"
	contains "$(perfpin list)" unhealthy
	contains "$(get /metrics)" 'perfpin_healthy{monitor="default"} 0'
	run -22 get /healthz

	perfpin sync
	monitored ./deployed 100
	perfpin status --check
	equal "$(get /healthz)" ok
}
