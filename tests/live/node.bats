#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# JavaScript's functions in node's stacks.

# shellcheck source=tests/live/node.bash
. "$BATS_TEST_DIRNAME/node.bash"

# bats test_tags=6-1,arm64
@test "node: every tier and every kind of call has its frames" {
	every_call_is_named node
}

@test "node: inlined functions get their shares, in processes that have gone" {
	only_on_host "needs CPU time"
	split_is_measured node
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
@test "node 22: inlined functions get their shares" {
	split_is_measured "$(conda_node 22)"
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
@test "node 24: inlined functions get their shares" {
	split_is_measured "$(conda_node 24)"
}

# bats test_tags=runtimes
@test "node 24: no name is wrong while code is made and collected" {
	no_name_is_wrong "$(conda_node 24)" 60000
}
