#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# Cgroups and times in their less common forms: threaded, in a namespace, around a change of clocks.
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

make_threaded() {
	mkdir -p "$cgroup"/app/{main,pool}
	echo threaded >"$cgroup/app/main/cgroup.type"
	echo threaded >"$cgroup/app/pool/cgroup.type"
}

# start_worker COMMAND...: thread_in, with its worker in app/pool, which waits for finish_worker.
start_worker() {
	mkfifo go
	exec_in_cgroup "$cgroup/app/main" "$@" "$cgroup/app/pool/cgroup.threads" 200 <>go 3>&- &
	worker=$!
	eventually grep -q . "$cgroup/app/pool/cgroup.threads"
}

finish_worker() {
	echo >go
	wait "$worker"
}

# touches_seen_from_box SETUP CGROUP: by a reader whose cgroup namespace has its root at box.
touches_seen_from_box() {
	# shellcheck disable=SC2016 # for the inner shell
	inside box unshare --cgroup --mount --pid --fork --mount-proc sh -ec "$1"'
		exec setpriv --reuid nobody --regid nogroup --clear-groups \
			perfpin report -f folded --socket socket --cgroup "$0"' "$2" >folded 2>warnings ||
		fail "report failed: $(<warnings)" || return
	count_in folded ';touch$'
}

@test "a thread in a threaded cgroup is selected and accounted, and its process gets its tables" {
	only_on_host "does not depend on the kernel"
	make_threaded
	start_worker thread_in
	perfpin start pool -e faults -c 1 --cgroup "$cgroup/app/pool" --readers nogroup
	start_faults
	finish_worker

	equal "$(samples ';worker;touch$' pool)" 200
	status_is '.user_stacks | .complete >= 200 and .waiting + .guessed == 0' pool
	equal "$(samples ';worker;touch$' --cgroup "$cgroup/app/pool")" 200
	equal "$(samples ';worker;touch$' --cgroup "$cgroup/app/main")" 0
	# A process is charged its last CPU time after it has been reaped.
	eventually grep -q "populated 0" "$cgroup/cgroup.events"
	account /app/pool '.cpu_ns > 0'
	equal "$(account /app .cpu_ns)" \
		$(($(account /app .own.cpu_ns) + $(account /app/main .cpu_ns) + $(account /app/pool .cpu_ns)))
}

@test "record follows a command from inside a threaded cgroup, and leaves nothing behind" {
	only_on_host "does not depend on the kernel"
	make_threaded
	inside app/main perfpin record -e faults -c 1 -o out.folded -- sh -c 'sleep 600 3>&- & faults 100'
	equal "$(count_in out.folded ';touch$')" 100
	equal "$(find "$cgroup" -name 'perfpin-record-*')" ""
}

@test "through the socket, a reader in a cgroup namespace gives its own paths or the host's" {
	only_on_host "does not depend on the kernel"
	start_faults
	start_agent
	inside box/jobs/1 faults 1
	inside box/jobs/2 faults 20
	inside box/web faults 300
	inside neighbour faults 4000
	rmdir "$cgroup/box/jobs/2"
	mkdir own

	equal "$(touches_seen_from_box : /)" 321
	equal "$(touches_seen_from_box : /web)" 300
	equal "$(touches_seen_from_box : '/j*/?')" 21
	equal "$(touches_seen_from_box : /jobs/2)" 20
	equal "$(touches_seen_from_box : /../neighbour)" 4000
	equal "$(touches_seen_from_box : "$(cgroup_path)/neighbour")" 4000
	equal "$(touches_seen_from_box : "$cgroup/box/web")" 300
	equal "$(touches_seen_from_box 'mount -t cgroup2 none own' "$work/own/jobs")" 21
	equal "$(touches_seen_from_box "echo 0 >$cgroup/box/web/cgroup.procs" /jobs)" 21
	refuses 1 "with --socket" inside box unshare --cgroup perfpin report --cgroup /
}

@test "a local time that occurs twice gets a warning, and one that was skipped is refused" {
	only_on_host "does not depend on the kernel"
	export TZ=CET-1CEST,M3.5.0,M10.5.0/3
	fixture=$repo/tests/fixtures/v1.snap
	run -0 perfpin report -i "$fixture" --from 2020-10-25T02:30:00
	contains "$output" "taken as 2020-10-25T02:30:00.000+01:00; give 2020-10-25T02:30:00.000+02:00 for the other"
	refuses 2 "with its UTC offset" perfpin report -i "$fixture" --from 2020-03-29T02:30:00
}
