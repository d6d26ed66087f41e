#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# Each cgroup's pressure and memory, and its past, judged by the kernel's own files.
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

# near PERCENT ACTUAL EXPECTED
near() {
	within "$2" $(($3 * (100 - $1) / 100)) $(($3 * (100 + $1) / 100))
}

# figure_is PERCENT PATH JQ_EXPRESSION EXPECTED [STAT ARGUMENT...]
figure_is() {
	near "$1" "$(account "$2" "$3" "${@:5}")" "$4"
}

# The total is read anew each time, because a process is charged once more after its parent has reaped it.
history_is_current() {
	figure_is 0 "" .cpu_ns "$(account "" .cpu_ns)" --from -1h
}

# Waits until the history has all the CPU time so far, and then for a window of 500 ms to close.
# Prints a time in the next window, which is left idle so that it can go to either side.
mark_quiet_time() {
	eventually history_is_current
	sleep 0.9
	date --rfc-3339=ns
	sleep 0.6
}

enable_controllers() {
	local parent
	for parent in /sys/fs/cgroup "$sandbox_cgroup" "$cgroup"; do
		echo +cpu +memory >"$parent/cgroup.subtree_control"
	done
}

# Stops the cgroup "busy", so that its figures stand still.
freeze() {
	echo 1 >"$cgroup/busy/cgroup.freeze"
	eventually grep -q 'frozen 1' "$cgroup/busy/cgroup.events"
}

# Prints the sum of its processes' time on run queues.
run_delay() {
	sed 's|.*|/proc/&/schedstat|' "$cgroup/busy/cgroup.procs" | xargs cat |
		awk '{ sum += $2 } END { printf "%.0f", sum }'
}

has_processes() {
	equal "$(wc -l <"$cgroup/busy/cgroup.procs")" "$1"
}

# agrees_with_schedstat CPU...: moves the processes to each of these in turn. It compares growth,
# because schedstat also has the time before a process entered the cgroup.
agrees_with_schedstat() {
	local ours theirs cpu
	freeze
	ours=$(account /busy .run_queue_ns) theirs=$(run_delay)
	echo 0 >"$cgroup/busy/cgroup.freeze"
	for cpu; do
		xargs -n 1 taskset -pc "$cpu" <"$cgroup/busy/cgroup.procs" >/dev/null
		sleep 0.1
	done
	freeze
	theirs=$(($(run_delay) - theirs))
	at_least "$theirs" 100000000
	figure_is 5 /busy ".run_queue_ns - $ours" "$theirs"
}

# bats test_tags=6-1,6-12,arm64
@test "run-queue time agrees with schedstat, also for threads that are moved between CPUs" {
	start_accounting --unwind fp
	mkdir "$cgroup/busy"
	for _ in 1 2 3; do
		exec_in_cgroup "$cgroup/busy" spin 600000 3>&- &
	done
	eventually has_processes 3
	agrees_with_schedstat 1 1 1 1
	# Each move takes a waiting thread off one run queue, with no context switch to show it.
	agrees_with_schedstat 0 1 0 1 0 1
	account "" '.run_queue_ns > .own.run_queue_ns and .oom_kills == 0'
	# Without the controllers, these are not measured.
	account /busy '[.throttled_ns, .memory_bytes, .memory_peak_bytes, .memory_limit_bytes] | all(. == null)'
	perfpin stat | grep -E '^ +CPU +RUN-QUEUE .*OOM-KILLS +CGROUP$'
}

