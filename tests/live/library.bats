#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# What libperfpin gives an agent: names, each sample once, and the monitor's health.
# shellcheck disable=SC2154 # helper.bash sets work and cgroup

load helper
load library

quick=(--max-cgroups 0 --exits=no --runtimes none)

# start_batches [ARGUMENT...]: runs `consumer batches` as nobody.
start_batches() {
	mkfifo requests replies
	as_nobody consumer "$@" batches <requests >replies 3>&- &
	exec {requests}>requests {replies}<replies
	: >stacks
	: >batches
	read_batches
}

# Adds what is due to the files "stacks" and "batches".
read_batches() {
	echo >&"$requests"
	sed -n -u -e '/^end /{p;q}' -e '/^batch /{w new-batches
d}' -e 'w new-stacks' <&"$replies" >end
	cat new-stacks >>stacks
	cat new-batches >>batches
	equal "$(<end)" "end EAGAIN"
}

# batch_total COLUMN
batch_total() {
	awk -v column="$1" '{ total += $column } END { print total + 0 }' batches
}

has_read() {
	read_batches
	equal $(($(batch_total 3) + $(batch_total 4))) "$1"
}

# A process that has been reaped can still wait for a CPU, so the total is read anew each time.
has_read_all_waits() {
	has_read "$(status_of .stores.waits.samples.stored)"
}

@test "the installed example ships report's stacks, each sample once, through upgrades and kills" {
	local flags
	only_on_host "needs a compiler"
	env -u MAKEFLAGS make -s -C "$repo" O="$(realpath --relative-to="$repo" "$build")" install-library DESTDIR="$work/root" PREFIX=/opt
	export LD_LIBRARY_PATH=$work/root/opt/lib
	read -ra flags < <(PKG_CONFIG_PATH=$LD_LIBRARY_PATH/pkgconfig PKG_CONFIG_SYSROOT_DIR=$work/root pkg-config --cflags --libs perfpin)
	cc "$repo/examples/agent.c" "${flags[@]}" -o agent
	equal "$(objdump -p "$LD_LIBRARY_PATH/libperfpin.so" | awk '$1 == "NEEDED" && $2 !~ /^(libc\.|ld-)/ { print $2 }' | xargs)" \
		"libbpf.so.1 libz.so.1"
	ships_each_sample_once "$work/agent"
	equal "$(grep -v 'has stopped\|unwind table' example.log)" ""
}

has_followed() {
	equal "$(count_in followed .)" "$1"
}

is_asleep() {
	contains "$(<"/proc/$1/wchan")" poll
}

wake_ups() {
	awk '$1 == "voluntary_ctxt_switches:" { print $2 }' "/proc/$1/status"
}

@test "idle, an agent wakes at most once a second, with either cursor" {
	local began before=() pids=() pid
	only_on_host "does not depend on the kernel"
	start_faults --window 100ms --unwind fp "${quick[@]}"
	install -d -o nobody shipped
	start_example "$sandbox/bin/agent" default shipped 10
	pids+=("$example")
	start_example consumer follow >followed
	pids+=("$example")
	began=$(date +%s%3N)
	for pid in "${pids[@]}"; do
		eventually is_asleep "$pid"
		before[pid]=$(wake_ups "$pid")
	done
	sleep 2.2
	for pid in "${pids[@]}"; do
		# The bound grows with the time taken, so a slow machine cannot fail this.
		within $(($(wake_ups "$pid") - before[pid])) 0 $((1 + ($(date +%s%3N) - began) / 1000))
	done
	monitored faults 10
	eventually has_followed "$(status_of .samples.stored)"
}

is_sampled_in_system_call() {
	monitored dd if=/dev/zero of=/dev/null bs=1 count=100000 status=none
	has_samples 1 '^dd;.*sys_[a-z]*_\[k\]'
}

@test "frames have report's names and their build ids, from the cache, the socket and a snapshot" {
	local address
	only_on_host "is too slow under emulation"
	start -F 999 --window 1h "${quick[@]}"
	install -d -m 700 private
	install "$sandbox/bin/spin_cxx" private
	start_agent
	monitored private/spin_cxx 50
	eventually is_sampled_in_system_call
	perfpin sync
	perfpin snapshot -o a.snap
	chmod 644 a.snap
	as_nobody perfpin report -f folded | merged >expected
	at_least "$(count_in expected ';main;shop::Cart<int>::add\(long\)')" 1
	at_least "$(count_in expected '^dd;.*sys_[a-z]*_\[k\]')" 1

	diff expected <(as_nobody consumer -d fold | merged)
	diff expected <(PERFPIN_ROOT=/nowhere as_nobody consumer -d -s socket fold | merged)
	diff expected <(as_nobody consumer -d -i a.snap fold | merged)

	# Without a demangler, a frame has its symbol.
	IFS=$'\t' read -r _ _ path build_id address _ < <(as_nobody consumer frames | grep '^_ZN4shop4CartIiE3addEl')
	equal "$path" "$work/private/spin_cxx"
	contains "$(readelf -n "$path")" "Build ID: $build_id"$'\n'
	equal "$(addr2line -fie "$path" "$address" | tail -n 2 | head -n 1)" _ZN4shop4CartIiE3addEl
}

