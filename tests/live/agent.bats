#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# The agent: passing maps over its socket, syncing, and the archive.
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

# Runs a command without the bpffs, the symbol cache, the workload's binary, capabilities or bpf().
in_container() {
	# shellcheck disable=SC2016 # for the inner shell
	unshare --mount --pid --net --fork --mount-proc sh -ec '
		for hidden in "$1/bpf" "$1/cache" "$2/private"; do mount -t tmpfs none "$hidden"; done
		shift 2
		exec setpriv --reuid nobody --regid daemon --groups nogroup --bounding-set -all peer jailed "$@"' \
		- "$sandbox" "$work" "$@"
}

as_outsider() {
	setpriv --reuid daemon --regid daemon --clear-groups "$@"
}

# The cache outlives each test, and inode numbers are reused, so this goes by the ctime too.
is_cached() {
	local inode ctime
	read -r inode ctime < <(stat -c '%i %.9Z' "$1")
	compgen -G "$PERFPIN_CACHE/group-*/*-$(printf '%x-*-%x' "$inode" "${ctime/[.,]/}")" >/dev/null
}

holds() {
	equal "$(find archive -name "$1" | wc -l)" "$2"
}

has_archived() {
	equal "$(samples ';touch$' -i archive)" "$1"
}

@test "a consumer in a container reads everything and writes nothing; an outsider is refused" {
	install -D "$(command -v faults)" private/faults
	start_accounting -e faults -c 1
	start_agent
	monitored private/faults 100
	eventually is_cached private/faults

	in_container perfpin report --socket socket -f folded >folded
	equal "$(count_in folded ';main;descend;touch$')" 100
	equal "$(<folded)" "$(perfpin report -f folded)"
	equal "$(in_container peer write socket)" "28 of 28"
	refuses 1 "join its readers group" as_outsider perfpin report --socket socket
	refuses 1 "Permission denied, and 0 bytes of descriptors" as_outsider peer write socket

	[[ -z ${PERFPIN_GUEST:-} ]] || return 0
	run -159 in_container perfpin report
	for command in tail "stat --json" "list --json" "status --json"; do
		read -ra words <<<"$command"
		contains "$(PERFPIN_SOCKET=socket in_container perfpin "${words[@]}")" "$(cgroup_path)"
	done
	in_container perfpin snapshot --socket socket >a.snap
	equal "$(perfpin report -i a.snap -f folded --comm faults)" "$(perfpin report -f folded --comm faults)"
	equal "$(as_outsider perfpin list --socket socket)" ""
	equal "$(peer later socket)" "Protocol error; Operation not supported"
	refuses 1 "the agent has no monitor 'other'" perfpin status other --socket socket
	refuses 1 "another agent looks after monitor 'default'" perfpin agent
	kill_agent TERM
	refuses 1 "no agent listens at socket" perfpin report --socket socket
	refuses 2 "--archive is empty" perfpin agent --archive '' --root "$work/none"
	refuses 1 "is no socket" perfpin agent --socket folded --root "$work/none"
}

@test "rude clients hold up nobody, and a follower outlives the agent" {
	only_on_host "does not depend on the kernel"
	start_faults
	start_agent
	monitored faults 10
	as_nobody perfpin tail --follow --json --socket socket >followed 3>&- &
	follower=$!
	eventually grep -q touch followed
	for user in daemon nobody; do
		mkdir "$cgroup-$user"
		undo+=("remove_cgroup $cgroup-$user")
		exec_in_cgroup "$cgroup-$user" setpriv --reuid "$user" --regid "$(id -g "$user")" --clear-groups \
			peer rude socket >"$user" 2>&1 3>&- &
		eventually grep -q connected "$user"
	done
	for _ in {1..20}; do
		equal "$(samples ';touch$' --socket socket)" 10
	done
	kill_agent KILL
	monitored faults 20
	perfpin stop
	wait "$follower"
	equal "$(grep -c '\["touch"' followed)" 30
}

