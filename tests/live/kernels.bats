#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# What differs from one kernel or CPU to the next, and from one version of the programs to the next.
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

# with_mount SOURCE TARGET COMMAND...: runs the command with SOURCE in place of TARGET.
with_mount() {
	# shellcheck disable=SC2016 # the inner shell expands these.
	unshare --mount sh -c 'mount --bind "$1" "$2" && shift 2 && exec "$@"' sh "$@"
}

needs_nesting_kernel() {
	grep -qa trace_call_bpf_faultable /sys/kernel/btf/vmlinux ||
		skip "before Linux 7.2 nothing can interrupt a tracepoint's program"
}

start_clock_and_writes() {
	start -e syscalls:sys_enter_write,cpu-clock/freq=2000/ --memory 64M
	monitored dd if=/dev/zero of=/dev/null bs=1 count=100000 status=none
}

# The kernel skips the program for other tasks' writes while a task is preempted in its prologue.
skipped_hits() {
	local id
	id=$(bpftool -j link show pinned "$PERFPIN_ROOT"/default/private/generation-1/event0 | jq .prog_id)
	bpftool -j prog show id "$id" | jq '.recursion_misses // 0'
}

writes_are_exact() {
	within "$(samples '^dd;' -e syscalls:sys_enter_write)" $((100000 - $(skipped_hits))) 100000
	# A second writer would mix the stacks of the two events. The kernel calls through __traceiter
	# while any other tool is on the same tracepoint.
	equal "$(sed -En 's/(;__traceiter[^;]*)? [0-9]+$//; /^dd;/p' folded | sort -u | wc -l)" 1
}

@test "a clock that fires during a system call's tracepoint loses no sample and spoils none" {
	needs_nesting_kernel
	start_clock_and_writes
	writes_are_exact
	has_samples 20 '^dd;' -e cpu-clock
	eventually accounts_add_up
	status_is '[.samples.dropped[]] | add == 0'
}

@test "a sample that cannot be held off during a system call's tracepoint is counted as dropped" {
	needs_nesting_kernel
	PERFPIN_NO_IRQ_SAVE=1 start_clock_and_writes
	writes_are_exact
	eventually accounts_add_up
	status_is '[.samples.dropped[]] | add > 0'
}

# bats test_tags=core
@test "the lock-free lookup passes its self-test, and user frames resolve" {
	run -0 start_faults
	equal "$output" ""
	monitored faults 100
	equal "$(samples ';main;descend;touch$')" 100
}

@test "the padding and the CFI preamble before a kernel function count as that function" {
	# Samples rarely land there, so this table makes all of two functions their preambles.
	sed -E '/ __(cfi|pfx)_/d; s/ (handle_mm_fault)$/ __cfi_\1/; s/ (do_madvise)$/ __pfx_\1/' \
		/proc/kallsyms >kallsyms
	export PERFPIN_CACHE=$work/cache
	with_mount kallsyms /proc/kallsyms perfpin start --cgroup "$cgroup" --readers nogroup -F 999
	monitored_in_background faults 0
	eventually has_samples 1 ';(__cfi_)?handle_mm_fault_\[k\]'
	eventually has_samples 1 ';(__pfx_)?do_madvise_\[k\]'
	equal "$(count_in folded '__(cfi|pfx)_')" 0
}

# Makes up a hybrid host whose PMUs both stand for the kernel's software events. `work` is page
# faults on CPU 0 and minor faults on CPU 1. On CPU 1 `mixed` is major faults, of which there are none.
make_hybrid_sysfs() {
	[[ $(taskset -c 0,1 nproc) == 2 ]] || skip "needs CPUs 0 and 1"
	mkdir -p devices/cpu_{atom,core}/events
	echo 1 | tee devices/cpu_{atom,core}/type >devices/cpu_core/cpus
	echo 0 >devices/cpu_atom/cpus
	echo config=2 | tee devices/cpu_atom/events/{work,mixed} >devices/cpu_atom/events/small
	echo config=5 >devices/cpu_core/events/work
	echo config=6 >devices/cpu_core/events/mixed
}

start_hybrid() {
	with_mount devices /sys/bus/event_source/devices \
		perfpin start --cgroup "$cgroup" --readers nogroup -c 1 "$@"
}

fault_on_both_cpus() {
	monitored taskset -c 0 faults 100
	monitored taskset -c 1 faults 1000
}

@test "on a hybrid CPU a name is looked up in each core's own PMU" {
	make_hybrid_sysfs
	run -0 start_hybrid --cpu 0,1 -e work:u,mixed
	equal "$output" ""
	fault_on_both_cpus
	equal "$(samples ';touch$' -e work)" 1100
	equal "$(samples ';touch$' -e mixed)" 100
}

@test "an event of one kind of core is opened on those cores, and start says so" {
	make_hybrid_sysfs
	refuses 1 "CPU 1 is another kind of core" start_hybrid --cpu 1 -e small
	run -0 start_hybrid --cpu 0,1 -e small,cpu_core/work/ --counter cpu_atom/work/
	contains "$output" "small is measured only on CPU 0"
	contains "$output" "cpu_core/work/ is measured only on CPU 1"
	contains "$output" "cpu_atom/work/ is measured only on CPU 0"
	fault_on_both_cpus
	equal "$(samples ';touch$' -e small)" 100
	equal "$(samples ';touch$' -e cpu_core/work/)" 1000
	perfpin tail --json -e cpu_core/work/ | jq -se 'length >= 1000 and all(.[].counters[]; . == null)'
}

every_counter_is_measured() {
	perfpin tail --json | jq -se --argjson since "$1" \
		'last | .time_ns > $since and ([.counters[]] | length == 5 and all(. != null and . > 0))'
}

# bats test_tags=arm64
@test "pinned counters that fill most of the PMU are still measured after an upgrade" {
	only_with_pmu
	export PERFPIN_NO_SCALING=1
	start --counter cycles,cycles,cycles,cycles,cycles --cpu 1 -F 10
	monitored_in_background taskset -c 1 spin_a 600000
	eventually every_counter_is_measured 0
	perfpin upgrade -F 11
	eventually every_counter_is_measured "$(perfpin tail --json | jq -s 'last.time_ns')"
}

# Without its heartbeat, a CPU that has no sample looks as it does after hotplug.
silence_cpus() {
	rm "$PERFPIN_ROOT"/default/private/generation-*/{heartbeat,event}*
	eventually status_is 'all(.cpus[]; .state != "measured")'
}

@test "sync leaves newer programs in place, and upgrade goes back to this version's" {
	start_faults
	newer_programs "$PERFPIN_ROOT/default/private/control"
	perfpin sync
	silence_cpus
	refuses 1 "runs newer programs" perfpin sync
	status_is '.generation == 1'

	perfpin upgrade
	silence_cpus
	run -0 perfpin sync
	contains "$output" "reopened the events"
}
