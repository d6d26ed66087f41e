#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# What one version stored opens whole in the other. Each check runs in both directions: its first
# argument is the version that writes, and its second the version that reads.
# shellcheck source=tests/compat/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

TOUCH=';main;descend;touch$'

# has_all_samples STORED PATTERN COUNT [SOURCE...]: the profile and the single samples are whole.
has_all_samples() {
	equal "$(samples "$2" "${@:4}")" "$3"
	equal "$(count_in folded .)" "$1"
	equal "$(as_nobody perfpin tail --json "${@:4}" | jq -s 'map(select(.pid)) | length')" "$1"
}

# library_counts STORED NAME|SNAPSHOT: by a program that was compiled for the release.
library_counts() {
	equal "$(as_nobody totals "$2" | tail -n 1)" "$1 samples"
}

# accounts [SOURCE...]: figures that stand still once the workload has ended.
accounts() {
	perfpin status --json "$@" | jq -c '[.name, .generation, .events, .cgroups, .window_ns, .samples.stored]'
	perfpin stat --json "$@" | jq -c '.cgroups[] | [.path, .cpu_ns]'
}

# save_snapshot VERSION: a.snap, which user nobody can read.
save_snapshot() {
	"$1" perfpin snapshot -o a.snap
	chmod 644 a.snap
}

# reads_everywhere WRITER READER PATTERN COUNT: directly, through the socket and from a snapshot.
reads_everywhere() {
	local stored
	stored=$("$1" status_of .samples.stored)
	"$1" perfpin sync
	"$2" has_all_samples "$stored" "$3" "$4"
	"$2" library_counts "$stored" default
	same_output accounts

	"$1" start_agent
	# Without the cache, the names have to come through the socket too.
	PERFPIN_CACHE=$work/none "$2" has_all_samples "$stored" "$3" "$4" --socket socket
	equal "$("$2" follow default place socket | grep -c ^sample)" "$stored"
	kill_agent TERM

	save_snapshot "$1"
	"$2" perfpin snapshot >by-reader.snap
	"$1" perfpin stop
	PERFPIN_CACHE=$work/none "$2" has_all_samples "$stored" "$3" "$4" -i a.snap
	PERFPIN_CACHE=$work/none "$1" has_all_samples "$stored" "$3" "$4" -i by-reader.snap
	"$2" library_counts "$stored" a.snap
	same_output accounts -i a.snap
}

reads_cpu_clock() {
	local spins rounds=0
	"$1" start_accounting -F 499
	until spins=$("$1" samples ';main;spin(;|$)') && ((spins >= 50)); do
		monitored spin 150
		((++rounds < 50))
	done
	reads_everywhere "$1" "$2" ';main;spin(;|$)' "$spins"
}

@test "today reads the release's cpu-clock profile: its monitor, socket and snapshot" {
	reads_cpu_clock release today
}

@test "the release reads today's cpu-clock profile: its monitor, socket and snapshot" {
	reads_cpu_clock today release
}

# The release keeps the innermost 127 frames.
reads_deep_stacks() {
	"$1" start_faults --counter context-switches
	monitored faults 300 400
	monitored faults 200
	"$1" perfpin sync
	equal "$("$2" samples "$TOUCH")" 200
	equal "$(count_in folded "$(printf ';descend%.0s' {1..126});touch$")" 300
	save_snapshot "$1"
	equal "$("$2" samples "$(printf ';descend%.0s' {1..126});touch$" -i a.snap)" 300
	reads_everywhere "$1" "$2" ';descend;touch$' 500
}

@test "today reads the release's page faults exactly, with counters and a stack of 400 frames" {
	reads_deep_stacks release today
}

@test "the release reads today's page faults exactly, with counters and a stack of 400 frames" {
	reads_deep_stacks today release
}

archive_has() {
	equal "$(samples "$TOUCH" -i archive)" "$1"
}

continues_archive() {
	local stored
	"$1" start_faults --window 500ms
	"$1" start_agent --archive archive
	monitored faults 300
	eventually "$1" archive_has 300
	kill_agent TERM
	"$2" archive_has 300

	monitored faults 200
	stored=$("$1" status_of .samples.stored)
	"$2" start_agent --archive archive
	"$2" perfpin stop
	eventually "$2" archive_has 500
	kill_agent TERM
	root_is_empty
	for version in release today; do
		"$version" has_all_samples "$stored" "$TOUCH" 500 -i archive
	done
}

@test "today's agent continues the release's archive, with no gap and no duplicate" {
	continues_archive release today
}

@test "the release's agent continues today's archive, with no gap and no duplicate" {
	continues_archive today release
}

has_stored_more_than() {
	(($(status_of .samples.stored) > $1))
}

# upgrades_under_load FIRST VERSION...: each version in turn takes over the monitor.
upgrades_under_load() {
	local version workload made
	"$1" start_faults --counter context-switches
	monitored_in_background faults 0 >made
	workload=$!
	for version in "${@:2}"; do
		eventually release has_stored_more_than $(($(release status_of .samples.stored) + 1000))
		"$version" perfpin upgrade
	done
	eventually release has_stored_more_than $(($(release status_of .samples.stored) + 1000))
	kill -TERM "$workload"
	wait "$workload"
	read -r made _ <made
	for version in release today; do
		equal "$("$version" samples ';touch$')" "$made"
		"$version" status_is ".generation == $#"
		"$version" accounts_add_up
	done
	"${@: -1}" perfpin stop
	root_is_empty
}

