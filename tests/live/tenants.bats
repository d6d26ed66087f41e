#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# The agent's socket for tenants: views, bursts, and their limits.
# shellcheck disable=SC2016 # for inner shells and jq
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

# start_tenants <CONFIGURATION: the socket is $PERFPIN_SOCKET for the tenants alone.
start_tenants() {
	{
		echo "socket = $work/tenants/socket"
		cat
	} >tenants.ini
	install "$BATS_TEST_DIRNAME/tenant.py" .
	start_agent --tenants tenants.ini
}

# exec_as TENANT COMMAND...: in a container without the bpffs, the cache or bpf(). A crimson tenant
# keeps user id 0, and any other is root only in a user namespace.
exec_as() {
	local become=(setpriv --reuid daemon --regid daemon --clear-groups unshare --map-root-user)
	[[ $1 != crimson* ]] || become=(setpriv --bounding-set -all)
	mkdir -p "$cgroup/$1/shell"
	exec_in_cgroup "$cgroup/$1/shell" unshare --cgroup --mount --pid --kill-child --mount-proc sh -ec '
		mount -t tmpfs none "$1/bpf"
		mount -t tmpfs none "$1/cache"
		shift
		exec "$@"' - "$sandbox" env PERFPIN_SOCKET="$work/tenants/socket" "${become[@]}" peer jailed "${@:2}"
}

as() {
	(exec_as "$@")
}

# Each name that the tenant's programs leave in a monitor has the tenant's own in it.
install_programs() {
	mkdir "$1"
	objcopy --redefine-sym "touch=$1_touch" "$(command -v faults)" "$1/$1_faults"
	cp "$(command -v dash)" "$1/$1_sh"
	cp "$(command -v sleep)" "$1/$1_sleep"
	mkdir -p "$cgroup/$1/$1_work"
	mkfifo "$1/fifo"
}

is_asleep() {
	grep -q "^State:.S" "/proc/$1/status" && [[ $(<"/proc/$1/comm") == "$2" ]]
}

# act_on TENANT OTHER: the other wakes one of the tenant's processes, and kills another.
act_on() {
	local place=$cgroup/$1/$1_work
	exec_in_cgroup "$place" "$1/$1_sh" -c 'exec 4<>"$1"; read -r _ <&4; sleep 0.1; exit 3' - "$1/fifo" 3>&- &
	eventually is_asleep $! "$1_sh"
	sleep 0.1
	inside "$2/$2_work" "$2/$2_sh" -c 'echo >"$1"' - "$1/fifo"
	wait $! || true
	exec_in_cgroup "$place" "$1/$1_sleep" 1000 3>&- &
	eventually is_asleep $! "$1_sleep"
	inside "$2/$2_work" "$2/$2_sh" -c 'kill -TERM $1' - $!
	wait $! || true
	exec_in_cgroup "$place" "$1/$1_sleep" 1000 3>&- &
	eventually is_asleep $! "$1_sleep"
}

# Writes the tenant's trace ids to TENANT.ids. The agent has to find the program's record first.
has_traced() {
	inside "$1/$1_work" requests faults 1
	perfpin tail --json --cgroup "$cgroup/$1" --comm requests | jq -r '.labels.trace_id // empty' >"$1.ids"
	[[ -s $1.ids ]]
}

has_touched() {
	as "$1" perfpin report -f folded >folded
	equal "$(count_in folded ";main;descend;$1_touch\$")" "$2"
}

# has_own_cpu_time TENANT CGROUP: that can grow until the next heartbeat. Leaves the totals in stat.
has_own_cpu_time() {
	as "$1" perfpin stat --json >stat
	equal "$(jq '.cgroups[1].cpu_ns' stat)" "$(perfpin stat --json --cgroup "$2" | jq '.cgroups[0].cpu_ns')"
}

