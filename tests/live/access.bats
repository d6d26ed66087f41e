#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# Who can read and write what, and the least capabilities that each command needs.
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

as_outsider() {
	setpriv --reuid nobody --regid daemon --clear-groups "$@"
}

# as_owner CAPABILITIES COMMAND...: a user who is not root, with only these.
as_owner() {
	setpriv --reuid daemon --regid daemon --groups nogroup --inh-caps "$1" --ambient-caps "$1" "${@:2}"
}

# bats test_tags=6-1
@test "bpftool shows field names; no write succeeds; a reader sees no kernel address" {
	start_accounting -F 997 --memory 1M --cpu 0 --counter faults
	monitored taskset -c 0 faults 20000 5
	at_least "$(samples '_\[k\]')" 1
	contains "$(bpftool map dump pinned "$PERFPIN_ROOT/default/meta")" '"window_ns": 10000000000'
	contains "$(bpftool map dump pinned "$PERFPIN_ROOT/default/health")" '"cgroup_unreadable": 0'
	bpftool -j map dump pinned "$PERFPIN_ROOT/default/samples" |
		jq -e 'any(.formatted.value | .pid > 0 and .time_ns > 0 and .period == 1003009)'

	contains "$(bpftool map dump pinned "$PERFPIN_ROOT/default/cgroups")" "\"name\": \"${cgroup##*/}\""
	equal "$(pins write "$PERFPIN_ROOT/default/census")" "7 of 7"
	for map in meta health profile samples deltas cgroups; do
		equal "$(pins write "$PERFPIN_ROOT/default/$map")" "7 of 7"
		read -r used kernel < <(as_nobody pins scan "$PERFPIN_ROOT/default/$map")
		at_least "$used" 5
		equal "$kernel" 0
	done
	run -2 as_nobody ls "$PERFPIN_ROOT/default/private"
	run -1 as_nobody grep -rqE '^[0-9a-f]{9}' "$PERFPIN_CACHE"/group-*
	run -1 as_nobody touch "$PERFPIN_CACHE"/group-*/kernel
	refuses 1 "not allowed to change the monitors" as_nobody perfpin stop
}

@test "only the readers group reads, and an upgrade changes who that is" {
	start_faults
	monitored faults 5
	refuses 1 "join its readers, the group nogroup" as_outsider perfpin report
	run -1 as_outsider pins scan "$PERFPIN_ROOT/default/profile"
	run -1 as_outsider cat "$PERFPIN_CACHE/group-65534/kernel"
	contains "$(as_outsider perfpin list)" "no access"

	perfpin upgrade --readers daemon
	contains "$(as_outsider perfpin report -f folded)" ";touch 5"
	refuses 1 "join its readers" as_nobody perfpin tail

	perfpin upgrade --readers ''
	refuses 1 "--readers GROUP" as_outsider perfpin status
	equal "$(stat -c %a "$PERFPIN_ROOT/default" "$PERFPIN_ROOT/default/meta" | xargs)" "700 600"
}

# bats test_tags=6-1
@test "CAP_BPF and CAP_PERFMON start and upgrade a monitor; CAP_SYSLOG names the kernel" {
	if (($(</proc/sys/kernel/perf_event_paranoid) > 2)); then
		only_in_guest
		refuses 1 "kernel.perf_event_paranoid at 3" \
			setpriv --bounding-set -all,+bpf,+perfmon,+syslog perfpin start --cgroup "$cgroup"
		set_until_teardown /proc/sys/kernel/perf_event_paranoid 2
	fi
	export PERFPIN_CACHE=$work/cache
	chown daemon "$PERFPIN_ROOT" "$work"
	for few in -all +bpf +perfmon; do
		refuses 1 "CAP_BPF and CAP_PERFMON" as_owner "$few" perfpin start --cgroup "$cgroup"
	done
	root_is_empty

	run -0 as_owner +bpf,+perfmon perfpin start -e faults -c 1 --cgroup "$cgroup" --readers nogroup
	contains "$output" "CAP_SYSLOG"
	refuses 1 "CAP_NET_ADMIN" as_owner +bpf,+perfmon perfpin upgrade --net
	refuses 1 "CAP_CHOWN" as_owner +bpf,+perfmon perfpin upgrade --readers adm
	monitored faults 10
	as_owner +bpf,+perfmon,+syslog perfpin upgrade
	status_is '.degraded == []'
	equal "$(samples ';touch$')" 10

	as_owner +bpf,+perfmon perfpin sync
	as_owner -all perfpin stop
	root_is_empty
}

@test "doctor says what works for root, and what an unprivileged user lacks" {
	perfpin doctor --json >root.json
	jq -e '.can_start and all(.checks[]; .result == "ok" or .name == "counter-scaling")' root.json
	run -1 as_nobody perfpin doctor
	contains "$output" "failed   capabilities"
	contains "$output" "fix: run it as root"
	contains "$output" "unknown  mapping-lookup"
	run -1 perfpin doctor --root "$work"
	contains "$output" "is not on a bpffs"
}
