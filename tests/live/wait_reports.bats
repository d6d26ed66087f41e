#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# Reports of waits and of wall time, wherever they are read from.
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

# The programs have no frame pointers, so even a guest needs the unwind tables.
start_waits() {
	start_accounting -e cpu-clock -e off-cpu --window 1s ${PERFPIN_GUEST:+--max-cgroups 0} "$@"
}

start_stuck() {
	monitored_in_background stuck "$1" >stuck.log
	eventually test -s stuck.log
}

# Loads the tables of the waiter, which is not running yet. It has its name before its mappings.
sync_waiter() {
	monitored_in_background waiter sleep 600000 >/dev/null
	eventually grep -q nanosleep "/proc/$!/wchan"
	perfpin sync
	kill_job $!
}

# measured NAME: the microseconds that the workload printed.
measured() {
	sed -n "s/^$1 //p" measured
}

# about ACTUAL EXPECTED PERCENT
about() {
	within "$1" $(($2 * (100 - $3) / 100)) $(($2 * (100 + $3) / 100))
}

# waits_for FUNCTION: what the heaviest sleep below it in waits.json is for.
waits_for() {
	jq -r --arg name "$1" '[.stacks[] | select(.stack[0] != "[runnable]" and any(.stack[]; . == $name))] |
		max_by(.weight).waits_for' waits.json
}

# bats test_tags=arm64
@test "a report says what each wait is for and who woke it, and puts idle workers last" {
	start_waits -F 999
	sync_waiter
	start_stuck 20
	monitored waiter callers >/dev/null
	monitored waiter woken 300 >measured
	as_nobody perfpin report -e off-cpu -f json >waits.json
	equal "$(waits_for long_sleep) $(waits_for lock_mutex) $(waits_for read_pipe)" "timer lock pipe"
	equal "$(waits_for poll_pipe) $(waits_for wait_for_work) $(waits_for take_both)" "idle idle lock"
	# A guest's files are in memory.
	[[ ${PERFPIN_GUEST:-} || $(stat -f -c %T .) == tmpfs ]] || equal "$(waits_for sync_file)" disk
	equal "$(jq -c '[.stacks[].wakers[] | select(.comm == "alarm").tid] | unique' waits.json)" "[$(measured alarm)]"

	as_nobody perfpin report -e off-cpu >text
	grep -E "  pipe +waiter +read < .*read_pipe < run < main; woken by alarm [0-9]+/$(measured alarm)" text
	grep -E '^# .*lock [0-9.]+%.*, idle [0-9.]+%$' text
	grep -E '  idle +worker +pthread_cond_wait < wait_for_work' text
	equal "$(awk '/^ *[0-9.]+%/ { print $4 == "idle" }' text | uniq | xargs)" "0 1"
	equal "$(samples ';(wait_for_work|poll_pipe);.*sleeping' -e off-cpu --no-idle)" 0
	at_least "$(count_in folded ';take_both;.*;\[sleeping\]$')" 1
}

