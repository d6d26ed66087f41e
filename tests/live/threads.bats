#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# `perfpin threads`, and waits that have not ended.
# shellcheck disable=SC2016 # jq's variables
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

# The main thread, six named ones and a child of vfork().
STUCK_THREADS=8

# get_stuck WORKERS: sets $stuck to its pid. Its threads blocked between $begin_ns and $blocked_ns.
get_stuck() {
	monitored_in_background stuck "$1" >ready
	stuck=$!
	eventually test -s ready
	read -r begin_ns blocked_ns <ready
}

start_waits() {
	start -e off-cpu --unwind auto "$@"
}

# list [ARGUMENT...]: leaves what user nobody sees in $work/threads.
list() {
	as_nobody perfpin threads --json "$@" >"$work/threads"
}

# of COMM JQ_EXPRESSION: evaluates it on the threads of that name in the latest list.
of() {
	jq -r --arg comm "$1" "select(.comm == \$comm) | $2" "$work/threads"
}

# stack_is COMM PATTERN: the stack is whole, and matches when written from the outermost frame in.
stack_is() {
	local stack
	stack=$(of "$1" 'select(.truncated | not) | .stack | reverse | join(";")' | sort -u)
	[[ $stack =~ ^$2$ && $stack != *$'\n'* ]] || fail "$1 is not at $2: $(of "$1" tojson)"
}

is_in_state() {
	list --comm "$1"
	equal "$(of "$1" .state)" "$2"
}

uptime_ms() {
	awk '{ printf "%.0f\n", $1 * 1000 }' /proc/uptime
}

# Prints the threads of the latest list without their times, to compare lists.
timeless() {
	jq -c 'del(.for_ns)' "${1:-$work/threads}" | sort
}

# waited_ms PATTERN [REPORT ARGUMENT...]
waited_ms() {
	echo $((($(samples "$1" -e off-cpu "${@:2}") + 500) / 1000))
}

# bats test_tags=6-1,6-12,arm64
@test "threads that were stuck before the monitor started show with whole stacks, and in reports" {
	local before_ms after_ms comm
	get_stuck 3
	sleep 0.5
	start_waits
	before_ms=$(uptime_ms)
	list
	after_ms=$(uptime_ms)

	equal "$(jq .tid threads | sort -n)" "$(sort -n "$cgroup/cgroup.threads")"
	stack_is left '.*;play_role;left_then_right;take_both;.*futex.*'
	stack_is right '.*;play_role;right_then_left;take_both;.*futex.*'
	stack_is worker '.*;play_role;wait_for_work;.*futex.*'
	stack_is handler '.*;play_role;raise_signal;.*;on_signal;read_silent_pipe;.*_read_\[k\].*'
	stack_is deep '.*;play_role;go_deep;(descend;){400}read_silent_pipe;.*'
	stack_is stuck '_start;.*;main;read_silent_pipe;.*'
	equal "$(of parent .state)" uninterruptible
	for comm in left right; do
		equal "$(of "$comm" '"\(.pid) \(.state) \(.kind) \(.cgroup)"')" "$stuck sleeping lock $(cgroup_path)"
		# The scheduler's clock is read to within a tick, and /proc/uptime to within 10 ms.
		within "$(of "$comm" '.for_ns / 1e6 | floor')" \
			$((before_ms - blocked_ns / 1000000 - 30)) $((after_ms - begin_ns / 1000000 + 30))
	done

	sleep 0.5
	for comm in left_then_right right_then_left; do
		within "$(waited_ms ";$comm;take_both;.*;\[sleeping\]$" --last 500ms)" 499 501
	done
	at_least "$(waited_ms ';left_then_right;' --last 3s)" 500
}

@test "the text groups equal stacks, longest wait first, and selectors choose threads" {
	local tid
	start_waits -e cpu-clock
	monitored_in_background sleep 1000
	eventually is_in_state sleep sleeping
	get_stuck 50
	perfpin sync
	as_nobody perfpin threads >text
	contains "$(head -n 1 text)" "$((STUCK_THREADS + 51)) threads at "
	contains "$(head -n 1 text)" ": $((STUCK_THREADS + 50)) sleeping, 1 uninterruptible"
	equal "$(sed -n 3p text)" "1 thread sleeping (timer)"
	equal "$(grep -c wait_for_work text)" 1
	contains "$(grep -A 4 '^50 threads sleeping (idle)$' text)" "and 47 more"
	grep -qx ' *descend (400 times)' text

	list --pid "$stuck" --comm left --comm deep
	equal "$(jq -r .comm threads | sort | xargs)" "deep left"
	tid=$(of left .tid)
	list --tid "$tid" --cgroup "$cgroup"
	equal "$(jq -r .comm threads)" left
	list --no-idle --pid "$stuck"
	equal "$(jq -r .comm threads | sort | xargs)" "deep handler left parent right stuck"
	list --focus take_both --ignore left_then
	equal "$(jq -r .comm threads)" right

	kill -STOP "$stuck"
	eventually is_in_state left stopped
	stack_is left '.*;left_then_right;take_both;.*'

	perfpin upgrade --filter 'comm == right || uid != 0'
	list
	equal "$(jq -r .comm threads)" right
}

