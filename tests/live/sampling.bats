#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# What the kernel records, judged by workloads with a known answer.
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

# bats test_tags=6-1,arm64
@test "with no perfpin process alive, nobody's report finds a 3:1 split" {
	start -F 997
	equal "$(find /proc/[0-9]*/exe -lname "$sandbox/bin/perfpin" 2>/dev/null)" ""
	monitored split 4000

	heavy=$(samples 'main;heavy;work')
	light=$(count_in folded 'main;light;work')
	within $((1000 * heavy / (heavy + light))) 720 780
	matches_rate "$(count_in folded '^split;')" 997 4000
}

# bats test_tags=6-1,6-12,arm64,core
@test "N page faults are exactly N, and the accounts add up" {
	unset PERFPIN_BTF
	start_faults
	monitored faults 12345 3
	equal "$(samples ';main;descend;descend;descend;touch$')" 12345
	equal "$(count_in folded .)" "$(status_of .samples.stored)"
	accounts_add_up
	status_is '.samples.filtered > 0 and ([.samples.dropped[]] | add) == 0'
}

@test "a period of 10 takes every tenth fault, on the selected CPU alone" {
	start -e minor-faults -c 10 --cpu 1
	monitored taskset -c 0 faults 5000
	equal "$(samples ';touch$')" 0
	monitored taskset -c 1 faults 20000
	# Other tasks' faults on that CPU share the period.
	within "$(samples ';touch$')" 1950 2050
	status_is '[.cpus[].cpu] == [1]'
}

@test "300 processes of 5 ms are named after they have gone" {
	count=$(on_host_or_guest 300 20)
	start -F 1999
	# shellcheck disable=SC2016 # for the inner shell
	monitored bash -c 'for ((i = 0; i < $1; i++)); do spin_a 5; done' - "$count"
	as_nobody perfpin tail --json --comm spin_a >samples.json
	at_least "$(jq -s 'map(select(.stack[0:2] == ["spin_a", "main"]).pid) | unique | length' samples.json)" \
		$((count * 95 / 100))
	equal "$(jq -s 'map(select(.stack[0] == "[unresolved]")) | length' samples.json)" 0

	# A clock can miss a short process, but every one of its faults must be seen.
	perfpin stop
	start_faults
	# shellcheck disable=SC2016
	monitored bash -c 'for ((i = 0; i < $1; i++)); do faults 3; done >/dev/null' - "$count"
	equal "$(samples ';main;descend;touch$')" $((3 * count))
}

@test "after a hundred times its memory in samples, a monitor records whole and has not grown" {
	memory=$((256 * 1024)) times=$(on_host_or_guest 100 10)
	start_faults --memory "$memory" --cpu 0 --max-cgroups 0
	size() {
		for pin in meta health profile samples private/{control,writers,cache}; do
			bpftool -j map show pinned "$PERFPIN_ROOT/default/$pin"
		done | jq -s 'map(.bytes_memlock) | add'
	}
	before=$(size)
	within "$before" $((memory / 3)) "$(status_of .memory_bytes)"
	status_is ".memory_bytes <= $memory"

	# Each path stores two samples, a stack of 12 callers and a count, which take 224 bytes.
	for _ in 1 2 3; do
		monitored taskset -c 0 paths $((times * memory / 224 / 3 + 1))
	done
	monitored taskset -c 0 faults 3000 20
	equal "$(samples ';main(;descend)+;touch$' --comm faults)" 3000
	contains "$(<warnings)" "only partly retained"
	equal "$(size)" "$before"
	status_is '.profile_since_ns > .started_ns'
}

@test "among 20,000 call paths in a small monitor no stack is swapped, and the totals add up" {
	# Each path to cold() spells its number twice, so a mix of two stacks shows.
	mixed_stacks() {
		sed -En '/;cold /{/;main((;d[0-9]){5})\1;cold 1$/!p}' folded
	}
	start_faults small --memory 256K --cpu 0 --max-cgroups 0
	start_faults large --memory 24M --cpu 0
	monitored taskset -c 0 paths 20000

	equal "$(samples ';main;hot$' large)" 20000
	equal "$(grep -c ';cold 1$' folded)" 20000
	equal "$(mixed_stacks)" ""

	within "$(samples ';cold$' small)" 100 10000
	equal "$(mixed_stacks)" ""
	contains "$(<warnings)" "only partly retained"
	as_nobody perfpin tail small --json >samples.json
	status_is ".samples.stored == $(jq -s 'map(.lost // 1) | add' samples.json)" small
}

