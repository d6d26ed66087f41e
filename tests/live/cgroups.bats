#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# Accounting for each cgroup, judged by cpu.stat, perf and known workloads.
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

agrees_with_cpu_stat() {
	local used
	used=$(cpu_usage_us "$1")
	within "$(account "$1" .cpu_ns)" $((used * 970)) $((used * 1030))
}

# has_used MS [PATH]: by cpu.stat.
has_used() {
	at_least "$(cpu_usage_us "${2:-}")" $(($1 * 1000))
}

# faults_in PATH COUNT: causes them in that cgroup. After a switch that the kernel does not report, they
# would be counted for another. The move makes up for an earlier one, and nothing preempts it later.
faults_in() {
	mkdir -p "$cgroup/$1"
	chrt --fifo 1 sh -c "echo 0 >$cgroup/$1/cgroup.procs; exec faults $2"
}

# bats test_tags=6-1
@test "CPU time agrees with cpu.stat, for a leaf and for a parent whose 100 children have gone" {
	mkdir "$cgroup"/{leaf,parent,moved}
	start_accounting --counter faults --max-cgroups 32
	inside leaf spin 300
	agrees_with_cpu_stat /leaf

	inside parent spin 300
	hop "$cgroup/parent" 100 1
	rmdir "$cgroup/parent/99"
	agrees_with_cpu_stat /parent
	within "$(account /parent '.counters["page-faults"]')" 1000 1200
	account /parent/99 '.counters["page-faults"] >= 10 and .removed_ns > .created_ns'
	status_is '.cgroup_slots | .used == 32 and .evicted > 70 and .untracked == 0'

	# Move a task into the scope from another CPU while it runs.
	mkdir "$cgroup-outside"
	undo+=("remove_cgroup $cgroup-outside")
	exec_in_cgroup "$cgroup-outside" taskset -c 1 spin 600000 3>&- &
	spinner=$!
	eventually has_used 300 -outside
	taskset -c 0 sh -c "echo $spinner >$cgroup/moved/cgroup.procs"
	eventually has_used 800 /moved
	kill_job "$spinner"
	agrees_with_cpu_stat /moved
	agrees_with_cpu_stat ""
}

@test "page faults agree with perf stat -G, and an upgrade loses none" {
	mkdir "$cgroup/job"
	start_accounting --counter faults -F 997
	if [[ ${PERFPIN_GUEST:-} != arm64 ]]; then
		[[ -z ${PERFPIN_GUEST:-} ]] || echo +pids >/sys/fs/cgroup/cgroup.subtree_control
		# After a switch that the kernel does not report, up to 10 ms of counts go to another
		# cgroup. So the workload lets that time pass first, and nothing preempts it.
		perf stat -x, -o stat -a -e page-faults -G "$(cgroup_path)/job" -- \
			chrt --fifo 1 sh -c "echo 0 >$cgroup/job/cgroup.procs; exec spin 30 $sandbox/bin/faults 20000"
		counted=$(sed -n 's/,.*page-faults.*//p' stat)
		within "$(account /job '.counters["page-faults"]')" $((counted * 97 / 100)) $((counted * 101 / 100))
	fi

	monitored_in_background taskset -c 1 faults 0 >made
	for ((i = $(on_host_or_guest 10 1); i; i--)); do
		taskset -c 0 perfpin upgrade
	done
	kill -TERM $!
	wait $!
	read -r made _ <made
	within "$(account "" '.own.counters["page-faults"]')" $((made * 98 / 100)) $((made * 101 / 100 + 400))
	agrees_with_cpu_stat ""
}

@test "a brief run is charged by the next heartbeat, or when its cgroup becomes empty" {
	only_on_host "a guest has no brief runs"
	mkdir "$cgroup"/{brief,other}
	mkfifo pipe
	start_accounting -e faults
	# Time on a run queue would bring the charge forward.
	exec_in_cgroup "$cgroup/other" chrt --fifo 1 taskset -c 1 cat <>pipe >echoed 3>&- &
	pid=$!
	has_echoed() {
		equal "$(wc -l <echoed)" "$1" && grep -q pipe "/proc/$pid/wchan"
	}
	# The CPU that moves a task brings its own charges up to date.
	move_to() {
		taskset -c 0 sh -c "echo $pid >$cgroup/$1/cgroup.procs"
	}
	eventually has_echoed 0
	move_to brief
	# One run would do, if the kernel reported every switch.
	for runs in 1 2 3 4; do
		echo >pipe
		eventually has_echoed "$runs"
	done
	eventually account /brief '.cpu_ns > 0'

	echo >pipe
	eventually has_echoed 5
	move_to other
	final=$(account /brief .cpu_ns)
	sleep 0.3
	equal "$(account /brief .cpu_ns)" "$final"
	kill_job "$pid"
}

