#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# Tests that need CPU hotplug, sysctls or lockdown. A guest has CPUs 0 and 1 online, and CPU 2 offline.
# Lockdown cannot be undone, so no other file's name may sort after this one's.
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

set_cpu() {
	set_until_teardown "/sys/devices/system/cpu/cpu$1/online" "$2"
}

# bats test_tags=6-1,6-12,core
@test "a monitor of the whole host, with no tracefs, sees every cgroup and the idle task" {
	only_in_guest
	equal "$(grep -c tracefs /proc/mounts)" 0
	perfpin start -F 199 --readers nogroup
	monitored spin_a 300
	at_least "$(samples ';main;spin_a$')" 30
	eventually has_samples 10 '^swapper/.*;do_idle_\[k\]'
	status_is '.samples.filtered == 0 and .cgroups == []'
}

# bats test_tags=6-1
@test "with CPUs 0 and 2 online, a spinner on each appears equally" {
	only_in_guest
	set_cpu 2 1
	set_cpu 1 0
	mkdir "$cgroup"/{a,b}
	start -F 199
	inside a taskset -c 0 spin_a 1500 3>&- &
	inside b taskset -c 2 spin_b 1500
	wait $!
	matches_rate "$(samples '^spin_a;')" 199 1500 /a
	matches_rate "$(count_in folded '^spin_b;')" 199 1500 /b
	status_is '.healthy and [.cpus[].state] == ["measured", "offline", "measured"]'
}

# bats test_tags=6-1
@test "a CPU that went off and on is shown as not measured, until sync" {
	only_in_guest
	start_faults
	monitored taskset -c 1 faults 1
	set_cpu 1 0
	echo 1 >/sys/devices/system/cpu/cpu1/online
	set_cpu 2 1
	eventually status_is '[.cpus[].state] == ["measured", "not measured", "not measured"]'
	run -1 perfpin status --check
	contains "$output" "CPU 1-2 is not measured"
	monitored taskset -c 1 faults 20
	equal "$(samples ';touch$')" 1
	contains "$(<warnings)" "CPU 1-2 was not measured all of the time"

	run -0 perfpin sync
	contains "$output" "reopened the events of CPU 1-2"
	for cpu in 0 1 2; do
		monitored taskset -c "$cpu" faults 100
	done
	equal "$(samples ';touch$')" 301
	eventually perfpin status --check
	# Coverage is measured by the clock: CPU 0 falls below 1 only if QEMU stalls for over 1.2 s.
	status_is '.cpus | .[0].coverage == 1 and .[1].coverage < 0.95 and .[1].coverage > .[2].coverage'

	# A sync right after the hotplug works too, although the last heartbeat is still recent.
	echo 0 >/sys/devices/system/cpu/cpu1/online
	echo 1 >/sys/devices/system/cpu/cpu1/online
	perfpin sync
	monitored taskset -c 1 faults 1000
	equal "$(samples ';touch$')" 1301
	equal "$(perfpin sync 2>&1)" ""
}

# bats test_tags=6-1
@test "throttling is shown, with an estimate of the samples that it cost" {
	only_in_guest
	start -F 2000
	# The guest boots with this at 0, and then the kernel refuses to change the rate limit.
	set_until_teardown /proc/sys/kernel/perf_cpu_time_max_percent 99
	set_until_teardown /proc/sys/kernel/perf_event_max_sample_rate 250
	monitored_in_background spin_a 60000
	eventually status_is '.throttled > 0 and .samples.missed > 2000'
	run -1 perfpin status --check
	contains "$output" "the kernel is throttling"
	# Everything that was due, on both CPUs, is either seen or missed; the estimate lags by one heartbeat.
	eventually status_is '(.cpus[0] | (.samples.seen + .samples.missed) / ((.heartbeat_ns - .profile_since_ns) / 5e5)) |
		. > 0.9 and . < 1.15'

	# A throttled clock's samples stand for more time than was asked for.
	perfpin tail --json | jq -se 'map(.period // empty)[-100:] | add / length > 1e6'
	contains "$(perfpin report 2>&1)" "kernel.perf_event_max_sample_rate"

	refuses 1 "above kernel.perf_event_max_sample_rate, which is 250" perfpin upgrade -F 500
	status_is '.frequency == 2000'
	equal "$(find "$PERFPIN_ROOT" -name 'generation-*' | wc -l)" 1
	# 250 is one sample a tick, which a kernel may count as throttling at any rate.
	echo 10000 >/proc/sys/kernel/perf_event_max_sample_rate
	perfpin upgrade -F 19
	eventually perfpin status --check
}