# bats test_tags=6-1,6-12,arm64,core
@test "splitting, merging, mapping and unmapping under sampling gives no wrong offset" {
	# A fault's sample looks up a mapping while the other CPU changes it. A clock's sample can also
	# interrupt the change.
	start_faults faults
	start clock -F "$(on_host_or_guest 10000 500)" --memory 32M
	at_least "$(monitored churn 2500)" 100
	for monitor in faults clock; do
		equal "$(samples decoy "$monitor")" 0
		# hot()'s own mapping changes all the time, and still many samples get an answer.
		at_least "$(count_in folded ';hot(;|$)')" 100
	done
}

@test "code that is mapped where other code was gets its own name" {
	objcopy --redefine-sym second=copied --remove-section .note.gnu.build-id "$sandbox/bin/swap" copy
	start_faults
	# The sampler keeps more of a mapping once its file is indexed.
	monitored swap 100 copy
	perfpin sync
	monitored swap 200 copy
	PERFPIN_NO_MM_SEQ=1 perfpin upgrade
	monitored swap 200 copy
	equal "$(samples ';first$')" 500
	equal "$(count_in folded ';second$')" 1000
	equal "$(count_in folded ';copied$')" 1000
}

# bats test_tags=6-1
@test "where the lookup fails its self-test, start warns and bpf_find_vma stands in" {
	PERFPIN_USE_FIND_VMA=1 run -0 start_faults
	contains "$output" "fails its self-test"
	monitored faults 500 2
	equal "$(samples ';main;descend;descend;touch$')" 500
	status_is '.degraded == ["mapping-lookup"]'
}

@test "each half of a process that execs has its own name and symbols" {
	start -F 499
	monitored spin_a 300 "$sandbox/bin/spin_b" 300
	at_least "$(samples '^spin_a;.*;main;spin_a$')" 75
	at_least "$(count_in folded '^spin_b;.*;main;spin_b$')" 75
	equal "$(count_in folded '^spin_a;.*spin_b|^spin_b;.*spin_a')" 0
}

@test "two programs that get the same pid in turn are two processes" {
	start -F 499
	pid=$(monitored same_pid 200 "$sandbox/bin/spin_a" "$sandbox/bin/spin_a")
	contains "$(perfpin report --pid "$pid")" "from 2 processes"
	equal "$(perfpin tail --json --pid "$pid" | jq -s 'map(.process_start_ns) | unique | length')" 2
}

# bats test_tags=arm64
@test "a stack of 100 frames is whole, and a broken chain of frames is marked" {
	# On arm64 the test programs sign their return addresses.
	[[ ${PERFPIN_GUEST:-} != arm64 ]] || grep -qw paca /proc/cpuinfo
	start_faults
	monitored faults 7 100
	equal "$(samples ';main(;descend)+;touch$')" 7
	monitored faults 5 0
	equal "$(samples '^faults;.truncated.;descend;forget_callers;touch$')" 5

	perfpin upgrade --unwind none
	monitored faults 11 100
	equal "$(samples '^faults;touch$')" 11
}

# bats test_tags=6-1,arm64,core
@test "kernel frames are named for nobody, above the user frames that led there" {
	start -e context-switches -c 1
	monitored_in_background sleep 600
	eventually has_samples 1 '^sleep;.*nanosleep[^;]*;.*;do_nanosleep_\[k\];schedule_\[k\]'
	equal "$(<warnings)" ""
}

@test "a selected cgroup is sampled with its descendants, also when it is made anew" {
	mkdir "$cgroup"/{web,web2,db}
	run -0 perfpin start -e page-faults -c 1 --readers nogroup \
		--cgroup "$cgroup/web" --cgroup "$(cgroup_path)/later/"
	contains "$output" "later does not exist"
	rmdir "$cgroup/web"
	mkdir -p "$cgroup"/{web/a/b,later}
	count=1
	for place in web web/a/b later web2 db .; do
		(exec_in_cgroup "$cgroup/$place" faults "$count")
		count=$((10 * count))
		((count < 10000)) || count=1000
	done
	equal "$(samples ';touch$')" 111
	equal "$(samples ';touch$' --cgroup "$cgroup/web")" 11
	equal "$(samples ';touch$' --cgroup "$(cgroup_path)/web/a" --cgroup "$cgroup/later")" 110
}

@test "a cgroup too deep for its path to be kept is still sampled, and marked" {
	deep=$cgroup$(printf '/%0200d' 1 2 3 4 5 6)
	mkdir -p "$deep"
	start_faults
	(exec_in_cgroup "$deep" faults 5)
	equal "$(samples ';touch$')" 5
	perfpin tail --json | jq -se 'last.cgroup | endswith("4/...")'
}
