#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# shellcheck disable=SC2016,SC2154 # jq's variables, and those from helper.bash
load helper
load exits

# What dies does before each way.
callers='inner outer main'

# bats test_tags=6-1,6-12,arm64
@test "each way to die gives one record with its cause and stack, with no process alive" {
	local way parent
	install_dies
	start_exits
	die_in succeeds
	die_in status
	perfpin sync
	for way in null_pointer other_thread thread_exits aborts overflows null_call bad_stack bad_return \
		illegal short_file broken_pipe reraises reraises_blocked handler_kills handler_aborts handler_exits recovers peaks; do
		die_in "$way"
	done
	kill_in waits KILL
	kill_in main_has_gone TERM
	kill_in cleans_up TERM
	read_exits
	equal "$(wc -l <"$work/exits")" 22

	exit_is null_pointer '.signal == 11 and .code == null and .sender == null and .oom == false and .comm == "dies"
		and .cause == "SIGSEGV (null pointer)" and calls == "null_pointer '"$callers"'" and whole'
	exit_is other_thread '.signal == 11 and .comm == "dies" and .thread == "worker" and .tid != .pid
		and calls == "null_pointer faulting_thread" and whole'
	exit_is aborts '.signal == 6 and .sender.pid == .pid and (calls | endswith("abort aborts '"$callers"'")) and whole'
	exit_is status '.signal == null and .code == 3 and calls == "exit status '"$callers"'" and whole'
	exit_is thread_exits '.code == 4 and .tid != .pid and calls == "exit exiting_thread" and whole'
	exit_is waits '.signal == 9 and .oom == false and .sender.pid == $shell and .sender.uid == 0 and .tid == .pid
		and calls == "pause waits '"$callers"'" and whole'
	exit_is main_has_gone '.signal == 15 and .sender.pid == $shell and calls == "pause surviving_thread" and whole'
	exit_is overflows '.cause == "SIGSEGV (stack overflow)" and .stack[0] == "recurse"
		and (calls | endswith("recurse overflows '"$callers"'"))'
	exit_is null_call '.cause == "SIGSEGV (jump to a bad address)" and calls == "null_call '"$callers"'" and whole'
	# On arm64 the link register still has the first caller.
	exit_is bad_stack '.signal == 11 and .stack - ["inner"] == ["bad_stack"] and .truncated'
	# Only the frame pointer leads on from there, and arm64's C library keeps one.
	exit_is bad_return '.cause == "SIGSEGV (jump to a bad address)" and .stack[0] == "[unresolved]"
		and if .truncated then .stack[1:] == [] else .stack[1:] == ["__libc_start_main", "_start"] end'
	exit_is illegal '.signal == 4 and calls == "illegal '"$callers"'"'
	exit_is short_file '.signal == 7 and calls == "short_file '"$callers"'"'
	exit_is broken_pipe '.cause == "SIGPIPE from the kernel" and (calls | endswith("broken_pipe '"$callers"'"))'
	for way in reraises reraises_blocked; do
		exit_is $way '.cause == "SIGSEGV (null pointer)" and .handled_signal == 11
			and calls == "null_pointer '"$way $callers"'" and whole'
	done
	exit_is handler_kills '.signal == 11 and .thread == "worker" and calls == "null_pointer faulting_thread"'
	exit_is handler_aborts '.cause == "SIGABRT after SIGSEGV (null pointer)" and calls == "null_pointer handler_aborts '"$callers"'"'
	exit_is handler_exits '.code == 70 and .kind == "crash" and calls == "null_pointer handler_exits '"$callers"'"'
	exit_is recovers '.cause == "status 5" and .kind == "status" and calls == "exit recovers '"$callers"'"'
	exit_is cleans_up '.signal == 15 and .sender.pid == $shell and (calls | endswith("waits cleans_up '"$callers"'"))'
	exit_is peaks '.peak_rss_bytes > 31 * 1048576 and .peak_rss_bytes < 40 * 1048576 and .lifetime_ns > 50e6'
	status_is '.stores.exits.samples | .stored == 22 and ([.dropped[]] | add) == 0'

	# An OOM kill changes the whole host. The limit that is reached is not the process's own.
	[[ ${PERFPIN_GUEST:-} ]] || return 0
	mkdir -p "$cgroup/shop.slice/leaks"
	for parent in /sys/fs/cgroup "$sandbox_cgroup" "$cgroup" "$cgroup/shop.slice"; do
		echo +memory >"$parent/cgroup.subtree_control"
	done
	echo 16M >"$cgroup/shop.slice/memory.max"
	echo 64M >"$cgroup/shop.slice/leaks/memory.max"
	run -137 inside shop.slice/leaks "$work/dies" leaks
	read_exits
	exit_is leaks '.signal == 9 and .oom and .sender == null and .oom_scope == "cgroup"
		and (.oom_cgroup | endswith("/shop.slice")) and .peak_rss_bytes > 12 * 1048576
		and (calls | endswith("leaks '"$callers"'")) and whole'
}

