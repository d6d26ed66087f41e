#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# How -e off-cpu records waits. The truth is what the workload measured of itself, so that the
# machine's load changes both sides alike.
# shellcheck source=tests/live/waits.bash
. "$BATS_TEST_DIRNAME/waits.bash"

# bats test_tags=6-1,6-12,arm64
@test "each caller's waits agree with its own timing, without frame pointers" {
	start_waits_with_tables -e off-cpu/period=200us/
	measure run_waiter callers
	waited . --pid "$pid" >/dev/null
	for caller in long_sleep lock_mutex poll_pipe read_pipe; do
		agrees_with "$caller" "$(count_in folded ";$caller;")" 10
	done
	brief=(brief_nap briefer_nap)
	# On a tmpfs, as in the guests, fsync() has nothing to wait for.
	(($(measured sync_file) < 10000)) || brief+=(sync_file)
	for caller in "${brief[@]}"; do
		agrees_with "$caller" "$(count_in folded ";$caller;")" 3 "$(sampling_error "$(measured "$caller")" 200)"
	done
	at_least "$(count_in folded ';sleep_in_turns;long_sleep;.*;do_nanosleep_\[k\];.*\[sleeping\]$')" 290000
	within "$(count_in folded '\[truncated\]')" 0 $(($(count_in folded .) / 20))
	equal "$(count_in folded ';bpf_trace_run|finish_task_switch')" 0
	waits_add_up
}

# bats test_tags=6-1,6-12,arm64
@test "the states agree with the scheduler, and add up to a lifetime with the time on the CPU" {
	start_waits -e off-cpu/period=1ms/
	monitored_in_background taskset -c 0 waiter spin 600000
	rival=$!
	monitored_in_background taskset -c 0 waiter sleep 300 >slept
	sleeper=$!
	WAITER_CPU=0 measure run_waiter spin 500
	wait "$sleeper"
	kill_job "$rival"

	at_least "$(measured run_queue)" 100000
	# The waiter has measured itself before it exits.
	near "$(waited '\[runnable\]$' --pid "$pid" --ignore do_exit)" "$(measured run_queue)" 5 2000
	near $(($(count_in folded .) + $(measured cpu_since_fork))) "$(measured since_fork)" 5 $((20000 + stolen))
	equal "$(count_in folded '\[(sleeping|throttled)\]$')" 0
	within "$(waited 'nanosleep.*\[sleeping\]$' --pid "$sleeper")" 270000 "$(awk '/^long_sleep / { print int($2 * 1.1) }' slept)"

	# vfork() waits uninterruptibly, on any file system.
	run_waiter vfork 100
	within "$(waited '\[uninterruptible\]$' --pid "$pid" --ignore do_exit)" 1000 $(($(measured since_fork) + 20000))

	run_waiter woken 50
	perfpin tail -e off-cpu --json --pid "$pid" --last 1h >tailed
	jq -se --argjson pid "$pid" --argjson tid "$(measured alarm)" '
		any(.tid == $pid and .state == "sleeping" and .waker == { $pid, $tid, comm: "alarm" }) and
		(map(select(.tid == $tid and (tostring | contains("nanosleep")))) | length > 0 and all(.waker == null))' tailed
}

# bats test_tags=6-1,6-12,backports,arm64
@test "throttled time agrees with cpu.stat" {
	only_in_guest
	echo +cpu | tee {/sys/fs/cgroup,"$sandbox_cgroup","$cgroup"}/cgroup.subtree_control
	mkdir -p "$cgroup/limited/inner"
	echo +cpu >"$cgroup/limited/cgroup.subtree_control"
	echo 20000 100000 >"$cgroup/limited/cpu.max"
	start_waits -e off-cpu/period=1ms/
	inside limited/inner taskset -c 1 waiter spin 400
	throttled=$(sed -n 's/^throttled_usec //p' "$cgroup/limited/cpu.stat")
	at_least "$throttled" 500000
	near "$(waited '\[throttled\]$')" "$throttled" 5
}

@test "a long wait is one record, and an interval gets its own part, across the start and an upgrade" {
	mkfifo pipe
	monitored_in_background cat pipe
	pid=$!
	eventually grep -q 'partner\|fifo' "/proc/$pid/wchan"
	start_waits -e off-cpu --window 100ms
	from=$(mark_time)
	perfpin upgrade
	sleep 0.5
	to=$(mark_time)
	: >pipe
	wait "$pid"
	length=$((($(date -d "$to" +%s%N) - $(date -d "$from" +%s%N)) / 1000))
	near "$(waited 'fifo_open' --from "$from" --to "$to")" "$length" 0 1000
	at_least "$(waited 'fifo_open')" $((length + 200000))
	status_is '.stores.waits.samples.stored < 10'
	waits_add_up
}

@test "a thread that moves, execs and exits between brief waits has its time counted once" {
	mkdir "$cgroup"/{first,second}
	start_waits_with_tables -e off-cpu/period=2ms/
	measure inside first waiter wander "$cgroup/second" 200 >measured
	# A thread's samples are within a period of its total in each state, but these are only some.
	agrees_with brief_nap "$(waited ';brief_nap;')" 3 12000
	# The first two lines are of the naps before the move.
	sed -i 2q measured
	agrees_with brief_nap "$(waited ';brief_nap;' --cgroup "$cgroup/first")" 3 12000
}