@test "a task that never switches is up to date, and has a rate" {
	start_accounting -e faults
	monitored_in_background chrt --fifo 1 taskset -c 1 spin 60000
	eventually has_used 1200
	used=$(cpu_usage_us)
	at_least "$(account "" .cpu_ns)" $((used * 1000 - 600000000))
	perfpin stat --interval 600ms --count 2 --json | jq -se 'length == 2 and
		(.[1].cgroups[0].per_second.cpu_ns * .[1].interval_ns / 1e9 /
			(.[1].cgroups[0].cpu_ns - .[0].cgroups[0].cpu_ns) | . > 0.999 and . < 1.001)'
	grep -E '^ +[0-9.]+% +[0-9.]+% +0  /' <(perfpin stat --interval 300ms --count 1)
}

# bats test_tags=6-1,core
@test "1,000 datagrams count as 1,000, also across upgrades and beside another's program" {
	mkdir "$cgroup"/{server,client,busy}
	pins guard "$cgroup/client"
	others=$(bpftool cgroup show "$cgroup/client")
	start_accounting --net
	send() {
		unshare -n traffic "$@" "$cgroup/server" "$cgroup/client"
	}
	send udp 4 1000 100
	equal "$(account /client '[.net[]] | @sh')" "0 128000 0 1000 0 0"

	unshare -n traffic udp 4 0 1 "$cgroup/busy" "$cgroup/busy" >sent 3>&- &
	for ((i = $(on_host_or_guest 10 1); i; i--)); do
		perfpin upgrade
	done
	kill -TERM $!
	wait $!
	read -r sent _ <sent
	equal "$(account /busy '[.net.rx_packets, .net.tx_packets] | @sh')" "$sent $sent"

	send udp 6 1000 100
	equal "$(account /server '[.net[]] | @sh')" "276000 0 2000 0 0 0"
	send tcp 4 7 10
	send tcp 6 5 10
	equal "$(account /client '[.net.connections_opened, .net.connections_accepted] | @sh')" "12 0"
	equal "$(account "" '[.net.connections_opened, .net.connections_accepted] | @sh')" "12 12"
	equal "$(bpftool cgroup show "$cgroup/client")" "$others"

	[[ -z ${PERFPIN_GUEST:-} ]] || return 0
	perfpin upgrade --net=no
	[[ ! -e $PERFPIN_ROOT/default/private/net ]]
	account /client '.net == null'
}

# bats test_tags=6-1
@test "a service that is made anew three times is sampled in every life, and is one series" {
	mkdir "$cgroup/apps"
	perfpin start -e faults -c 1 --counter faults --cgroup "$cgroup/*/web-?.service" --readers nogroup
	for life in 1 2 3 4; do
		faults_in apps/web-1.service/worker 1000
		inside apps/web-10.service faults 1000
		rmdir "$cgroup"/apps/{web-1.service/worker,web-1.service,web-10.service,}
		within "$(account /apps/web-1.service '.counters[]')" $((life * 1000)) $((life * 1200))
	done
	equal "$(samples ';touch$')" 4000
	perfpin stat --json | jq -e '.idle == null and (.cgroups | map([.depth, .lives, .unit]) ==
		[[0, 4, "web-1.service"], [1, 4, "web-1.service"]] and all(.removed_ns >= .emptied_ns))'
	contains "$(perfpin stat)" "  worker  (life 4)  (removed "

	# The scope changes, and what was counted stays.
	mkdir -p "$cgroup/db"
	perfpin upgrade --cgroup "$cgroup/db"
	faults_in db 500
	inside apps/web-1.service faults 1000
	within "$(account /db '.counters[]')" 500 700
	within "$(account /apps/web-1.service '.counters[]')" 4000 4800
}