@test "with the agent killed ten times under load, the archive has no gap and no duplicate" {
	# The agent is often killed before it has written, so the recorder holds a minute of this load.
	start -e faults -c 1 --window 2s --memory 64M --max-cgroups 0 --cpu 1
	# shellcheck disable=SC2016 # for the inner shell
	monitored_in_background taskset -c 1 sh -c 'until [ -e done ]; do faults 300; sleep 0.05; done' >made
	workload=$!
	RANDOM=6
	for ((i = $(on_host_or_guest 10 2); i; i--)); do
		start_agent --archive archive
		sleep "0.$((RANDOM % 9))$((RANDOM % 10))"
		kill_agent KILL
	done
	start_agent --archive archive
	touch "done"
	wait "$workload"
	written=$(status_of .samples.stored)
	perfpin stop
	eventually grep -q "has stopped" agent.log

	has_archived $(($(wc -l <made) * 300))
	equal "$(<warnings)" ""
	equal "$(count_in folded .)" "$written"
	# Read each file by itself: a reader of several removes overlaps, which would hide a duplicate.
	for file in archive/*; do
		perfpin report -i "$file" -f folded 2>/dev/null
	done >each
	equal "$(count_in each .)" "$written"
	equal "$(perfpin tail -i archive | cut -c1-20 | grep -c ^2)" "$written"
	at_least "$(find archive -name '*.snap' | wc -l)" 2
	equal "$(stat -c %a:%G archive/* | sort -u)" 640:nogroup
}

@test "a window that was split and has lost its single samples is archived whole from the profile" {
	only_on_host "does not depend on the kernel"
	start_faults --window 3s --memory 1M
	# Starting as a window begins puts both workloads in that window. The totals hold either way.
	window_begins() {
		(($(sed 's/\..*//' /proc/uptime) % 3 == 0))
	}
	eventually window_begins
	start_agent --archive archive
	monitored faults 100
	kill_agent TERM
	monitored faults 50000
	start_agent --archive archive
	eventually has_archived 50100
	for file in archive/*; do
		perfpin report -i "$file" -f folded 2>/dev/null
	done >each
	equal "$(count_in each ';touch$')" 50100
}

@test "the last window of a monitor that stops is archived whole too" {
	only_on_host "does not depend on the kernel"
	start_faults --window 1h --memory 1M
	start_agent --archive archive
	monitored faults 100
	kill_agent TERM
	monitored faults 50000
	start_agent --archive archive
	perfpin stop
	eventually has_archived 50100
}

@test "each exit of a crash loop is saved, also after an absence, and no sample counts twice" {
	only_on_host "does not depend on the kernel"
	start_faults
	for service in {1..40}; do
		inside "$service.service" faults 1
	done
	start_agent --archive archive --snapshot-on exit
	eventually holds '*.exit.*' 40
	for life in 1 2 3; do
		inside loop.service faults 100
		eventually holds '*.exit.loop.service.snap' "$life"
	done
	equal "$(samples ';touch$' -i archive/*.exit.loop.service.snap)" 300
	kill_agent TERM
	samples . -i archive/*.snap
	contains "$(<warnings)" "counts twice"

	# Neither a corrupt file nor a later monitor of another event hides the rest.
	perfpin stop
	start -e cs
	perfpin snapshot -o archive/later.snap 2>/dev/null
	perfpin snapshot -o archive/latest.snap 2>/dev/null
	printf XXXX | dd of=archive/latest.snap bs=1 seek=300 conv=notrunc status=none
	equal "$(samples ';touch$' -i archive -e faults)" 340
	contains "$(<warnings)" "latest.snap is corrupt"
}

@test "the archive keeps to its size and age, and a full disk leaves it whole" {
	only_on_host "does not depend on the kernel"
	mkdir archive
	mount -t tmpfs -o size=2M,mode=755 tmpfs archive
	undo+=("umount $work/archive")
	start_faults --window 100ms
	perfpin snapshot -o archive/mine.snap 2>/dev/null
	start_agent --archive archive
	monitored faults 100
	eventually has_archived 100

	run -1 dd if=/dev/zero of=archive/filler bs=4k
	contains "$output" "No space left"
	monitored faults 20
	eventually grep -q "No space left" agent.log
	has_archived 100
	rm archive/filler
	eventually has_archived 120
	equal "$(<warnings)" ""
	kill_agent TERM

	start_agent --archive archive --archive-size 1
	eventually holds 'default.*' 1
	perfpin stop
	kill_agent TERM
	start_agent --archive archive --archive-age 1ms
	eventually holds 'default.*' 0
	holds mine.snap 1
	refuses 1 "another agent archives" perfpin agent --archive archive
	refuses 2 "add --archive DIR" perfpin agent --snapshot-on oom
}

# bats test_tags=6-12
@test "what a service was doing before it was killed is there after a neighbour has overwritten it" {
	service=$cgroup/shop.service
	mkdir "$service"
	if [[ ${PERFPIN_GUEST:-} ]]; then
		for parent in /sys/fs/cgroup "$sandbox_cgroup" "$cgroup"; do
			echo +memory >"$parent/cgroup.subtree_control"
		done
		echo 8M >"$service/memory.max"
		reason=oom ending=("$(command -v dd)" if=/dev/zero of=/dev/null bs=64M count=1)
	else
		# shellcheck disable=SC2016 # for the inner shell
		reason=exit ending=(/bin/sh -c 'kill -KILL $$')
	fi
	start_accounting -e cpu-clock,faults/period=1/ -F 499 --memory 1M --cpu 0
	start_agent --archive archive --snapshot-on oom,exit
	run -137 inside shop.service taskset -c 0 spin_a 300 "${ending[@]}"
	rmdir "$service"
	eventually grep -q "$reason of .*/shop.service: saved in" agent.log

	ended=$(perfpin stat --unit shop --json | jq -r '[.cgroups[] | .oom_killed_ns, .emptied_ns] | max / 1e9 + 1 | floor | todate')
	selectors=(--unit shop --to "$ended" --last 30s -e cpu-clock)
	before=$(samples ';main;spin_a' "${selectors[@]}")
	at_least "$before" 20
	contains "$(as_nobody perfpin tail "${selectors[@]}" 2>/dev/null)" " spin_a < main"

	kill_agent TERM
	inside neighbour taskset -c 0 paths 8000
	equal "$(samples ';main;spin_a' "${selectors[@]}")" 0
	equal "$(samples ';main;spin_a' -i archive/default.*."$reason".shop.service.snap --last 30s)" "$before"
	holds '*shop.service*' 1
	equal "$(samples ';main;spin_a' -i archive "${selectors[@]}")" "$before"
}

# bats test_tags=6-12
@test "the agent brings a CPU back by itself, and hears from it again" {
	only_in_guest
	start_faults
	start_agent
	set_until_teardown /sys/devices/system/cpu/cpu2/online 1
	eventually grep -q "reopened the events of CPU 2" agent.log
	cp "$(command -v faults)" new
	monitored taskset -c 2 ./new 10
	eventually is_cached new
}
