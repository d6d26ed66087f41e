#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# These tests kill the loader. Each time there must be one whole monitor or none, and the next
# command must remove whatever is left over.
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

# Verifying the runtimes' unwinders takes a third of the time of a start, and adds no step to it.
start_monitor() {
	start_faults --runtimes none
}

readers_group() {
	stat -c %g "$PERFPIN_ROOT/default"
}

other_group() {
	(($(readers_group) == 1)) && echo 65534 || echo 1
}

as_member() {
	setpriv --reuid nobody --regid "$1" --clear-groups "${@:2}"
}

# A whole monitor is readable by exactly one group, and counts each fault and each exit once.
monitor_is_whole() {
	# Each check has its own cgroup, because a monitor can last long enough for pids to be reused.
	local place=check-$((++checks))
	inside "$place" faults 50 >/dev/null
	as_member "$(readers_group)" perfpin report --cgroup "$cgroup/$place" -f folded >folded 2>warnings
	equal "$(count_in folded ';touch$')" 50
	if [[ -z ${PERFPIN_GUEST:-} ]]; then
		inside "$place" false || true
		equal "$(as_member "$(readers_group)" perfpin exits --json --cgroup "$cgroup/$place" 2>warnings | jq .count)" 1
	fi
	refuses 1 "not allowed to read" as_member "$(other_group)" perfpin status
}

# kill_one start|upgrade|stop step|time WHEN: sets $finished if the command got to its end first.
kill_one() {
	local command=$1 arguments=() result=0
	echo "killing $*"
	if [[ $command == start ]]; then
		[[ ! -d $PERFPIN_ROOT/default ]] || perfpin stop
		arguments=(-e page-faults -c 1 --cgroup "$cgroup" --readers nogroup --net --runtimes none)
	else
		[[ -d $PERFPIN_ROOT/default ]] || start_monitor
	fi
	[[ $command != upgrade ]] || arguments=(--readers "$(other_group)")
	kill_at "$2" "$3" perfpin "$command" "${arguments[@]}" || result=$?
	((result != 1)) || fail "$command failed by itself"
	finished=$((result == 3))

	if [[ -d $PERFPIN_ROOT/default ]]; then
		monitor_is_whole
	else
		[[ $command != upgrade ]]
		refuses 1 "there is no monitor" perfpin status
		[[ ! -d $PERFPIN_ROOT/_work/monitor ]] || contains "$(perfpin list 2>&1)" "or was killed"
	fi
	if [[ $command == upgrade ]]; then
		perfpin sync
		equal "$(find "$PERFPIN_ROOT" -name 'generation-*' | wc -l)" 1
		status_is ".readers_gid == $(readers_group)"
	else
		stop_leaves_nothing
	fi
}

stop_leaves_nothing() {
	if [[ -d $PERFPIN_ROOT/default ]]; then
		perfpin stop
	else
		refuses 1 "there is no monitor" perfpin stop
	fi
	root_is_empty
}

# The host tries every step. The commit protocol does not depend on the kernel, so a guest tries a few.
kill_at_each_step() {
	local step=0 finished=0 stride
	stride=$(on_host_or_guest 1 19)
	note_objects
	until ((finished)); do
		step=$((step + stride))
		kill_one "$1" step "$step"
	done
	at_least "$step" 20
	stop_leaves_nothing
	eventually no_new_objects
}

@test "start killed at each step" {
	kill_at_each_step start
}

@test "upgrade killed at each step" {
	kill_at_each_step upgrade
}

@test "stop killed at each step" {
	kill_at_each_step stop
}

@test "start, upgrade and stop killed at random" {
	only_on_host "takes a quarter of an hour under emulation"
	declare -A took
	note_objects
	for command in start upgrade stop; do
		began=${EPOCHREALTIME/[.,]/}
		if [[ $command == start ]]; then start_monitor; else perfpin "$command"; fi
		took[$command]=$((${EPOCHREALTIME/[.,]/} - began))
	done

	RANDOM=1 kills=0 turn=0
	commands=(start upgrade stop)
	while ((kills < 200)); do
		command=${commands[turn++ % 3]}
		# Most of start and upgrade is loading, which changes nothing: aim at the later half.
		when=$((took[$command] * RANDOM / 32768))
		[[ $command == stop ]] || when=$(((when + took[$command]) / 2))
		kill_one "$command" time "$when"
		kills=$((kills + !finished))
		# Follow the machine's load, so that about one kill in ten comes after the command has ended.
		took[$command]=$((took[$command] * (finished ? 85 : 102) / 100))
	done
	stop_leaves_nothing
	eventually no_new_objects
}