@test "the release's monitor upgrades under load, and no page fault is lost or counted twice" {
	upgrades_under_load release today
}

@test "so does today's monitor when it is rolled back to the release, and upgraded again" {
	upgrades_under_load today release today release
}

# After a deploy, only the cache has the names of the binary that was sampled.
keeps_cached_names() {
	PERFPIN_CACHE=$work/cache
	cp "$(command -v faults)" deleted
	cp deleted kept
	"$1" start_faults
	monitored ./deleted 100
	monitored ./kept 20
	"$1" perfpin sync
	rm deleted
	equal "$("$2" samples "$TOUCH")" 120

	# The other version's programs must find the same file under the same key.
	"$2" perfpin upgrade
	monitored ./kept 3
	rm kept
	"$2" perfpin sync
	for version in release today; do
		equal "$("$version" samples "$TOUCH")" 123
	done
}

@test "files that the release cached keep their names today, after they are deleted" {
	keeps_cached_names release today
}

@test "files that today's build cached keep their names for the release, after they are deleted" {
	keeps_cached_names today release
}

caches_for_the_other() {
	PERFPIN_CACHE=$work/cache
	cp "$(command -v faults)" app
	"$1" start_faults
	monitored ./app 100
	"$2" perfpin sync
	rm app
	for version in release today; do
		equal "$("$version" samples "$TOUCH")" 100
	done
}

@test "today's sync caches the names of files that the release sampled" {
	caches_for_the_other release today
}

@test "the release's sync caches the names of files that today's build sampled" {
	caches_for_the_other today release
}

keeps_jit_names() {
	PERFPIN_CACHE=$work/cache
	cc -O1 -fno-stack-protector "$BATS_TEST_DIRNAME/jit.c" -o jit
	"$1" start_faults
	monitored_in_background ./jit 100 >progress
	undo+=("rm -f /tmp/perf-$!.map")
	eventually grep -q "done" progress
	"$1" perfpin sync
	kill $!
	wait $! || equal $? 143
	rm "/tmp/perf-$!.map"
	equal "$("$2" samples ';generated$')" 100
	save_snapshot "$1"
	equal "$("$2" samples ';generated$' -i a.snap)" 100
}

@test "a perf map that the release cached names its JIT code today, after the process has gone" {
	keeps_jit_names release today
}

@test "a perf map that today's build cached names its JIT code for the release" {
	keeps_jit_names today release
}

# frames has no frame pointers, and faults nine times in touch() under different kinds of frame.
unwinds_whole() {
	monitored_in_background frames
	wait $!
	equal "$(samples ';touch$' --pid $!)" 9
	equal "$(count_in folded '^frames;_start;.*;main;.*;touch$')" 8
	equal "$(count_in folded '^[^[]*;thread;touch$')" 1
}

@test "code without frame pointers unwinds whole after an upgrade from the release, and a rollback" {
	PERFPIN_CACHE=$work/cache
	release start_accounting -e page-faults:u -c 1
	monitored frames
	release perfpin sync
	release unwinds_whole
	# Neither version may take the other's tables, in the kernel or in the cache, for its own.
	for version in today release today; do
		"$version" perfpin upgrade
		"$version" unwinds_whole
	done
}

@test "the release's sync leaves today's monitor unwinding whole, and today's sync the release's" {
	PERFPIN_CACHE=$work/cache
	for pair in "today release" "release today"; do
		read -r loader syncer <<<"$pair"
		"$loader" start_accounting -e page-faults:u -c 1
		monitored frames
		"$syncer" perfpin sync
		"$loader" unwinds_whole
		"$loader" perfpin stop
	done
}

# Prints the settings that a configuration file results in.
settings_from() {
	perfpin start --config "$@"
	perfpin status --json | jq -r 'del(.samples, .throttled, .healthy, .problems, .user_stacks, .cgroup_slots.used,
		.memory_bytes, .sampling[].stored, .started_ns, .profile_since_ns, .samples_since_ns) | .cpus |= map(.cpu) |
		paths(scalars) as $path | "\($path | join(".")) = \(getpath($path))"'
	perfpin stop
}

@test "a configuration file with each of the release's keys gives the same monitor" {
	cat >all.conf <<-END
		# As an operator may have written it.
		[monitor]
		version = 1
		event = page-faults
		event = cpu-clock
		counter = context-switches  ; a comment
		frequency = 19
		cgroup = $cgroup
		cgroup = "$cgroup/*.service"
		kernel-scope = no
		cpu = 0
		exclude = guest, idle
		filter = comm == "a b" || pid > 1
		unwind = auto
		unwind-memory = 2M
		net = yes
		max-cgroups = 100
		memory = 12M
		window = 3s
		readers = nogroup
	END
	sed 's/^frequency.*/period = 1000000/' all.conf >period.conf
	# Each flag of start is a key, but for those that say where files are.
	for key in $(release perfpin start --help | grep -oE '^ +(-., )?--[a-z-]+' | sed 's/.*--//'); do
		[[ $key =~ ^(config|root|cache|help)$ ]] || grep -q "^$key = " all.conf period.conf || fail "add $key to all.conf"
	done
	still_has settings_from all.conf
	still_has settings_from period.conf
	# The example names a group that only the package creates, and would watch the whole host.
	sed 's/^readers.*/readers = nogroup/' "$(release source_tree)/packaging/examples/default.conf" >example.conf
	still_has settings_from example.conf --cgroup "$cgroup"
}