@test "a container's new binary gets its whole stack at the next sync, from its image" {
	only_on_host "does not depend on the kernel"
	[[ $(findmnt --noheadings --output FSTYPE --target .) =~ ^(ext4|xfs)$ ]] || skip "needs /tmp on ext4 or XFS"
	mkdir image
	install_dies image/app
	start_exits
	run_in_container image aborts
	read_exits 2>/dev/null
	exit_is aborts '.truncated'
	perfpin sync
	read_exits
	exit_is aborts '(calls | endswith("abort aborts '"$callers"'")) and whole'
}

@test "once the image has gone too, sync takes a copy or the unstripped build from --symbols" {
	only_on_host "does not depend on the kernel"
	mkdir removed stripped copies builds
	install_dies removed/app
	install_dies builds/app
	strip -o stripped/app builds/app
	start_exits
	run_in_container removed other_thread
	run_in_container stripped null_call
	cp removed/app copies
	rm -r removed stripped
	perfpin sync
	read_exits 2>/dev/null
	exit_is other_thread '.truncated'
	chmod 700 copies
	perfpin sync --symbols copies
	read_exits 2>/dev/null
	exit_is other_thread 'calls == "null_pointer faulting_thread" and whole'
	exit_is null_call '.truncated'
	perfpin sync --symbols builds
	read_exits
	exit_is null_call 'calls == "null_call '"$callers"'" and whole'
}

@test "the agent finishes stacks that are cut off at the same frame, and readers never see their contents" {
	only_on_host "does not depend on the kernel"
	install_dies
	start_exits --window 100ms
	# These end in the same function of the C library, and differ only in what is on the stack.
	inside one "$work/dies" status || true
	inside one "$work/dies" recovers || true
	inside one "$work/dies" secret || true
	inside one "$work/dies" status || true
	for pin in "$PERFPIN_ROOT"/default/exits_*; do
		bpftool -j map dump pinned "$pin" | holds_secret && fail "$pin has it"
	done
	bpftool -j map dump pinned "$PERFPIN_ROOT/default/private/exits_pages" | holds_secret
	run ! as_nobody bpftool map show pinned "$PERFPIN_ROOT/default/private/exits_pages"

	start_agent --archive archive
	eventually has_callers "status recovers secret status"
	eventually has_callers "status recovers secret status" --socket socket
	bpftool -j map dump pinned "$PERFPIN_ROOT/default/private/exits_pages" | holds_secret && fail "it is not wiped"
	inside one "$work/dies" peaks || true
	eventually has_callers "status recovers secret status peaks" -i archive
	contains "$(perfpin why -i archive)" "status 6"
}