# bats test_tags=slow
@test "an interval has just its own part of each wait: live, through the socket, in a snapshot and in an archive" {
	local source
	start_waits
	sync_waiter
	start_agent --archive archive
	start_stuck 3
	monitored_in_background waiter sleep 4500 >measured
	sleeper=$!
	eventually has_samples 1 ';long_sleep;.*sleeping' -e off-cpu --pid $sleeper
	from=$(date +%s.%N -d "$(mark_time)")
	to=$(awk -v from="$from" 'BEGIN { printf "%.9f", from + 1.25 }')
	wait $sleeper
	as_nobody perfpin snapshot >a.snap
	same_waits "$(samples ';long_sleep;' -e off-cpu --socket socket)" "$(samples ';long_sleep;' -e off-cpu)"
	as_nobody waits default >by-library
	at_least "$(sed -n 's/ ms sleeping$//p' by-library)" 4500
	as_nobody waits default socket | grep ' ms sleeping$'
	kill_agent TERM
	at_least "$(find archive -name '*.snap' | wc -l)" 3

	for source in "" "-i a.snap" "-i archive"; do
		# shellcheck disable=SC2086 # the words are flags
		about "$(samples ';long_sleep;' -e off-cpu --pid $sleeper $source)" "$(measured long_sleep)" 3
		# shellcheck disable=SC2086
		about "$(samples ';long_sleep;' -e off-cpu --from "@$from" --to "@$to" $source)" 1250000 1
		about "$(count_in folded '^left;')" 1250000 1
		about "$(count_in folded '^worker;')" 3750000 1
	done
	about "$(samples '^right;' -e off-cpu --last 1500ms)" 1500000 1
	as_nobody perfpin report -e off-cpu --comm left --from "@$from" --to "@$to" -f json |
		jq -e '[.timeline[] | .weight - (.to_ns - .from_ns) | fabs < 1e6] | length >= 2 and all'

	as_nobody perfpin snapshot -e off-cpu --from "@$from" --to "@$to" >waits.snap
	about "$(samples ';long_sleep;' -i waits.snap)" 1250000 1
	about "$(waits waits.snap | awk '{ total += $1 } END { print total }')" $(($(count_in folded .) / 1000)) 1
	as_nobody perfpin snapshot -e cpu-clock >clock.snap
	refuses 1 "has no off-cpu events" perfpin report -i clock.snap -e off-cpu
	refuses 1 "has no waits" waits clock.snap
}

@test "every format has waits, and wall time adds the clock's samples to them" {
	local slept
	start_waits -F 999
	sync_waiter
	monitored waiter spin 300 >spun
	monitored waiter woken 300 >measured
	slept=$(samples ';read_pipe;.*\[sleeping\]$' -e off-cpu)
	within "$slept" 50000 $(($(measured read_pipe) + 1000))
	perfpin report -e off-cpu -o waits.pb.gz
	contains "$(pprof -raw waits.pb.gz)" "off_cpu/nanoseconds"
	about "$(($(pprof_total waits.pb.gz off_cpu) / 1000))" "$(count_in folded .)" 1
	contains "$(perfpin report -e off-cpu -f tree)" "[sleeping]"
	perfpin report -e off-cpu -f speedscope | jq -e '[.profiles[] | select(.name | test("^alarm ")).weights[]] | max >= 2.9e8'
	perfpin tail -e off-cpu --json >waits.json
	jq -es --argjson tid "$(measured alarm)" --argjson us "$slept" \
		'map(select(.waker.tid == $tid and .waits_for == "pipe"))[0] |
		.stack[0] == "[sleeping]" and .state == "sleeping" and (.period / 1000 - $us | fabs) < 2' waits.json
	perfpin tail -e off-cpu | grep -E "waited=.* for=pipe waker=[0-9]+/$(measured alarm),alarm +\[sleeping\] < "

	# Each of the two is checked against the truth elsewhere.
	about "$(samples . --wall)" "$(($(samples . -e off-cpu) + $(perfpin report -f json | jq '.weight / 1000 | floor')))" 1
	at_least "$(samples ';run;spin$' --wall)" 150000
	perfpin report --wall -o wall.pb.gz
	about "$(($(pprof_total wall.pb.gz wall) / 1000))" "$(count_in folded .)" 1
	perfpin report --wall | grep -E '  running +waiter +spin < run < main'
	perfpin report --wall --ignore '^\[runnable' -o wall.svg
	xmllint --noout wall.svg
	grep -E '<title>read_pipe in [^<]*(99|100)% of it off the CPU</title>.*<rect width="(99|100)[^>]*fill="#8cbaf5"/><text' wall.svg
	grep -E '<title>spin in [^<]* 0% of it off the CPU</title><rect [^>]*fill="#faaf5a"/><text' wall.svg
	refuses 2 "leave out -e" perfpin report --wall -e cpu-clock

	status_is '.stores.waits.samples | .stored > 0 and .seen == .stored + .filtered + ([.dropped[]] | add)'
	start_server
	get /metrics | grep -E '^perfpin_store_events_total\{monitor="default",store="waits",outcome="stored"\} [1-9]'
	get '/profile?event=wall&format=folded' >served
	same_waits "$(count_in served .)" "$(count_in folded .)"
}

