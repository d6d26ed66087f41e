#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# Kinds of event, exclusion, and counters.
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

# Prints for each counter its events per microsecond, over all samples.
rates() {
	perfpin tail --json | jq -sr '. as $samples | .[0].counters | keys_unsorted[] as $name |
		$samples | map(select(.counters[$name])) |
		(map(.counters[$name]) | add) * 1000 / (map(.counters_ns) | add) | round'
}

@test "what an event cannot do is refused, with what to do instead" {
	if [[ $(perfpin events --json | jq 'any(.events[]; .name == "cycles")') == false ]]; then
		refuses 1 "not supported here: like most virtual machines" start -e cycles
		refuses 1 "try cpu-clock" start --counter cycles
		refuses 1 "this host cannot count ref-cycles" perfpin events ref-cycles
	fi
	refuses 1 "the software PMU cannot apply exclude_kernel" start --counter task-clock:u
	refuses 2 "did you mean sched:sched_switch?" start -e sched:sched_swich
	refuses 2 "has no frequency" start -e sched:sched_switch -F 99
	refuses 2 "occurs only in the kernel" start -e cs --exclude kernel
	refuses 2 "nothing of cpu-clock:u is left" start -e cpu-clock:u --exclude user
	refuses 2 "add --cgroup" perfpin start --kernel-scope
	root_is_empty

	perfpin events --json 'sched*switch' | jq -e '.events | any(.name == "sched:sched_switch" and .sample)'
	perfpin events --json faults | jq -e '.events[0] | .count and (.exclude | index("kernel"))'
	refuses 1 "no event of this host matches" perfpin events no-such-thing
}

@test "each event of a monitor has its own profile, rate and exclusion" {
	start -e 'faults/period=1/u,cpu-clock:k,task-clock:u' -F 499
	monitored faults 40000
	monitored spin_a 100
	equal "$(samples ';touch$' -e page-faults)" 40000
	equal "$(samples ';touch$' -e faults:u)" 40000
	at_least "$(samples '_\[k\]$' -e cpu-clock)" 2
	equal "$(count_in folded '[^]]$')" 0
	at_least "$(samples ';spin_a$' -e task-clock)" 10
	equal "$(count_in folded '_\[k\]')" 0
	equal "$(perfpin report | grep -c '^ *SELF')" 3
	status_is '.sampling | map([.excluded_by_pmu, .excluded_by_bpf]) ==
		[[["kernel"], []], [[], ["user"]], [[], ["kernel"]]]'
	status_is '(.sampling | map(.stored) | add) == .samples.stored'
}

# bats test_tags=6-12
@test "counters are summed for each stack; a delta that spans another task or an upgrade is marked" {
	start -e faults -c 100 --counter minor-faults --cpu 1
	monitored taskset -c 1 faults 20000
	perfpin upgrade
	monitored taskset -c 1 faults 20000
	perfpin tail --json >samples.json
	jq -se 'map(select(.counters_mark == null).counters["minor-faults"]) |
		length > 200 and all(. >= 98 and . <= 101)' samples.json
	jq -se 'map(select(.counters_mark == "restart").counters["minor-faults"]) == [null, null]' samples.json
	read -r _ _ _ sum _ < <(perfpin report | grep ' touch$')
	equal "$sum" "$(jq -s 'map(select(.counters_mark == null and .stack[0] == "touch").counters[]) | add' samples.json)"
	contains "$(perfpin report -f timeline)" " minor-faults"

	monitored_in_background taskset -c 1 faults 20000
	monitored taskset -c 1 faults 20000
	wait $!
	perfpin tail --json | jq -se '[.[:-1], .[1:]] | transpose | map(select(.[0].tid != .[1].tid)[1]) |
		length > 2 and all(.counters_mark)'
}

@test "the TSC's delta for each sample gives the rate that perf stat gives" {
	only_on_host "needs the msr PMU and perf"
	[[ -e /sys/bus/event_source/devices/msr/events/tsc ]] || skip "this host has no msr/tsc/"
	refuses 1 "with --counter msr/tsc/" start -e msr/tsc/
	refuses 1 "the msr PMU cannot apply exclude_guest" start --counter msr/tsc/ --exclude guest
	start --counter msr/tsc/ -F 99
	# Nothing preempts the workload, because a delta that spans another task is marked.
	monitored perf stat -x, -o stat -e msr/tsc/ chrt --fifo 1 spin_a 1000
	mhz=$(awk -F, '/tsc/ { print int($1 * 1000 / $4) }' stat)
	perfpin tail --json | jq -se --argjson mhz "$mhz" 'map(select(.counters_mark == null) |
		.counters["msr/tsc/"] * 1000 / .counters_ns / $mhz) | length > 10 and
		(map(select(. > 0.98 and . < 1.02)) | length) >= length * 0.95'
	within "$(rates)" $((mhz * 98 / 100)) $((mhz * 102 / 100))
}

# bats test_tags=6-12,core
@test "a tracepoint is counted exactly across upgrades, and perf stat counts the same beside it" {
	tracepoint=syscalls:sys_enter_madvise
	start -e "$tracepoint"
	monitored_in_background faults 0 >made
	for ((i = $(on_host_or_guest 10 1); i; i--)); do
		perfpin upgrade
	done
	kill -TERM $!
	wait $!
	read -r made _ <made
	# The workload calls madvise() once at its start, and once after every 256 faults.
	equal "$(samples '^faults;')" $((1 + (made - 1) / 256))

	[[ ${PERFPIN_GUEST:-} != arm64 ]] || return 0
	# Run perf inside the monitor's scope and outside it. It mounts tracefs, hence the namespace.
	for where in monitored command; do
		"$where" unshare --mount perf stat -x, -o stat -e "$tracepoint" faults 2561
		equal "$(sed -n 's/,.*madvise.*//p' stat)" 11
	done
	equal "$(samples '^faults;')" $((12 + (made - 1) / 256))
}

