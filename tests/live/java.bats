#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# Java's methods in HotSpot's stacks.

# shellcheck source=tests/live/java.bash
. "$BATS_TEST_DIRNAME/java.bash"

# bats test_tags=6-1,arm64
@test "java: every kind of call has its frames" {
	use_debian_java
	every_call_is_named
}

@test "java: inlined methods get their shares, and stacks are whole, in processes that have gone" {
	use_debian_java
	start_knowing_java -F 1999 --window 100ms
	split_is_measured
	stacks_are_whole 4000
}

@test "java: record names the methods of a JVM that it starts" {
	use_debian_java
	monitored perfpin record -e faults:u -c 1 -f folded -o folded -- \
		"$java" -cp "$sandbox/bin/demo.jar" demo.Places "$sandbox/bin/demo_native"
	at_least "$(count_in folded ';demo.Places.main;demo.Places.compiled;demo.Places.middle;')" 300
	within "$(count_in folded ';demo.Places.inThread;')" 0 5
}

@test "java: a contended lock shows by its method in the waits, and a stuck thread in threads" {
	use_debian_java
	java_in_background demo.Contended
	eventually has_thread $! server
	start_unwinding --runtimes java -e off-cpu
	eventually has_samples 100000 ';demo.Contended.serve;demo.Contended.update;.*ObjectMonitor::enter' -e off-cpu
	# The JVM wakes a thread that waits for a lock now and then, to try again.
	is_asleep() {
		as_nobody perfpin threads --json | jq -r 'select(.comm == "stuck" and .state == "sleeping") | .stack | join(";")' >stack
		[[ -s stack ]]
	}
	eventually is_asleep
	contains "$(<stack)" 'demo.Contended.stuck;'
	contains "$(<stack)" ';java.lang.Thread.run;'
}

# bats test_tags=slow
@test "java: stacks are whole in the interpreter and in C1's code" {
	use_debian_java
	start_knowing_java -F "$(on_host_or_guest 3997 197)"
	stacks_are_whole 6000 -Xint
	stacks_are_whole 6000 -XX:TieredStopAtLevel=3
}

# bats test_tags=slow
@test "java: no name is wrong while classes are loaded, deoptimized and unloaded" {
	use_debian_java
	start_knowing_java -F 19997 --memory 256M
	no_name_is_wrong 60000
}

# bats test_tags=runtimes
@test "java 21: every kind of call has its frames" {
	use_conda_java 21
	every_call_is_named
	virtual_threads_are_on_their_carriers
}

# bats test_tags=runtimes
@test "java 21: inlined methods get their shares, stacks are whole, and no name is wrong" {
	use_conda_java 21
	start_knowing_java -F 9973 --window 100ms --memory 256M
	split_is_measured
	stacks_are_whole 15000
	no_name_is_wrong 40000
	no_name_is_wrong 40000 -XX:+UseShenandoahGC
}

# bats test_tags=runtimes
@test "java 25: every kind of call has its frames" {
	use_conda_java 25
	every_call_is_named
	virtual_threads_are_on_their_carriers
}

# bats test_tags=runtimes
@test "java 25: inlined methods get their shares, stacks are whole, and no name is wrong" {
	use_conda_java 25
	start_knowing_java -F 9973 --window 100ms --memory 256M
	split_is_measured
	stacks_are_whole 15000
	no_name_is_wrong 40000
	no_name_is_wrong 40000 -XX:+UseZGC
}