# bats test_tags=slow
@test "a frame is unnamed until the cache has its file, and JIT code until a sync after its window" {
	local jit code
	only_on_host "does not depend on the kernel"
	start -e faults:u -c 1 --window 200ms --unwind fp "${quick[@]}"
	cp "$sandbox/bin/faults" fresh
	start_batches
	monitored ./fresh 100
	eventually has_read "$(status_of .samples.stored)"
	equal "$(count_in stacks ';touch$')" 0
	at_least "$(count_in stacks ';fresh\+0x[0-9a-f]+$')" 100
	perfpin sync
	# That is how long the symbolizer goes without looking again.
	sleep 1
	monitored ./fresh 50
	eventually has_read "$(status_of .samples.stored)"
	equal "$(count_in stacks ';touch$')" 50

	mkfifo commands answers
	(exec_in_cgroup "$cgroup" jit) <commands >answers 3>&- &
	jit=$!
	# An earlier process of this pid may have left one.
	rm -f "/tmp/perf-$jit.map"
	undo+=("rm -f /tmp/perf-$jit.map")
	exec {commands}>commands {answers}<answers
	read -r code <&"$answers"
	run_as() {
		echo "$code 40 $1" >>"/tmp/perf-$jit.map"
		# A file's mtime is trusted to within 50 ms, and the name must hold for a whole window.
		sleep 0.3
		echo "run 0 $2" >&"$commands"
		read -r <&"$answers"
		sleep 0.2
	}
	run_as older 3
	perfpin sync
	run_as newer 5
	as_nobody consumer fold >folded
	equal "$(count_in folded ';run;older$') $(count_in folded ';run;\[anon\]')" "3 5"
	perfpin sync
	as_nobody consumer fold >folded
	equal "$(count_in folded ';run;older$') $(count_in folded ';run;newer$')" "3 5"
}

# bats test_tags=slow
@test "the counts cursor counts what was overwritten, and follows a name through the socket" {
	local stored
	only_on_host "does not depend on the kernel"
	start_agent
	start_batches -s socket
	start_faults --window 200ms --memory 4M --unwind fp "${quick[@]}"
	read_batches
	monitored paths 30000
	stored=$(status_of .samples.stored)
	perfpin stop
	eventually has_read "$stored"
	at_least "$(batch_total 4)" 1
	equal "$(count_in stacks .)" "$(batch_total 3)"

	# This one never says that it has stopped.
	start_faults --window 200ms --unwind fp "${quick[@]}"
	monitored faults 100
	stored=$((stored + $(status_of .samples.stored)))
	eventually has_read "$stored"
	rm -r "${PERFPIN_ROOT:?}/default"
	start_faults --window 200ms --unwind fp "${quick[@]}"
	monitored faults 100
	eventually has_read $((stored + $(status_of .samples.stored)))
	# 4 is PERFPIN_BATCH_LAST, and 1 is PERFPIN_BATCH_NEW_MONITOR.
	equal "$(awk '$5 { print $5 }' batches | xargs)" "4 1 4 1"
	equal "$(cut -d ' ' -f 2 batches | sort | uniq -d)" ""
}

# bats test_tags=slow
@test "the counts cursor gives a wait once, however many windows it spans, and its kind is named" {
	only_on_host "does not depend on the kernel"
	start -e off-cpu --window 100ms "${quick[@]}"
	monitored waiter sleep 1 >/dev/null
	perfpin sync
	monitored waiter sleep 450 >/dev/null
	start_batches -w
	eventually has_read_all_waits
	within "$(count_in stacks 'nanosleep.*;\[sleeping\]$')" 1 2
	contains "$(as_nobody consumer -w frames | cut -f 1,7,8)" $'[sleeping]\t8\ttimer'
}

# bats test_tags=slow
@test "the counts cursor goes from a dropped store to the next, though the agent was away" {
	only_on_host "does not depend on the kernel"
	start -e cpu-clock -e off-cpu --window 100ms "${quick[@]}"
	start_agent
	start_batches -w -s socket
	mv socket away
	perfpin upgrade -e cpu-clock
	perfpin upgrade -e cpu-clock -e off-cpu
	read_batches
	mv away socket
	monitored waiter sleep 150 >/dev/null
	eventually has_read_all_waits
	at_least "$(count_in stacks ';\[sleeping\]$')" 1
}

@test "an exit's frames are named, in the monitor and in a snapshot" {
	only_on_host "does not depend on the kernel"
	start_faults --runtimes none
	monitored faults 1
	for _ in unknown known; do
		run ! monitored dies null_pointer
		perfpin sync
	done
	perfpin snapshot -o a.snap
	at_least "$(count_in <(consumer exits) '^dies;.*;main;')" 1
	diff <(consumer exits | merged) <(consumer -i a.snap exits | merged)
}

@test "the library's verdict is that of status --check" {
	only_on_host "does not depend on the kernel"
	start_faults "${quick[@]}"
	equal "$(as_nobody consumer check)" ""
	cp "$sandbox/bin/faults" fresh
	monitored ./fresh 100
	run -1 perfpin status --check
	equal "$(as_nobody consumer check)" "7 $(status_of '.problems[]')"
	perfpin sync
	monitored ./fresh 100
	perfpin status --check >/dev/null
	equal "$(as_nobody consumer check)" ""
}