# bats test_tags=slow
@test "record takes waits and wall time, with those that have not ended" {
	perfpin record --wall -F 999 -o folded -f folded -- waiter woken 1300 >measured
	about "$(count_in folded ';read_pipe;')" "$(measured read_pipe)" 3
	start_stuck 2
	perfpin record -e off-cpu --pid $! --duration 1300ms -o stuck.json
	jq -e '.duration_ns as $all | [.stacks[] | select(.comm == "left").weight] | add / $all | . > 0.97 and . < 1.03' stuck.json
	perfpin record -e cpu-clock -e off-cpu -- waiter sleep 100 >both
	equal "$(grep -oE '^# (cpu-clock|off-cpu)' both | xargs)" "# cpu-clock # off-cpu"
	refuses 2 "holds one event" perfpin record -e cpu-clock -e off-cpu -f folded -- true
}

# bats test_tags=slow
@test "waits that an upgrade adds reach the archive, and wall time begins with them" {
	start --window 1s
	start_agent --archive archive
	start_stuck 1
	eventually compgen -G 'archive/*.snap' >/dev/null
	upgraded=$(date +%s%N -d "$(mark_time)")
	perfpin upgrade -e cpu-clock -e off-cpu
	eventually has_samples 2000000 '^left;' -i archive -e off-cpu
	kill_agent TERM
	contains "$(<warnings)" "have no off-cpu events"
	at_least "$(perfpin report -i archive --wall -f json | jq '.from_ns / 1e6 | floor')" $((upgraded / 1000000))
	at_least "$(samples '^left;' -i archive --wall)" 2000000
}

# bats test_tags=slow
@test "when waits have been overwritten, one that is still open does not seem to be all there was" {
	local flags=(-e off-cpu/period=10000/ --window 200ms --max-cgroups 0 --unwind fp --runtimes none)
	# The error gives the least memory that will do for this host's CPUs.
	start "${flags[@]}" --memory "$(start "${flags[@]}" --memory 1K 2>&1 | grep -oP 'give --memory \K\w+')"
	start_stuck 1
	has_overwritten() {
		# shellcheck disable=SC2016 # for the inner shell
		monitored sh -c 'for i in $(seq 200); do sleep 0.0001; done'
		status_is '.stores.waits.profile_since_ns > .started_ns + 1e9'
	}
	eventually has_overwritten
	perfpin report -e off-cpu --comm left -f json >live.json 2>warnings
	contains "$(<warnings)" "have been overwritten"
	perfpin snapshot -o a.snap 2>/dev/null
	perfpin report -i a.snap -e off-cpu --comm left -f json >saved.json 2>/dev/null
	jq -es 'all(.duration_ns > 0 and (.weight - .duration_ns | fabs) <= 0.01 * .duration_ns)' live.json saved.json ||
		fail "$(jq -c '[.weight, .duration_ns]' live.json saved.json)"
}

@test "a monitor says so if it has no waits, and one that has nothing else reports them unasked" {
	start
	refuses 1 "does not record off-cpu" perfpin report -e off-cpu
	refuses 1 "does not record off-cpu" perfpin report --wall
	refuses 1 "does not record off-cpu" perfpin tail -e off-cpu
	status_is '.stores.waits == null'
	perfpin stop
	start -e off-cpu
	# A sleep's timer starts before its thread leaves the CPU, and an interrupt can come in between.
	monitored waiter sleep 110 >/dev/null
	at_least "$(samples '\[sleeping\]$')" 100000
	refuses 1 "needs a clock too" perfpin report --wall
}

# bats test_tags=slow
@test "top opens a cgroup's waits" {
	only_on_host "needs tmux"
	start_waits
	start_stuck 2
	perfpin sync
	undo+=("tmux -S tmux kill-server")
	tmux -S tmux -f /dev/null new-session -d -x 120 -y 30 "perfpin top -e off-cpu --interval 200ms" 3>&-
	shows() {
		tmux -S tmux capture-pane -p | grep -E "$1"
	}
	eventually shows "/${cgroup##*/}\$"
	tmux -S tmux send-keys Enter
	eventually shows 'lock +left +pthread_mutex_lock < take_both'
}