@test "with --kernel-scope others pay nothing, and sync follows a cgroup that is made anew" {
	mkdir "$cgroup"/{service,other}
	arguments=(start -e faults -c 1 --cgroup "$cgroup/service" --kernel-scope --readers nogroup)
	if [[ ${PERFPIN_GUEST:-} ]]; then
		echo +pids >/sys/fs/cgroup/cgroup.subtree_control
	elif ! perfpin "${arguments[@]}" 2>/dev/null; then
		refuses 1 "its perf_event controller is on cgroup v1" perfpin "${arguments[@]}"
		root_is_empty
		return
	fi
	perfpin "${arguments[@]}"
	(exec_in_cgroup "$cgroup/service" faults 100)
	(exec_in_cgroup "$cgroup/other" faults 5000)
	status_is '.kernel_scope and .samples.filtered < 100'

	rmdir "$cgroup/service"
	mkdir "$cgroup/service"
	run -1 perfpin status --check
	contains "$output" "run 'perfpin sync default'"
	perfpin sync
	(exec_in_cgroup "$cgroup/service" faults 20)
	equal "$(samples ';touch$')" 120
	perfpin status --check
}

# bats test_tags=arm64
@test "cycles are sampled with stacks, and user and kernel exclusion hold" {
	only_with_pmu
	start -e cycles:u,cycles:k -c 5000000
	monitored spin_a 400
	monitored faults 10000
	at_least "$(samples ';main;spin_a$' -e cycles:u)" 20
	equal "$(count_in folded '_\[k\]')" 0
	at_least "$(samples ';touch;.*_\[k\]$' -e cycles:k)" 5
	equal "$(count_in folded '[^]]$')" 0
	status_is '.sampling | map(.excluded_by_pmu) == [["kernel"], ["user"]]'
}

# bats test_tags=arm64
@test "14 counters that take turns scale to within 10% of a lone one" {
	only_with_pmu
	# An emulated PMU counts nothing for 0.4 ms at each turn, which is a tenth of the usual 4 ms.
	# Its cycles come from the clock, so a stall moves a rate only if it falls in one of those gaps.
	set_until_teardown "$(echo /sys/bus/event_source/devices/armv8*/perf_event_mux_interval_ms)" 20
	fourteen=$(printf ',cycles%.0s' {1..14})
	read -r lone _ < <(own_cycles 1)
	own_cycles 14 >turns
	equal "$(wc -l <turns)" 14
	while read -r rate running; do
		within "$rate" $((lone * 9 / 10)) $((lone * 11 / 10))
		within "$running" 25 75
	done <turns

	refuses 1 "does not fit in its group" start --counter "{${fourteen#,}}"
	start --counter "${fourteen#,}" -F 10 --cpu 1
	monitored taskset -c 1 spin_a 1500
	rates >scaled
	equal "$(wc -l <scaled)" 14
	while read -r rate; do
		within "$rate" $((lone * 9 / 10)) $((lone * 11 / 10))
	done <scaled

	# Without the helper that scales, those that get a register are right and the rest are null.
	run -0 env PERFPIN_NO_SCALING=1 perfpin start plain --cgroup "$cgroup" --counter "${fourteen#,}" --cpu 0
	contains "$output" "counters cannot be scaled"
	monitored taskset -c 0 spin_a 300
	# A stall between reading the time and a counter skews one sample, so take each counter's median.
	perfpin tail plain --json | jq -se --argjson lone "$lone" '([last.counters[]] | any(. == null) and any) and
		(map(.counters_ns as $ns | [.counters[] | if . then . * 1000 / $ns / $lone else null end]) | transpose |
		all(map(values) | length == 0 or (sort[length / 2 | floor] | . > 0.95 and . < 1.05)))'
}

# bats test_tags=arm64
@test "a program reads its own cycles with no system call, between two read() values" {
	only_with_pmu
	equal "$(own_cycles direct)" "0 1000 1000"
	set_until_teardown /proc/sys/kernel/perf_user_access 1
	equal "$(own_cycles direct)" "1000 1000 0"
	contains "$(count_self '{cycles,cycles:u}')" "by register"
	perfpin events --json cycles | jq -e '.events[0].user_read'
}

@test "the example counts its own page faults" {
	read -r _ count _ < <(count_self)
	within "$count" 2 1030
	refuses 1 "cannot count no-such" count_self no-such
}

# bats test_tags=arm64
@test "counters that take turns are scaled for each cgroup" {
	only_with_pmu
	mkdir "$cgroup"/{a,b}
	read -r mhz _ < <(own_cycles 1)
	start_accounting -F 1 --unwind fp --counter "cpu-clock$(printf ',cycles%.0s' {1..14})"
	taskset -c 1 volley 4000 "$cgroup/a" "$cgroup/b"
	# Unscaled, each would be half. A stall skews a few counters, so take the median. The bound cannot
	# be 10%, because the emulated PMU loses up to a tenth of each 4 ms turn on a slow host.
	account /a '[.counters[]] | .[1:] | length == 14 and all(. > 0)'
	within "$(account /a '[.counters[]] | (.[1:] | sort[7]) * 1000 / .[0] | floor')" \
		$((mhz * 8 / 10)) $((mhz * 12 / 10))
}