@test "while 50,000 cgroups come and go, every read succeeds and the work is in the parent" {
	count=$(on_host_or_guest 50000 400)
	start_accounting --counter faults ${PERFPIN_GUEST:+--max-cgroups 64}
	memory=$(bpftool -j map show pinned "$PERFPIN_ROOT/default/private/slot_index")
	hop "$cgroup" "$count" 3 3>&- &
	while kill -0 $! 2>/dev/null; do
		as_nobody perfpin stat --depth 0 --json
	done >readings
	wait $!
	jq -se --argjson most $((count * 10 + 100)) 'map(.cgroups[0].counters[]) | . == sort and last <= $most' readings
	within "$(account "" '.counters[]' --depth 0)" $((count * 999 / 100)) $((count * 10 + 100))
	equal "$(bpftool -j map show pinned "$PERFPIN_ROOT/default/private/slot_index")" "$memory"
	agrees_with_cpu_stat ""
	status_is '.cgroup_slots | .used == .capacity and .untracked == 0'
}

@test "4,096 live cgroups are tracked; beyond the limit the nearest ancestor is charged" {
	count=$(on_host_or_guest 4096 20)
	mkdir "$cgroup"/{many,more}
	start_accounting --counter faults --net ${PERFPIN_GUEST:+--max-cgroups 40}
	hop "$cgroup/many" "$count" "$count"
	perfpin stat --json --cgroup "$cgroup/many/*" |
		jq -e --argjson count "$count" '.untracked == 0 and (.cgroups | length == $count and all(.cpu_ns > 0 or .counters[] > 0))'

	room=$(status_of '.cgroup_slots | .capacity - .used')
	hop "$cgroup/more" $((room + 5)) $((room + 5))
	unshare -n traffic udp 4 3 1 "$cgroup/more/$room" "$cgroup/more/$room"
	status_is '.cgroup_slots.untracked == 5'
	account /more '.own | .counters[] >= 50 and .net.rx_packets == 3'
	contains "$(perfpin stat 2>&1 >/dev/null)" "5 cgroups have had no slot"
}

@test "with a glob for a scope, what has no slot is in a row for the parent" {
	only_on_host "does not depend on the kernel"
	slots=$(($(cgroup_path | tr -cd / | wc -c) + 3))
	perfpin start --cgroup "$cgroup/*.service" --counter faults --max-cgroups "$slots" --readers nogroup
	for name in {a,b,c}.service outside; do
		faults_in "$name" 1000
	done
	rmdir "$cgroup/a.service"
	faults_in d.service 1000
	perfpin stat --json | jq -e '.cgroups | map([.depth, .in_scope, (.counters[] / 1000 | floor)]) ==
		[[0, false, 2], [0, true, 1], [0, true, 1]]'

	# An evicted cgroup's counts are not counted a second time.
	events_of_parent() {
		perfpin stat --depth 0 -f prometheus | awk '/^perfpin_cgroup_events_total/ { print $NF; exit }'
	}
	before=$(events_of_parent)
	rmdir "$cgroup/b.service"
	perfpin stat --interval 200ms --json >rates 3>&- &
	has_intervals() {
		at_least "$(wc -l <rates)" "$1"
	}
	eventually has_intervals 1
	mkdir "$cgroup/e.service"
	eventually has_intervals $(($(wc -l <rates) + 2))
	kill_job $!
	status_is '.cgroup_slots.evicted == 2'
	equal "$(events_of_parent)" "$before"
	jq -se 'all(.cgroups[0].per_second.cpu_ns == 0)' rates
}

# bats test_tags=6-1
@test "on the whole host, idle time is kept apart and all time is accounted for" {
	only_in_guest
	perfpin start --counter cpu-clock --readers nogroup
	# The totals lag by up to a heartbeat of 0.25 s, which must be a small part of the time.
	sleep 3
	perfpin stat --depth 0 --json | jq -e '.cgroups[0].path == "/" and .idle.cpu_ns > 1.5e9 and
		(2 * (.time_ns - .started_ns)) as $all | [.idle, .cgroups[0]] |
		[(map(.cpu_ns) | add), (map(.counters[]) | add)] | all(. / $all | . > 0.85 and . < 1.05)'
}