@test "two tenants in containers each get their own samples, threads and exits, and no byte of the other's" {
	only_on_host "does not depend on the kernel"
	install_programs crimson
	install_programs cobalt
	perfpin start --cgroup "$cgroup/crimson" --cgroup "$cgroup/cobalt" -e page-faults/period=1/ -e off-cpu --app-labels \
		--filter 'comm != "crimson_x" && comm != "cobalt_x" && comm != "perfpin" && comm != "python3"' --memory 32M --label zone=crimson-cobalt
	start_tenants <<-EOF
		[tenant containers]
		each = $(cgroup_path)/*
		burst-frequency = 499
		[tenant operators]
		user = root
		cgroup = $(cgroup_path)
	EOF
	inside crimson/crimson_work crimson/crimson_faults 300
	inside cobalt/cobalt_work cobalt/cobalt_faults 200
	act_on crimson cobalt
	act_on cobalt crimson
	eventually has_touched crimson 300
	eventually has_touched cobalt 200
	eventually has_traced crimson
	eventually has_traced cobalt
	# A tenant's names come from the cache alone, and the agent may still be filling it.
	perfpin sync

	# The monitor itself does tell each tenant's processes of the other's.
	equal "$(perfpin exits --json --comm crimson_sleep | jq -r .sender.comm)" cobalt_sh
	contains "$(perfpin report -e off-cpu --comm crimson_sh -f json)" cobalt_sh
	contains "$(perfpin snapshot --comm crimson_sh | /usr/bin/python3 tenant.py unpack | strings)" cobalt_sh

	for pair in "crimson cobalt" "cobalt crimson"; do
		read -r own other <<<"$pair"
		place=$(cgroup_path)/$own/${own}_work
		equal "$(as "$own" perfpin threads --json --comm "${own}_sleep" | jq -c '[.cgroup, .state, .stack]')" \
			"$(perfpin threads --json --comm "${own}_sleep" | jq -c '[.cgroup, .state, .stack]')"
		equal "$(as "$own" perfpin exits --json | jq -sc 'map([.comm, .cgroup, .sender.comm])')" \
			"[[\"${own}_sh\",\"$place\",null],[\"${own}_sleep\",\"$place\",null]]"
		eventually has_own_cpu_time "$own" "$place"
		equal "$(jq -c '[.cgroups[].path | split("/")[-1]]' stat)" "[\"$own\",\"${own}_work\",\"shell\"]"

		as "$own" /usr/bin/python3 tenant.py all tenants/socket >replies 2>worked
		equal "$(<worked)" "2 6 13 14"
		for name in touch faults sh sleep work; do
			grep -q "${own}_$name" replies
		done
		grep -qFf "$own.ids" replies
		equal "$(grep -acF -e "$other" -f "$other.ids" replies)" 0
	done

	contains "$(as cobalt perfpin why)" "CPU and memory of $place"
	contains "$(as cobalt waits default tenants/socket)" " ms sleeping"
	as cobalt perfpin snapshot >own.snap
	equal "$(as cobalt perfpin status --json | jq '.samples | [.filtered, .missed, .seen == .stored]' -c)" "[0,null,true]"
	equal "$(perfpin report -i own.snap -f folded --cgroup "$place")" "$(perfpin report -f folded --cgroup "$place")"
	equal "$(perfpin status -i own.snap --json | jq .samples.stored)" "$(samples . -i own.snap)"
	refuses 1 "a tenant gets only snapshots" as cobalt perfpin tail --follow
}

# as_user USER GROUPS COMMAND...: on the host, outside the test's cgroups.
as_user() {
	PERFPIN_SOCKET=$work/tenants/socket setpriv --reuid "$1" --regid "$1" --groups "$2" "${@:3}"
}

touches_for() {
	"$@" perfpin report -f folded >folded
	count_in folded ';touch$'
}

has_touches() {
	equal "$(touches_for "${@:2}")" "$1"
}

# bats test_tags=6-1
@test "grants go by user, group and own cgroup, and a stalled tenant holds up nobody" {
	start_faults --filter 'comm == "faults"'
	start_tenants <<-EOF
		[tenant web]
		user = 5001
		cgroup = $(cgroup_path)/web*
		[tenant db]
		group = 5100
		cgroup = $(cgroup_path)/db
		[tenant jobs]
		user = daemon
		cgroup = self
	EOF
	inside web1 faults 1
	inside web2/below faults 2
	inside db faults 10
	inside db2 faults 20
	inside job/shell/below faults 100
	inside job faults 200
	eventually has_samples 333 ';touch$' --socket socket

	# That reader can name frames from the binary, but a tenant must wait for the agent's cache.
	eventually has_touches 100 as job
	equal "$(as_user 5001 5001 /usr/bin/python3 tenant.py lend tenants/socket)" dropped

	[[ -z ${PERFPIN_GUEST:-} ]] || return 0
	exec_in_cgroup "$cgroup" setpriv --reuid 5002 --regid 5100 --clear-groups \
		/usr/bin/python3 tenant.py stall tenants/socket >stalled 3>&- &
	eventually grep -q stalled stalled
	equal "$(touches_for as_user 5001 5001)" 3
	kill_job $!
	equal "$(as_user 5001 5001 /usr/bin/python3 tenant.py keep tenants/socket)" "True 0"
	equal "$(touches_for as_user 5001 5100)" 13
	equal "$(touches_for as_user 5003 5100)" 10
	contains "$(as_user 5001 5001 perfpin list)" "$(cgroup_path)/web*"
	equal "$(as_user 5003 5003 perfpin list)" ""
	refuses 1 "ask to be made a tenant" as_user 5003 5003 perfpin report
	refuses 1 "ask to be made a tenant" perfpin report --socket tenants/socket
	refuses 1 "the agent has no monitor 'other'" as_user 5001 5001 perfpin report other
	refuses 1 "may not ask for a burst" as_user 5001 5001 perfpin report --burst 1s
	refuses 1 "is not a socket for tenants" perfpin report --socket socket --burst 1s
	kill_agent TERM
	[[ ! -e tenants/socket ]]
}

container_names() {
	"$@" perfpin stat --json | jq -r '[.cgroups[].container_name // empty] | unique | join(" ")'
}

@test "a tenant does not learn another container's names by naming a cgroup after it" {
	only_on_host "does not depend on the kernel"
	export PERFPIN_HOST_ROOT=$work/node
	own=$(printf 'a%063d' 0) other=$(printf 'b%063d' 0)
	for name in own other; do
		install -D /dev/stdin "node/var/lib/docker/containers/${!name}/config.v2.json" <<<"{\"Name\": \"/$name\", \"Config\": {}}"
	done
	start_faults --exits=no --runtimes none
	mkdir -p "$cgroup/tenant/delegated"
	chown 5001 "$cgroup/tenant/delegated"
	for place in "docker-$other.scope" "tenant/docker-$own.scope"{,"/docker-$other.scope"} "tenant/delegated/docker-$other.scope" \
		"crimson/docker-$other.scope"; do
		inside "$place" faults 1
	done
	perfpin sync
	start_tenants <<-EOF
		[tenant]
		user = 5001
		cgroup = $(cgroup_path)/tenant
		[tenant]
		each = $(cgroup_path)/crimson
	EOF
	equal "$(container_names)" "other own"
	equal "$(container_names as_user 5001 5001)" own
	equal "$(container_names as crimson)" ""
}

has_sampler() {
	[[ $(perfpin_objects) == *perfpin_sample* ]]
}

# The agent keeps the objects with which it probes files.
burst_is_gone() {
	equal "$(perfpin_objects | grep -vE ' (perfpin_probe|lookups)$')" ""
}

# Sets $! to the reader's pid.
start_long_burst() {
	exec_as "$1" perfpin report --burst 5m 2>/dev/null 3>&- &
	eventually has_sampler
}

@test "a burst samples a tenant at a higher rate, within limits, and ends with its reader or the agent" {
	only_on_host "does not depend on the kernel"
	perfpin start --cgroup "$cgroup/*/busy" -F 1 --max-cgroups 0 --exits=no --runtimes none
	note_objects
	start_tenants <<-EOF
		max-bursts = 1
		[tenant containers]
		each = $(cgroup_path)/*
		burst-frequency = 999
		burst-duration = 5m
	EOF
	refuses 1 "limited to 5m at 999 Hz" as crimson perfpin report --burst 1s --burst-frequency 1000
	refuses 1 "limited to 5m at 999 Hz" as crimson perfpin report --burst 301s

	mkdir -p "$cgroup"/crimson/{busy,unmonitored} "$cgroup/cobalt/busy"
	exec_in_cgroup "$cgroup/crimson/busy" waiter spin 600000 3>&- &
	own=$!
	eventually grep -qx waiter "/proc/$own/comm"
	exec_in_cgroup "$cgroup/cobalt/busy" faults 0 >/dev/null 3>&- &
	other=$!
	exec_in_cgroup "$cgroup/crimson/unmonitored" faults 0 >/dev/null 3>&- &
	as crimson perfpin snapshot --burst 1s --burst-frequency 500 >burst.snap
	kill_job $!
	kill_job "$own"
	kill_job "$other"
	equal "$(perfpin tail -i burst.snap --json --comm waiter | jq -s -c 'map(.period) | unique')" "[2000000]"
	has_samples 1 '^waiter;_start;.*;main;' -i burst.snap
	equal "$(perfpin status -i burst.snap --json | jq '.user_stacks.waiting + .user_stacks.guessed')" 0
	equal "$(samples faults -i burst.snap)" 0
	eventually burst_is_gone

	start_long_burst crimson2
	refuses 1 "all that it allows" as amber perfpin report --burst 1s
	contains "$(as cobalt perfpin status)" "at 1 Hz"
	ended=$SECONDS
	kill_job $!
	eventually burst_is_gone
	# The rest takes at least 10 s, which may be over on a slow machine.
	refuses 1 "has just had one" as crimson2 perfpin report --burst 1ms || ((SECONDS - ended >= 10))
	start_long_burst amber
	kill_agent KILL
	eventually burst_is_gone
	status_is '.samples.dropped | add == 0'
}