@test "a crash loop is one entry with a count, and is the same in a snapshot, the library and over HTTP" {
	only_on_host "does not depend on the kernel"
	local middle
	install_dies
	start_exits
	for _ in 1 2 3; do
		inside shop.service "$work/dies" null_pointer 2>/dev/null || true
	done
	middle=$(mark_time)
	inside shop.service "$work/dies" null_pointer 2>/dev/null || true
	inside $'odd\xff"name' "$work/dies" status || true
	perfpin sync
	read_exits
	equal "$(jq -r .pid exits | sort -u | wc -l)" 5
	as_nobody perfpin exits --unit shop >text
	equal "$(grep -c SIGSEGV text)" 1
	contains "$(<text)" "4 times since"
	contains "$(<text)" "unit=shop.service"
	contains "$(<text)" "null_pointer (dies.c:"
	equal "$(as_nobody perfpin exits --json --unit shop --to "$middle" | wc -l)" 3
	equal "$(as_nobody perfpin exits --json --pid "$(jq -s '.[4].pid' exits)" | jq .code)" 3
	equal "$(samples ';main;outer;inner;null_pointer$' -e exits)" 4
	equal "$(as_nobody crashes | wc -l)" 4

	as_nobody perfpin snapshot >all.snap
	start_server
	get /metrics >metrics
	grep -qx 'perfpin_exits_total{monitor="default",kind="crash"} 4' metrics
	grep -q '^perfpin_cgroup_last_exit_time_seconds{.*unit="shop.service",kind="crash"}' metrics
	equal "$(get '/exits?unit=shop' | jq -c '.exits | map([.count, (.times_ns | length), .stack[0]])')" '[[4,4,"null_pointer"]]'
	perfpin stop
	rm dies
	equal "$(PERFPIN_CACHE=none perfpin exits --json -i all.snap | jq -c 'del(.time_ns)')" "$(jq -c 'del(.time_ns)' exits)"
	equal "$(perfpin exits --json -i all.snap --from "$middle" | wc -l)" 2
}

count_exit_records() {
	bpftool map dump pinned "$PERFPIN_ROOT/default/exits_samples" | jq '[.[].value.record] - [0] | unique | length'
}

@test "the repeats of a stack overflow share a record, unless a JIT's frame needs their pids" {
	only_on_host "does not depend on the kernel"
	local shared
	install_dies
	start_exits
	die_in status
	perfpin sync
	for _ in {1..10}; do
		die_in overflows
	done
	# The stack starts at a random address, so either the call or the store can be what faults.
	shared=$(count_exit_records)
	within "$shared" 2 3
	for _ in {1..5}; do
		die_in jit_overflows
	done
	equal "$(count_exit_records)" $((shared + 5))
	read_exits
	equal "$(jq 'select(.cause == "SIGSEGV (stack overflow)") | .pid' exits | sort -u | wc -l)" 15
}

@test "exits follow the scope and the filter, and an upgrade turns them off and on" {
	only_on_host "does not depend on the kernel"
	install_dies
	install_dies other
	start_exits --filter 'comm == dies' --unwind fp
	"$work/dies" status || true
	die_in status
	die_in aborts other
	read_exits
	equal "$(jq -r '.cgroup | sub(".*/"; "")' exits)" status
	perfpin upgrade --filter 'comm == other'
	die_in recovers other
	equal "$(perfpin exits --json | jq .code | xargs)" "3 5"
	perfpin upgrade --exits=no --filter 'comm == dies'
	refuses 1 "does not record exits" perfpin exits
	refuses 1 "does not record exits" perfpin why
	perfpin upgrade --exits
	refuses 1 "no selected process has ended" perfpin why
	die_in peaks
	equal "$(as_nobody perfpin exits --json | jq .code)" 6
}

@test "an exit that the kernel keeps from a preempted program is recorded without its stack" {
	only_on_host "needs the tracepoint of Linux 6.16"
	install_dies
	start_exits --unwind fp
	rm "$PERFPIN_ROOT/default/private/generation-1/exits-perfpin_death" || skip "exits come from a kprobe here"
	eventually dies_without_stack
}

dies_without_stack() {
	die_in other_thread
	perfpin exits --json | jq -se '.[-1] | .signal == 11 and .thread == "worker" and .stack == [] and .truncated'
}

@test "why tells of a service's crash, its trend, and what it ran and waited for, and not of a later failure" {
	only_on_host "does not depend on the kernel"
	install_dies
	start_accounting -e cpu-clock -e off-cpu -F 499 --window 200ms --runtimes none
	# shellcheck disable=SC2016 # for the inner shell
	inside shop.service bash -c 'spin_a 100; sleep 0.3; ulimit -c 0; "$1" null_pointer; "$1" status; true' - "$work/dies" 2>/dev/null
	inside other.service "$work/dies" aborts 2>/dev/null || true
	perfpin sync
	as_nobody perfpin why --unit shop >story
	contains "$(head -n 1 story)" "SIGSEGV (null pointer)"
	contains "$(<story)" "1 other process has failed since"
	contains "$(sed -n '/^== CPU and memory/,/^$/p' story)" "RUN-QUEUE"
	contains "$(sed -n '/^== What it ran/,/^== /p' story)" spin_a
	contains "$(sed -n '/^== What it waited for/,$p' story)" sleep
	as_nobody perfpin snapshot >all.snap
	perfpin why -i all.snap --unit shop --json |
		jq -e '.exit.stack[0] == "null_pointer" and ([.trend[].cpu_ns] | add) > 50e6 and .profile.samples > 10 and .waits.weight > 2e8'
}

