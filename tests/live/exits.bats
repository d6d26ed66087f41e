#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# shellcheck disable=SC2016,SC2154 # jq's variables, and those from helper.bash
load helper
load exits

# What dies does before each way.
callers='inner outer main'

# bats test_tags=6-1,6-12,arm64
@test "each way to die gives one record with its cause and stack, with no process alive" {
	local way
	install_dies
	start_exits
	die_in succeeds
	die_in status
	perfpin sync
	for way in null_pointer other_thread thread_exits aborts overflows null_call illegal short_file \
		broken_pipe reraises reraises_blocked handler_kills handler_aborts handler_exits recovers peaks; do
		die_in "$way"
	done
	kill_in waits KILL
	kill_in main_has_gone TERM
	kill_in cleans_up TERM
	read_exits
	equal "$(wc -l <"$work/exits")" 20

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
	status_is '.stores.exits.samples | .stored == 20 and ([.dropped[]] | add) == 0'
}