@test "a busy thread has its latest sample's stack" {
	(($(nproc) > 1)) || skip "needs a second CPU, on which a thread can run during the listing"
	start_waits -e cpu-clock -F 997
	monitored_in_background spin_a 100000
	is_seen_running() {
		is_in_state spin_a running && stack_is spin_a '.*;main;spin_a.*' &&
			equal "$(of spin_a '.sampled_ns > 0 and .kind == null')" true
	}
	perfpin sync
	eventually is_seen_running
}

# bats test_tags=6-12
@test "a thread that has used up its cgroup's CPU quota is throttled, with its stack" {
	only_in_guest
	echo +cpu | tee {/sys/fs/cgroup,"$sandbox_cgroup"}/cgroup.subtree_control
	start -e off-cpu
	monitored_in_background spin_a 600000
	eventually grep -qx spin_a "/proc/$!/comm"
	echo 20000 1000000 >"$cgroup/cpu.max"
	undo+=("echo max >$cgroup/cpu.max")
	is_throttled() {
		is_in_state spin_a throttled && contains "$(of spin_a '.stack | join(";")')" 'spin_a;main'
	}
	eventually is_throttled
	at_least "$(waited_ms ';main;spin_a.*;\[throttled\]$')" 1
}

# bats test_tags=6-1
@test "many readers get the same list, beside ones that stall, and through upgrades" {
	local reader readers=() stalled unread
	get_stuck "$(on_host_or_guest 300 40)"
	start_waits
	list
	timeless >expected

	# More of them than the iterator has workspaces. Each stops in the middle of a thread.
	for reader in {1..6}; do
		exec {stalled}<"$PERFPIN_ROOT/default/threads_1"
		dd bs=64 count=1 of=/dev/null <&"$stalled" 2>/dev/null || true
	done
	exec {unread}<"$PERFPIN_ROOT/default/threads_1"
	for reader in {1..6}; do
		as_nobody perfpin threads --json >"list-$reader" 3>&- &
		readers+=($!)
	done
	perfpin upgrade
	for reader in {1..6}; do
		wait "${readers[reader - 1]}"
		timeless "list-$reader" | diff expected -
	done

	# An iterator of an earlier generation lists nothing more.
	equal "$(cd "$PERFPIN_ROOT/default" && echo threads_*)" threads_2
	equal "$(wc -c <&"$unread")" 0
	list
	timeless | diff expected -
}

@test "only readers list threads, also through the agent and the server, and see no address" {
	get_stuck 1
	start -e cpu-clock
	refuses 1 "-e off-cpu" as_nobody perfpin threads
	perfpin upgrade -e cpu-clock -e off-cpu
	list
	timeless >expected
	equal "$(wc -l <expected)" $((STUCK_THREADS + 1))

	run -1 setpriv --reuid nobody --regid daemon --clear-groups cat "$PERFPIN_ROOT"/default/threads_*
	as_nobody /usr/bin/python3 - "$PERFPIN_ROOT"/default/threads_* <"$repo/tests/live/threads.py" >raw
	equal "$(cut -d ' ' -f 1 raw | sort -n)" "$(sort -n "$cgroup/cgroup.threads")"
	equal "$(grep -c ' worker$' raw)" 1

	start_agent
	unshare --pid --fork setpriv --reuid nobody --regid nogroup --clear-groups \
		perfpin threads --json --socket "$work/socket" >threads
	timeless | diff expected -
	refuses 1 "join its readers" setpriv --reuid nobody --regid daemon --clear-groups \
		perfpin threads --socket "$work/socket"
	contains "$(unshare --pid --fork --mount-proc perfpin threads 2>&1)" "only the threads of this pid namespace"

	start_server
	get /threads | jq -c '.threads[]' >threads
	timeless | diff expected -
	equal "$(get '/threads?comm=left' | jq -r '.threads[].comm')" left

	perfpin upgrade -e cpu-clock
	equal "$(cd "$PERFPIN_ROOT/default" && echo threads_*)" 'threads_*'
	run -22 get /threads
}

