#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# -e memory-growth, judged by a program that knows what it keeps and what it frees.
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

MIB=1048576

# grown PATTERN [REPORT ARGUMENT...]: prints the bytes on the stacks that match.
grown() {
	samples "$1" -e memory-growth "${@:2}"
}

# bats test_tags=6-1,6-12,backports,arm64
@test "a function that leaks comes before one that frees a hundred times as much" {
	# The kernel frees up to 31 pages on each CPU only later, and so perhaps after the process's end.
	local kept=$((16 * 32768)) late=$((64 * 4096))
	# With this period every page is sampled. The table is large enough for the pages in use.
	start_accounting -e memory-growth/period=4K/ --max-cgroups 0
	monitored leaky apart 1 32
	perfpin sync
	for mode in $(on_host_or_guest apart "") within huge; do
		inside "$mode" leaky "$mode" 16 32
		within "$(grown ';_start;.*;main;leak$' --cgroup "$cgroup/$mode")" "$kept" $((kept + 8192))
		within "$(count_in folded ';churn$')" 0 "$late"
		as_nobody perfpin report -e memory-growth --cgroup "$cgroup/$mode" | sed -n 4p | grep -E '[KM]iB  leaky +leak$'
	done
	# The single samples agree with the counts.
	began=$(mark_time)
	monitored leaky within 4 32
	within "$(grown ';leak$' --from "$began" --group-by tid)" 131072 139264
	within "$(count_in folded ';churn$')" 0 "$late"

	# The page cache is no process's growth, but a file in memory is.
	mkdir memory
	mount -t tmpfs none memory
	undo+=("umount $work/memory")
	inside shared dd if=/dev/zero of=memory/file bs=64K count=64 status=none
	within "$(grown . --cgroup "$cgroup/shared")" $((4 * MIB)) $((5 * MIB))
	dd if="$build/perfpin" iflag=nocache count=0 status=none
	inside cached dd if="$build/perfpin" of=/dev/null bs=64K count=64 status=none
	within "$(grown . --cgroup "$cgroup/cached")" 0 "$MIB"
}

@test "memory growth is sampled at its default period, and every format has it in bytes" {
	only_on_host "does not depend on the kernel"
	start_accounting -e cpu-clock -e memory-growth --max-cgroups 0
	start_agent
	# This run gets the program's table loaded. Its own stacks are cut off, so the reports leave it out.
	monitored leaky apart 1 32
	perfpin sync
	local shop=(--cgroup "$cgroup/shop")
	# Other processes share the CPU's count of bytes, which makes the sampling error larger.
	inside shop taskset -c 1 leaky huge 4 1024
	perfpin upgrade
	inside shop taskset -c 1 leaky huge 4 1024
	bytes=$(grown ';main;leak$' "${shop[@]}")
	within "$bytes" $((2 * MIB)) $((15 * MIB))
	within "$(count_in folded ';churn$')" 0 $((bytes / 2))
	equal "$(grown ';main;leak$' "${shop[@]}" --socket "$work/socket")" "$bytes"
	perfpin snapshot -o all.snap
	equal "$(grown ';main;leak$' "${shop[@]}" -i all.snap)" "$bytes"

	report() {
		perfpin report -e memory-growth --focus '^leak$' "${shop[@]}" "$@"
	}
	report -f json | jq -e ".weight_unit == \"bytes\" and ([.stacks[].weight] | add) == $bytes"
	report -f speedscope | jq -e "(.profiles | all(.unit == \"bytes\")) and ([.profiles[].weights[]] | add) == $bytes"
	report -o growth.pb.gz
	pprof -raw growth.pb.gz | grep -F memory_growth/bytes
	report -f svg | grep -E 'leak.*: [0-9.]+ MiB, 100.00%' >/dev/null
	report -f timeline | grep -E 'SAMPLES +BYTES$'
	report --base all.snap | grep -E 'iB/s.* leak$'
	report -f tree | grep -E 'MiB .*leak'

	perfpin record -e memory-growth/period=16K/ -f folded -o recorded -- leaky within 32 64
	within "$(count_in recorded ';leak$')" "$MIB" $((3 * MIB))
	within "$(count_in recorded ';churn$')" 0 $((MIB / 2))
	refuses 2 "bad period '2G' for memory-growth" perfpin start other -e memory-growth/period=2G/
	refuses 2 "memory-growth takes no '/freq=9/'" perfpin start other -e memory-growth/freq=9/
}

# bats test_tags=6-1
@test "what a process had when the OOM killer took it stays in the profile" {
	only_in_guest
	for parent in /sys/fs/cgroup "$sandbox_cgroup" "$cgroup"; do
		echo +memory >"$parent/cgroup.subtree_control"
	done
	mkdir "$cgroup/shop"
	echo 32M >"$cgroup/shop/memory.max"
	start -e memory-growth/period=64K/
	run -137 inside shop leaky apart 1 1024
	within "$(grown ';churn$')" $((26 * MIB)) $((36 * MIB))
}
