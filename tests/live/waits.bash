# SPDX-License-Identifier: MIT
# Helpers for the tests of how waits are recorded.
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

# Loads nothing but the programs for waits and for the given events, to save time.
start_waits() {
	start --max-cgroups 0 --unwind fp --runtimes none --exits=no "$@"
}

# A monitor loads the unwind tables of what is running when it starts.
start_waits_with_tables() {
	monitored_in_background waiter sleep 600000
	eventually grep -q nanosleep "/proc/$!/wchan"
	start_waits --unwind auto --memory 24M "$@"
	kill_job $!
}

# waited PATTERN [REPORT ARGUMENT...]: the microseconds off the CPU on the stacks that match.
waited() {
	samples "$1" -e off-cpu "${@:2}"
}

# measured NAME: the sum of the waiter's figures of that name in the file "measured".
measured() {
	awk -v name="$1" '$1 == name { total += $2 } END { print total + 0 }' measured
}

stolen_us() {
	awk -v hz="$(getconf CLK_TCK)" '{ printf "%.0f\n", $9 * 1e6 / hz; exit }' /proc/stat
}

# measure COMMAND...: runs it, and sets $stolen to the microseconds that a hypervisor took from the CPUs
# meanwhile. A thread's CPU time leaves those out, so the waiter takes them for time off the CPU.
measure() {
	stolen=$(stolen_us)
	"$@" || return
	stolen=$(($(stolen_us) - stolen))
}

# run_waiter ARGUMENT...: runs it in the test's cgroup. Sets $pid, and writes the file "measured".
# It is forked in that cgroup, so that its whole life is in scope. $WAITER_CPU pins it.
run_waiter() {
	# shellcheck disable=SC2016 # for the inner shell
	pid=$(monitored sh -c '${WAITER_CPU:+taskset -c $WAITER_CPU} waiter "$@" >measured & echo $!; wait $!' - "$@")
}

# near ACTUAL EXPECTED PERCENT [MORE]: within that part of EXPECTED, and MORE besides.
near() {
	local margin=$(($2 * $3 / 100 + ${4:-0}))
	within "$1" $(($2 - margin)) $(($2 + margin))
}

# agrees_with NAME ACTUAL PERCENT [MORE]: as near, with the waiter's time off the CPU in that function,
# which can include $stolen. It can also be too low, because the scheduler counts the time from a wake-up
# to the switch as CPU time. That allows for up to 30% more, but never for more than has elapsed.
agrees_with() {
	local off most margin
	off=$(measured "$1") most=$(measured "$1_elapsed")
	most=$((most < off * 13 / 10 ? most : off * 13 / 10)) margin=$((off * $3 / 100 + ${4:-0}))
	within "$2" $((off - stolen - margin)) $((most + margin))
}

# sampling_error US PERIOD_US: five standard deviations of that much brief waiting, at the most.
sampling_error() {
	awk -v total="$1" -v period="$2" 'BEGIN { printf "%d\n", 5 * sqrt(total * period) + period }'
}

waits_add_up() {
	status_is '.stores.waits.samples | .seen == .stored + .filtered + ([.dropped[]] | add)'
}

# Whether each sleep of a waiter is recorded exactly once, by a monitor with period=1.
counts_each_sleep() {
	run_waiter naps 20 1000
	equal "$(count_sleeps "$pid" "$@")" "$(measured sleeps)"
}

# count_sleeps PID [RUNNER...]
count_sleeps() {
	"${@:2}" perfpin tail -e off-cpu --json --pid "$1" --last 1h 2>/dev/null |
		jq -s 'map(select(.state == "sleeping" and (tostring | contains("nanosleep")))) | length'
}

has_waits() {
	perfpin status --json | jq -e '.events | index("off-cpu")' >/dev/null
}