@test "the scope and the filter apply to waits, and every one is accounted for" {
	start_waits -e off-cpu/period=1/ --filter 'comm == waiter && period > 20000000'
	waiter sleep 30
	monitored sleep 0.03
	run_waiter sleep 30
	equal "$(waited . --comm sleep)" 0
	same_waits "$(waited .)" "$(waited . --pid "$pid")"
	at_least "$(count_in folded 'nanosleep.*\[sleeping\]$')" 29000
	equal "$(perfpin tail -e off-cpu --json --last 1h | jq -s 'all(.to_ns - .from_ns > 19000000)')" true
	status_is '.stores.waits.samples | .filtered >= 2 and ([.dropped[]] | add) == 0'
	waits_add_up
}

# bats test_tags=slow,6-1
@test "across upgrades under load, waits are neither lost nor counted twice" {
	start_waits -e off-cpu/period=1/ --filter 'comm == waiter' --memory 32M
	monitored_in_background waiter naps 1000000 "$(on_host_or_guest 2000 20000)" >measured
	pid=$!
	for ((i = 0; i < $(on_host_or_guest 4 2); i++)); do
		perfpin upgrade
	done
	kill -TERM "$pid"
	wait "$pid"
	at_least "$(measured sleeps)" 20
	equal "$(count_sleeps "$pid")" "$(measured sleeps)"
	waits_add_up
}

@test "an upgrade adds waits and takes them away; readers can read them and nobody can write them" {
	note_objects
	start_waits -e page-faults -c 1
	before=$(status_of .memory_bytes)
	monitored faults 10
	perfpin upgrade -e page-faults,off-cpu/period=1/
	counts_each_sleep as_nobody
	status_is ".memory_bytes > $before and .events == [\"page-faults\", \"off-cpu\"]"
	contains "$(perfpin status)" "sampling  off-cpu with period 1"
	for map in health profile samples; do
		equal "$(pins write "$PERFPIN_ROOT/default/waits_$map")" "7 of 7"
		read -r used kernel < <(as_nobody pins scan "$PERFPIN_ROOT/default/waits_$map")
		at_least "$used" 5
		equal "$kernel" 0
	done
	refuses 1 "a monitor with another --event" start_waits -e page-faults -c 1

	perfpin upgrade -e page-faults
	equal "$(find "$PERFPIN_ROOT" -name '*waits*')" ""
	status_is ".memory_bytes == $before"
	equal "$(samples ';touch$')" 10
	perfpin stop
	eventually no_new_objects
}

@test "waits share a given budget, and an upgrade does not exceed it" {
	start_waits -e cpu-clock -e off-cpu --memory 4M
	status_is '.memory_bytes <= 4194304 and .memory_bytes > 4000000'
	pinned=$(for pin in "$PERFPIN_ROOT"/default/{,waits_}{health,profile,samples}; do
		bpftool -j map show pinned "$pin"
	done | jq -s 'map(.bytes_memlock) | add')
	within "$pinned" 1000000 "$(status_of .memory_bytes)"
	start_waits full --memory 4M
	refuses 1 "leaves no room for off-cpu" perfpin upgrade full -e cpu-clock,off-cpu
	refuses 1 "give the monitor's perf events too" perfpin upgrade full -e off-cpu
	refuses 2 "too little" start_waits small -e off-cpu --memory 200K
}

@test "without a hook, doctor and start say so, and the other events work" {
	contains "$(perfpin doctor || true)" "off-cpu uses"
	export PERFPIN_NO_WAIT_HOOK=1
	contains "$(perfpin doctor || true)" "off-cpu cannot be recorded"
	refuses 1 "-e context-switches still shows" start_waits -e off-cpu
	start_waits -e page-faults -c 1 -e off-cpu 2>warning
	contains "$(<warning)" "off-cpu cannot be recorded"
	monitored faults 10
	equal "$(samples ';touch$')" 10
	run -1 perfpin report -e off-cpu
}

# Each step loads the programs anew, so trying them all takes minutes. KILL_STRIDE=1 does that.
# bats test_tags=slow
@test "an upgrade that adds or removes waits is killed at every seventh step" {
	note_objects
	start_waits -e page-faults -c 1 --cpu 0
	with=page-faults,off-cpu/period=1/
	for change in "page-faults $with" "$with page-faults"; do
		read -r old new <<<"$change"
		for ((step = 1, result = 0; result != 3; step += ${KILL_STRIDE:-7})); do
			has_waits && now=$with || now=page-faults
			[[ $now == "$old" ]] || perfpin upgrade -e "$old"
			kill_at step "$step" perfpin upgrade -e "$new" || result=$?
			((result != 1)) || fail "the upgrade failed by itself"
			if has_waits; then
				WAITER_CPU=0 counts_each_sleep as_nobody
			else
				run -1 perfpin report -e off-cpu
			fi
		done
		at_least "$step" 10
	done
	equal "$(find "$PERFPIN_ROOT" -name '*waits*')" ""
	perfpin stop
	eventually no_new_objects
}

# bats test_tags=slow
@test "start and stop of a monitor with waits are killed at every 29th step" {
	local arguments=(-e off-cpu/period=1/ --cgroup "$cgroup" --readers nogroup --cpu 0 --max-cgroups 0
		--unwind fp --runtimes none --exits=no)
	note_objects
	for command in start stop; do
		for ((step = 1, result = 0; result != 3; step += ${KILL_STRIDE:-29})); do
			if [[ $command == start ]]; then
				kill_at step "$step" perfpin start "${arguments[@]}" || result=$?
			else
				perfpin start "${arguments[@]}"
				kill_at step "$step" perfpin stop || result=$?
			fi
			((result != 1)) || fail "$command failed by itself"
			if [[ -d $PERFPIN_ROOT/default ]]; then
				WAITER_CPU=0 counts_each_sleep as_nobody
				perfpin stop
			else
				refuses 1 "there is no monitor" perfpin stop
			fi
			root_is_empty
		done
		at_least "$step" 20
	done
	eventually no_new_objects
}