# bats test_tags=slow
@test "a Python service that crashes in a new C library shows the line that called it" {
	only_on_host "needs a compiler"
	echo 'void parse(int *p) { *p = 1; } void decode(int *p) { parse(p); *p = 2; }' >codec.c
	cc -shared -fPIC -O1 -fno-inline -fomit-frame-pointer codec.c -o libcodec.so
	printf '%s\n' 'import ctypes' 'def handle():' '    ctypes.CDLL("./libcodec.so").decode(None)' 'handle()' >service.py
	start_exits --runtimes python
	monitored /usr/bin/python3 -c 'import ctypes; exit(1)' || true
	perfpin sync
	inside new /usr/bin/python3 service.py 2>/dev/null || true
	read_exits --lines 2>/dev/null
	exit_is new '.stack[0] == "parse" and (.stack | index("handle (service.py:3)") < index("<module> (service.py:4)")) and .truncated'
	perfpin sync
	inside known /usr/bin/python3 -X faulthandler service.py 2>/dev/null || true
	read_exits --lines 2>/dev/null
	for way in new known; do
		exit_is $way '.signal == 11 and .stack[:2] == ["parse", "decode"] and whole and (.stack | index("handle (service.py:3)") as $at
			| $at > 1 and .[$at + 1] == "<module> (service.py:4)" and .[-1] == "_start")'
	done
}

# bats test_tags=slow
@test "100,000 failing commands are counted, and push out neither the crash nor the failure before them" {
	only_on_host "takes an hour under emulation"
	local count=${STORM:-100000} dropped
	install_dies
	start_exits --memory 4M
	die_in null_pointer
	die_in status
	inside storm forks $((count / 2 - 500)) 1 >/dev/null &
	inside storm forks $((count / 2 - 500)) 1 >/dev/null
	inside storm sh -c 'for i in $(seq 1000); do grep -q no /dev/null; done; true'
	wait $!
	perfpin sync
	read_exits
	exit_is null_pointer 'calls == "null_pointer '"$callers"'" and whole'
	exit_is status '.code == 3'
	# They share one bank. While a virtual CPU stalls with it, the other drops an exit in each millisecond.
	dropped=$(status_of '.stores.exits.samples.dropped.other // 0')
	within "$dropped" 0 $((count / 500))
	within "$(jq -s 'map(select(.cgroup | endswith("/storm")) | .count) | add' exits)" $((count - dropped)) "$count"
	within "$(as_nobody perfpin exits | grep -c 'status 1')" 2 6
}

# bats test_tags=6-12
@test "no exit is lost or recorded twice during upgrades" {
	local upgrades=0 forked=0 upgrader
	start_exits --unwind none
	(
		for ((upgrades = $(on_host_or_guest 3 1); upgrades; upgrades--)); do
			perfpin upgrade
		done
		touch upgraded
	) 3>&- &
	upgrader=$!
	until [[ -e upgraded ]] || ! kill -0 "$upgrader"; do
		monitored forks 50 1 >/dev/null
		forked=$((forked + 50))
	done
	wait "$upgrader"
	equal "$(as_nobody perfpin exits --json | jq -s 'map(.count) | add')" "$forked"
}

@test "an upgrade between a signal and its exit does not lose the sender" {
	local pid
	only_on_host "does not depend on the kernel"
	install_dies
	start_exits --unwind none --runtimes none
	mkdir "$cgroup/waits"
	mkfifo ready
	exec_in_cgroup "$cgroup/waits" "$work/dies" waits >ready 3>&- &
	pid=$!
	cat ready
	kill -STOP "$pid"
	eventually is_stopped "$pid"
	kill -TERM "$pid"
	perfpin upgrade
	kill -CONT "$pid"
	wait "$pid" 2>/dev/null || true
	read_exits
	exit_is waits '.signal == 15 and .sender.pid == $shell and .tid == .pid'
}

is_stopped() {
	! grep -qE '^State:\s[^T]' "/proc/$1/task/"*/status
}