# bats test_tags=6-1,6-12,backports,arm64
@test "throttled time, memory and OOM kills agree with the controllers, now and for a past interval" {
	only_in_guest
	local shop=$cgroup/shop
	enable_controllers
	mkdir "$shop" disk
	mount -t tmpfs none disk
	undo+=("umount $work/disk")
	echo 20000 100000 >"$shop/cpu.max"
	echo 48M >"$shop/memory.max"
	start_accounting --unwind fp --window 500ms

	inside shop spin 300
	inside shop dd if=/dev/zero of=disk/first bs=1M count=12 status=none
	first_throttled=$(sed -n 's/^throttled_usec //p' "$shop/cpu.stat")000
	at_least "$first_throttled" 100000000
	figure_is 5 /shop .throttled_ns "$first_throttled"
	middle=$(mark_quiet_time)
	first_cpu=$(cpu_usage_us /shop)000 first_memory=$(<"$shop/memory.current")
	first_peak=$(<"$shop/memory.peak")

	echo max >"$shop/cpu.max"
	inside shop dd if=/dev/zero of=disk/second bs=1M count=20 status=none
	for i in 1 2; do
		run -137 inside shop dd if=/dev/zero of=/dev/null bs=64M count=1
	done
	grep -qx 'oom_kill 2' "$shop/memory.events"
	end=$(mark_quiet_time)
	cpu=$(cpu_usage_us /shop)000 memory=$(<"$shop/memory.current")
	figure_is 3 /shop .memory_bytes "$memory"
	account /shop ".oom_kills == 2 and .memory_limit_bytes == 48 * 1048576 and
		.memory_peak_bytes == $(<"$shop/memory.peak")"
	as_nobody perfpin stat -f prometheus >metrics
	grep -E '^perfpin_cgroup_oom_kills_total\{.*/shop"\} 2$' metrics
	grep -E '^perfpin_subtree_memory_limit_bytes\{.*/shop"\} 50331648$' metrics
	grep -oE 'perfpin_(subtree_memory|cgroup_throttled)_[a-z_]+' "$repo/packaging/examples/alerts.yml" | xargs -I @ grep -q '^@{' metrics

	rm disk/*
	rmdir "$shop"
	account /shop '.memory_bytes == null and .memory_peak_bytes >= 47 * 1048576'
	account /shop '.' --to "$middle" >first
	near 3 "$(jq .cpu_ns first)" "$first_cpu"
	near 5 "$(jq .throttled_ns first)" "$first_throttled"
	near 3 "$(jq .memory_bytes first)" "$first_memory"
	near 3 "$(jq .memory_peak_bytes first)" "$first_peak"
	equal "$(jq .oom_kills first)" 0
	account /shop '.' --from "$middle" --to "$end" >second
	near 3 "$(jq .cpu_ns second)" $((cpu - first_cpu))
	near 3 "$(jq .memory_bytes second)" "$memory"
	jq -e '.oom_kills == 2 and .throttled_ns == 0 and .memory_peak_bytes >= 47 * 1048576' second
	# An interval in which nothing happened has the memory that was in use all through it.
	figure_is 3 /shop .memory_bytes "$first_memory" --to "$middle" --last 1ms
	perfpin stat --to "$end" | grep -E ' MiB +4[78][.0-9]* MiB +48 MiB +2 +shop '
}

@test "a past interval agrees with cpu.stat after the cgroup has gone, from every source" {
	only_on_host "the guests' test has the controllers too"
	start_accounting --window 500ms --counter faults --max-cgroups 16 --unwind fp
	start_agent --archive archive
	# cpu.stat can give a cgroup up to a tick from before a task entered it, which must be under 3%.
	inside shop spin 200
	middle=$(mark_quiet_time)
	first=$(cpu_usage_us /shop)000
	perfpin upgrade
	inside shop chrt --fifo 1 spin 200 "$sandbox/bin/faults" 5000
	inside jobs/a/b spin 200
	end=$(mark_quiet_time)
	second=$(($(cpu_usage_us /shop)000 - first)) jobs=$(cpu_usage_us /jobs)000
	rmdir "$cgroup"/{jobs/a/b,jobs/a}

	# These push the removed cgroups out of the table, which leaves their past to their ancestor.
	for i in {1..16}; do
		mkdir "$cgroup/$i"
		rmdir "$cgroup/$i"
	done
	run ! account /jobs/a .cpu_ns
	rmdir "$cgroup/shop"
	perfpin snapshot -o whole.snap
	check() {
		figure_is 3 /shop .cpu_ns "$first" --to "$middle" "$@"
		figure_is 3 /shop .cpu_ns "$second" --from "$middle" --to "$end" "$@"
		figure_is 3 /shop .cpu_ns $((first + second)) --last 1h "$@"
		figure_is 3 /jobs .cpu_ns "$jobs" --from "$middle" "$@"
		figure_is 10 /shop '.counters["page-faults"]' 5200 --from "$middle" "$@"
		run ! account /jobs .cpu_ns --to "$middle" "$@"
	}
	check
	check --socket "$work/socket"
	check -i whole.snap
	kill_agent TERM
	check -i archive
	equal "$(account /shop .run_queue_ns --last 1h -i archive)" "$(account /shop .run_queue_ns)"

	perfpin stat --from "$middle" --to "$end" --json | jq -e '.interval_ns % 500000000 == 0 and
		(.cgroups[0].per_second.cpu_ns * .interval_ns / 1e9 / .cgroups[0].cpu_ns - 1 | fabs) < 0.001'
	contains "$(perfpin stat --last 1h 2>&1)" "only partly retained: the monitor started at"
	refuses 2 "--interval watches the present" perfpin stat --last 1s --interval 1s
	refuses 2 "metrics are of the present" perfpin stat --last 1s -f prometheus
	perfpin snapshot --cgroup "$cgroup/shop" -o partial.snap
	run -1 perfpin stat -i partial.snap --last 1s
	contains "$output" "the snapshot has no history of cgroups"
}

@test "a history that has wrapped says from when it is complete, and readers cannot change it" {
	only_on_host "does not depend on the kernel"
	start_accounting --window 100ms --memory 1M --max-cgroups 16 --unwind fp
	inside early spin 50
	began=$(mark_time)
	# Each cgroup that is removed gets a row.
	hop "$cgroup" 1500 1
	sleep 0.2
	inside late spin 200
	eventually figure_is 3 /late .cpu_ns "$(cpu_usage_us /late)000" --last 1h
	perfpin stat --to "$began" 2>&1 | grep "the requested time is not retained: the cgroups' history begins at"
	equal "$(account /early .cpu_ns --last 1h)" 0

	status_is '.memory_bytes <= 1048576'
	for map in cgroup_stats history_info history; do
		equal "$(pins write "$PERFPIN_ROOT/default/$map")" "7 of 7"
		equal "$(as_nobody pins scan "$PERFPIN_ROOT/default/$map" | cut -d ' ' -f 2)" 0
	done
}
