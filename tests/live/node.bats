#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# JavaScript's functions in node's stacks.

# shellcheck source=tests/live/node.bash
. "$BATS_TEST_DIRNAME/node.bash"

# The arm64 guest has Debian's node, which is stripped. The host's takes minutes in a guest.
# bats test_tags=arm64
@test "node: every tier and every kind of call has its frames" {
	every_call_is_named node
}

@test "node: inlined functions get their shares, and stacks are whole, in processes that have gone" {
	only_on_host "needs CPU time"
	split_is_measured node
	stacks_are_whole node
}

@test "node: the frames are in snapshots, tail and every format" {
	only_on_host "needs pprof"
	start_knowing node -e faults:u -c 1 --memory 64M
	monitored node --allow-natives-syntax "$scripts/faults.js" "$sandbox/bin/node_addon"
	perfpin snapshot -o a.snap
	for flags in '' --interpreter-frames; do
		equal "$(perfpin report -f folded $flags -i a.snap | md5sum)" "$(perfpin report -f folded $flags | md5sum)"
	done
	equal "$(perfpin status --json -i a.snap | jq .runtimes)" "$(status_of .runtimes)"
	perfpin stop

	# An interpreted frame is the trampoline's, and an optimised one has its inlined calls.
	equal "$(samples Builtins_InterpreterEntryTrampoline.*touch -i a.snap)" 0
	has_samples 10 ';Builtins_InterpreterEntryTrampoline;interpreted \(' -i a.snap --interpreter-frames
	at_least "$(count_in folded ';maps [^;]*;Builtins_ArrayMap;.*;element ')" 10
	at_least "$(count_in folded ';\[anon\][^;]*;optimised [^;]*;middle [^;]*;touch [^;]*$')" 10

	perfpin report -i a.snap --focus 'optimised \(faults' -o a.pb
	contains "$(pprof -top -filefunctions -nodefraction=0 a.pb)" "middle $scripts/faults.js"
	perfpin tail -i a.snap --json | jq -c .stack | grep -F '["touch (faults.js)","middle (faults.js)","optimised (faults.js)"' >found
	at_least "$(wc -l <found)" 10
	perfpin report -i a.snap --focus 'optimised \(faults' -o a.svg
	grep -qE 'data-name="middle \(faults.js\)".* fill="#[d-f].[d-f].[4-6]."' a.svg
	contains "$(perfpin report -i a.snap --focus 'optimised \(faults')" "# node $(node -p 'parseInt(process.versions.node)'): 100.0% of"
}

@test "node: a stored snapshot still has its frames" {
	perfpin report -f folded -i "$repo/tests/fixtures/node.snap" >folded
	equal "$(count_in folded ';batch \(split.js\);three \(split.js\);mix \(split.js\)$')" 5
	equal "$(count_in folded ';batch \(split.js\);one \(split.js\);mix \(split.js\)$')" 4
}

# bats test_tags=slow
@test "node: a blocked function is in threads and in the waits" {
	start_knowing node -e off-cpu
	mkfifo pipe
	monitored_in_background node -e 'function load() { fs.readFileSync("pipe"); } load()'
	is_blocked() {
		as_nobody perfpin threads --json | jq -c .stack | grep -F '"readFileSync (node:fs)","load ([eval])"' >found
	}
	eventually is_blocked
	sleep 0.2
	: >pipe
	wait $!
	has_samples 200000 ';load \(\[eval\]\);readFileSync \(node:fs\);' -e off-cpu
}

@test "node: another release of V8 is named, and gets native stacks" {
	only_on_host "needs a compiler"
	echo 'int _ZN2v88internal7Version6major_E = 99, _ZN2v88internal7Version6minor_E = 1;' >version.c
	cc -O1 -D_GNU_SOURCE "-I$repo/include" "$repo/tests/programs/faults.c" version.c -o future
	start_unwinding -e faults:u -c 1
	monitored ./future 1
	perfpin sync
	monitored_in_background ./future 50
	wait $!
	equal "$(samples ';main;.*touch$' --pid $!)" 50
	contains "$(perfpin status)" "runtime   V8 99.1 is not supported"
	status_is '.runtimes | map([.name, .supported]) == [["V8 99.1", false]]'
}

# bats test_tags=slow
@test "node: no name is wrong while code is made and collected" {
	no_name_is_wrong node "$(on_host_or_guest 60000 3000)"
}

# bats test_tags=runtimes
@test "node 18: every tier and every kind of call has its frames" {
	every_call_is_named "$(conda_node 18)"
}

# bats test_tags=runtimes
@test "node 22: every tier and every kind of call has its frames" {
	every_call_is_named "$(conda_node 22)"
}

# bats test_tags=runtimes
@test "node 22: inlined functions get their shares, and stacks are whole" {
	split_is_measured "$(conda_node 22)"
	stacks_are_whole "$(conda_node 22)"
}

# bats test_tags=runtimes
@test "node 22: no name is wrong while code is made and collected" {
	no_name_is_wrong "$(conda_node 22)" 60000
}

# bats test_tags=runtimes
@test "node 24: every tier and every kind of call has its frames" {
	every_call_is_named "$(conda_node 24)" --no-maglev
	has_callers midTier run maglev inlined callee
}

# bats test_tags=runtimes
@test "node 24: inlined functions get their shares, and stacks are whole" {
	split_is_measured "$(conda_node 24)"
	stacks_are_whole "$(conda_node 24)"
}

# bats test_tags=runtimes
@test "node 24: no name is wrong while code is made and collected" {
	no_name_is_wrong "$(conda_node 24)" 60000
}