# bats test_tags=6-1,backports
@test "an idle host is not called throttled, although its CPUs stop their tick" {
	only_in_guest
	set_until_teardown /proc/sys/kernel/perf_cpu_time_max_percent 99
	set_until_teardown /proc/sys/kernel/perf_event_max_sample_rate 2000
	start -F 49
	# The commands stay off CPU 1, which the kernel throttles after 8 samples without a tick.
	taskset -cp 0 "$BASHPID"
	eventually status_is '.cpus[1].samples.missed > 100'
	status_is '.throttled == 0 and all(.problems[]; contains("throttling") | not)'
}

# bats test_tags=6-1
@test "--exclude idle drops the idle loop, and keeps the softirqs that interrupt it" {
	only_in_guest
	# CPU 1 has no task, and receives what CPU 0 sends.
	set_until_teardown /sys/class/net/lo/queues/rx-0/rps_cpus 2
	perfpin start -e cpu-clock,net:netif_receive_skb --cpu 1 -F 499 --exclude idle --readers nogroup
	taskset -c 0 traffic udp 4 300 100
	eventually status_is '.samples.filtered > 100'
	at_least "$(samples '^swapper/1;.*;net_rx_action_' -e net:netif_receive_skb)" 100
	within "$(samples '^swapper/1;' -e cpu-clock)" 0 "$(count_in folded 'irq')"
	status_is '.samples.filtered > 100 and .sampling[0].excluded_by_bpf == ["idle"]'
}

# bats test_tags=6-1
@test "with kptr_restrict=2 user stacks work, and kernel frames are unresolved" {
	only_in_guest
	set_until_teardown /proc/sys/kernel/kptr_restrict 2
	run -0 start -F 499
	contains "$output" "kernel.kptr_restrict"
	monitored spin_a 200
	monitored faults 5000
	at_least "$(samples ';main;spin_a$')" 20
	at_least "$(count_in folded ';touch;\[unresolved\]_\[k\]')" 1
	equal "$(count_in folded '[^]]_\[k\]')" 0
}

# bats test_tags=6-1
@test "readers are refused while any user may load programs" {
	only_in_guest
	set_until_teardown /proc/sys/kernel/unprivileged_bpf_disabled 0
	refuses 1 "kernel.unprivileged_bpf_disabled is 0" start
	root_is_empty
	perfpin start --cgroup "$cgroup"
	refuses 1 "kernel.unprivileged_bpf_disabled is 0" perfpin upgrade --readers nogroup
}

# bats test_tags=6-1,backports
@test "under a small memory.max, start works or names the limit" {
	only_in_guest
	for parent in /sys/fs/cgroup "$sandbox_cgroup"; do
		echo +memory >"$parent/cgroup.subtree_control"
	done
	echo 16M >"$cgroup/memory.max"
	refuses 1 "$cgroup/memory.max allows 16 MiB" monitored perfpin start --cgroup "$cgroup"
	root_is_empty
	echo 36M >"$cgroup/memory.max"
	if [[ $PERFPIN_GUEST != 6.1 ]]; then
		refuses 1 "allows 36 MiB" monitored perfpin start --cgroup "$cgroup" --memory 8M -e cpu-clock,off-cpu
		echo 56M >"$cgroup/memory.max"
	fi
	monitored perfpin start --cgroup "$cgroup" --memory 8M --cache "$work/cold"
	grep -qx "oom_kill 0" "$cgroup/memory.events"
}

# bats test_tags=6-1
@test "a host with cgroup v1 alone is refused" {
	only_in_guest
	refuses 1 "no cgroup v2 hierarchy" unshare --mount sh -c '
		umount --lazy /sys/fs/cgroup && mount -t cgroup -o none,name=legacy none /sys/fs/cgroup &&
		exec perfpin start'
	root_is_empty
}

# Lockdown cannot be undone, so this is the last test of the last file.
# bats test_tags=6-1,6-12
@test "under lockdown=confidentiality one error names the cause" {
	only_in_guest
	echo integrity >/sys/kernel/security/lockdown
	start
	echo confidentiality >/sys/kernel/security/lockdown
	refuses 1 "lockdown" start second
	run -1 perfpin doctor
	contains "$output" "failed   lockdown"
	perfpin stop
	root_is_empty
}