@test "record counts the waits of a process that never wakes" {
	get_stuck 0
	perfpin record -e off-cpu --pid "$stuck" --duration 500ms -f folded >folded
	at_least "$(count_in folded ';left_then_right;take_both;.*;\[sleeping\]$')" 500000
}

# bats test_tags=slow
@test "the agent loads the tables of a program that blocked before any sample" {
	start_waits -c 1000000000
	get_stuck 0
	list
	equal "$(of left .truncated)" true
	start_agent
	is_whole() {
		list && stack_is left '.*;left_then_right;take_both;.*'
	}
	eventually is_whole
}

# bats test_tags=slow
@test "a sleep of 15 s has 5 s in an interval of 5 s, before and after it ends, as has an endless one" {
	local from to source pattern
	start_waits --window 2s
	get_stuck 0
	perfpin sync
	start_agent --archive archive
	sleep 4
	from=$(date +%s)
	to=$((from + 5))
	sleep 7

	each_has_five_seconds() {
		for pattern in ';nap;' ';left_then_right;'; do
			# The wall clock maps to the monitor's anew in each snapshot.
			within "$(waited_ms "$pattern" --from "@$from" --to "@$to" "$@")" 4980 5020
		done
	}
	perfpin snapshot -o during.snap
	chmod a+r during.snap
	each_has_five_seconds
	each_has_five_seconds -i during.snap
	sleep 4
	kill -USR1 "$stuck"
	eventually is_in_state napper ""
	perfpin snapshot -o after.snap
	kill_agent TERM
	chmod -R a+rX after.snap archive
	each_has_five_seconds
	for source in after.snap archive; do
		each_has_five_seconds -i "$source"
	done
	each_has_five_seconds -i during.snap -i after.snap
}

@test "waits that end while reports are being read count once" {
	local round
	start_waits -c 100000
	monitored_in_background stuck 0 20 >ready
	eventually test -s ready
	perfpin sync
	sleep 0.3
	# Each of them is off the CPU for all but microseconds, so no wait can be missing or twice there.
	for ((round = 0; round < 10; round++)); do
		within "$(waited_ms . --comm dozer --last 300ms)" $((20 * 298)) $((20 * 301))
	done
}

# is_at COMM PATTERN: for `eventually`, while a runtime starts and loads its libraries.
is_at() {
	perfpin sync && list && stack_is "$@"
}

# bats test_tags=slow
@test "Python's, Java's and JavaScript's functions show in the stacks of stuck threads" {
	local workloads=$repo/tests/workloads python
	only_on_host "starts three runtimes"
	hash javac node 2>/dev/null || skip "needs a JDK and node"
	javac -d . "$workloads/Deadlock.java"
	monitored_in_background java -XX:-UsePerfData -cp . Deadlock 100
	monitored_in_background node "$workloads/blocked.js"
	monitored_in_background /usr/bin/python3 "$workloads/deadlock.py" 600
	python=$!
	start_waits

	eventually is_at left '.*;java.lang.Thread.run;.*;Deadlock.leftThenRight;Deadlock.takeBoth;.*'
	eventually is_at right '.*;(Deadlock.rightThenLeft;){300}Deadlock.takeBoth;.*'
	equal "$(of worker '.stack | index("Deadlock.waitForWork") > 0' | grep -c true)" 100

	# has_frames COUNT FRAME...: that many whole stacks have these in a row, from the inside out.
	has_frames() {
		list
		equal "$(jq -s '[.[] | select((.truncated | not) and (.stack | index($ARGS.positional)))] | length' \
			threads --args "${@:2}")" "$1"
	}
	eventually has_frames 1 {waitForever,descend,descend}' (blocked.js)'
	eventually has_frames 1 {take_both,right_then_left,right_then_left}' (deadlock.py)'
	eventually has_frames 1 {take_both,left_then_right}' (deadlock.py)' 'Thread.run (threading.py)'
	has_frames 600 'Event.wait (threading.py)' 'wait_for_work (deadlock.py)'
	at_least "$(waited_ms ';left_then_right \(deadlock.py\);take_both \(deadlock.py\);' --pid "$python")" 1
}
