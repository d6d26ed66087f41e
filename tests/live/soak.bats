#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# Runs every part of perfpin at once under heavy load, for SOAK_SECONDS. tools/soak makes that ten minutes.
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

# repeat_in PATH COMMAND...: repeats the command in that cgroup until the file $work/calm exists. In a
# guest it has a low priority, or one round of the test would take all of the time.
repeat_in() {
	mkdir -p "$cgroup/$1"
	# shellcheck disable=SC2016 # for the inner shell
	exec_in_cgroup "$cgroup/$1" nice -n "$(on_host_or_guest 0 15)" \
		bash -ec 'until [[ -e calm ]]; do "$@" >/dev/null; done' - "${@:2}" 3>&- &
	storms+=($!)
}

# Prints the samples read, those lost, and those with a name that their process cannot have.
audit() {
	awk '/^# cpu/ { lost += $4; next } { read++ }
		/ decoy_/ || ($5 == "spin_a" && / spin_b( |$)/) || ($5 == "spin_b" && / spin_a( |$)/) { wrong++; print >"wrong" }
		END { print read + 0, lost + 0, wrong + 0 }'
}

descriptors() {
	find "/proc/$1/fd" -type l | wc -l
}

# The median of three, because the agent has fewer for a moment while it reopens its buffers.
usual_descriptors() {
	{ descriptors "$1" && sleep 0.1 && descriptors "$1" && sleep 0.1 && descriptors "$1"; } | sort -n | sed -n 2p
}

memory_kib() {
	awk '/^RssAnon/ { print $2 }' "/proc/$1/status"
}

# The margin allows for a reader that reopens its monitor, and for a table that is being loaded.
has_not_grown() {
	local pid
	for pid in "${!early_kib[@]}"; do
		within "$(descriptors "$pid")" 0 "${early_descriptors[$pid]}" || return
		within "$(memory_kib "$pid")" 0 $((early_kib[$pid] * 5 / 4 + 8192)) || return
	done
	equal "$(pins list | grep -Ff samplers)" ""
	equal "$(find "$PERFPIN_ROOT" -name 'generation-*' | wc -l)" 2
}

note_sizes() {
	local pid
	for pid in "$agent" "$server" "$follower"; do
		early_descriptors[$pid]=$(usual_descriptors "$pid") early_kib[$pid]=$(memory_kib "$pid")
	done
}

disturb() {
	local victim began
	began=$(date --iso-8601=seconds)
	kill -STOP "$follower"
	perfpin tail --follow >/dev/null 2>&1 3>&- &
	victim=$!
	bpftool -j link show pinned "$PERFPIN_ROOT"/default/private/generation-*/event0-scope0-cpu0 |
		jq -r '"program \(.prog_id) "' >>samplers
	perfpin upgrade
	exec_in_cgroup "$cgroup/exact" taskset -c 0 faults 2000 >/dev/null &
	perfpin upgrade exact
	wait $!
	equal "$(samples ';main;descend;touch$' exact --pid $! --from "$began")" 2000
	kill -CONT "$follower"
	kill_job "$victim"
	if [[ ${PERFPIN_GUEST:-} ]]; then
		echo 0 >/sys/devices/system/cpu/cpu1/online
		echo 1 >/sys/devices/system/cpu/cpu1/online
	fi
	perfpin sync --all
	get /metrics --output /dev/null
	get '/profile?format=folded&last=10s&event=cpu-clock' >folded
	get '/profile?format=folded&last=10s&event=off-cpu' >>folded
	equal "$(count_in folded 'decoy_|^spin_a;.*;spin_b(;|$)|^spin_b;.*;spin_a(;|$)')" 0
}

@test "under storms of every kind the accounts add up, no name is wrong, and nothing grows" {
	declare -A early_descriptors early_kib
	seconds=${SOAK_SECONDS:-10} logged=$(dmesg | tail -n 1) rounds=0
	mkdir "$cgroup"/{storm,exact}
	perfpin start --cgroup "$cgroup/storm" --readers nogroup -F "$(on_host_or_guest 10000 250)" \
		-e cpu-clock,off-cpu --counter faults --net --max-cgroups 64 --window 1s
	perfpin start exact --cgroup "$cgroup/exact" --readers nogroup -e faults -c 1 --cpu 0 --max-cgroups 0 --unwind fp
	start_agent --archive archive --archive-size 20M
	start_server
	mkfifo followed
	audit <followed >audited 3>&- &
	auditor=$!
	perfpin tail --follow >followed 2>/dev/null 3>&- &
	follower=$!
	undo+=("kill -KILL $follower 2>/dev/null")

	repeat_in storm/execs spin_a 2 "$sandbox/bin/spin_b" 2
	repeat_in storm/forks bash -c 'for i in {1..50}; do (:) & done; wait'
	repeat_in storm/mappings churn 200
	repeat_in storm/deaths bash -c 'ulimit -c 0; forks 20 1; { dies other_thread; dies handler_aborts; } 2>/dev/null; true'
	# shellcheck disable=SC2016
	repeat_in storm/cgroups sh -c 'hop "$1" 200 1 && rmdir "$1/199"' - "$cgroup/storm/cgroups"
	began=$SECONDS
	while ((SECONDS < began + seconds || rounds < 2)); do
		disturb
		((++rounds > 1 && SECONDS > began + seconds / 3)) || note_sizes
	done
	touch calm
	for storm in "${storms[@]}"; do
		wait "$storm"
	done

	eventually has_not_grown
	eventually accounts_add_up
	status_is '.samples | .stored > 100 and ([.dropped[]] | add) == 0'
	status_is '.stores.waits.samples | .stored > 100 and .seen == .stored + .filtered + ([.dropped[]] | add)'
	status_is '.stores.exits.samples | .stored > 20 and .seen == .stored + .filtered + ([.dropped[]] | add)'
	perfpin exits --json >exits
	equal "$(jq -c 'select(.signal and .stack != [] and .stack[0] != "null_pointer")' exits)" ""
	# Now and then an exit has no stack, because another was preempted while it was being recorded.
	jq -se 'map(select(.signal)) | (map(select(.stack != []).count) | add) > 0.9 * (map(.count) | add)' exits
	used=$(cpu_usage_us /storm)
	# In a guest one of the two CPUs goes off and on, and is then not measured until the next sync.
	# Nothing tells how long it ran meanwhile, so up to its half of the time may be missing.
	within "$(account /storm .cpu_ns)" $((used * $(on_host_or_guest 970 500))) $((used * 1030))
	stored=$(status_of .samples.stored)
	figures="$(memory_kib "$agent") KiB in the agent, $(memory_kib "$server") in the server, $(memory_kib "$follower") in the follower"
	perfpin stop
	wait "$follower" "$auditor"
	read -r read lost wrong <audited
	echo "# $rounds rounds; $read samples read and $lost lost; $figures" >&3
	equal "$((read + lost))" "$stored"
	((wrong == 0)) || fail "wrong names: $(head -n 5 wrong)"
	equal "$(dmesg | tac | LAST=$logged awk '$0 == ENVIRON["LAST"] { exit } /WARNING:|BUG:|Oops|stall|lockup/')" ""
}
