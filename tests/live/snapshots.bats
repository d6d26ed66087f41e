#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# Snapshots, and comparing with them.
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

answers() {
	for event in page-faults cpu-clock; do
		perfpin report -f folded -e "$event" --group-by cgroup,comm "$@"
	done
	# The column of cores depends on the interval's length, so both sides end at the same time.
	perfpin report --to "$end" "$@" | grep -v '^#'
	perfpin tail --json "$@"
	perfpin stat --json "$@" | jq .cgroups
}

@test "a reader's snapshot gives the same answers after stop, and without the binaries" {
	cp "$(command -v faults)" "$(command -v spin_cxx)" .
	chmod 777 .
	start_accounting -e faults/period=7/,cpu-clock -F 997 --counter faults
	monitored ./faults 5000 3
	inside shop.service ./spin_cxx 50
	end=$(mark_time)
	answers >live
	as_nobody perfpin snapshot -o a.snap
	perfpin stop
	rm faults spin_cxx
	PERFPIN_CACHE=/nowhere answers -i a.snap >saved
	cmp live saved
	grep -q 'shop::Cart<int>::add' saved
	grep -q '[a-z]_\[k\]' saved
}

@test "snapshots that overlap count each sample once, and a gap between them is told" {
	only_on_host "does not depend on the kernel"
	start_faults --window 300ms
	for name in 1 2 3; do
		monitored faults "${name}00"
		perfpin snapshot --last 1h -o "$name.snap" 2>/dev/null
		sleep 0.2
	done
	equal "$(samples ';touch$' -i 3.snap 1.snap 2.snap 2.snap)" 600
	sleep 0.9
	since=$(mark_time)
	monitored faults 7
	perfpin snapshot --from "$since" -o late.snap
	equal "$(samples ';touch$' -i 1.snap -i late.snap)" 107
	contains "$(<warnings)" "the snapshots have 1 gap"
	# --last counts back from the end of the latest snapshot.
	length=$(perfpin status -i late.snap --json | jq '(.snapshot | .to_ns - .from_ns) / 1e6 | floor')
	equal "$(samples ';touch$' -i . --last "${length}ms")" 7
	equal "$(perfpin tail -i . 2>/dev/null | grep -c ' touch < ')" 607
}

@test "a longer snapshot takes nothing from shorter ones, even if it is corrupt" {
	only_on_host "does not depend on the kernel"
	start_faults --window 300ms --memory 4M
	for name in 1 2; do
		monitored taskset -c 0 faults 1000
		perfpin snapshot -o "$name.snap"
	done
	sleep 0.4
	monitored taskset -c 0 faults 50000
	perfpin snapshot -o long.snap
	equal "$(samples ';touch$' -i .)" 52000
	perfpin tail -i long.snap >alone 2>/dev/null
	perfpin tail -i 1.snap 2.snap long.snap >all 2>/dev/null
	equal "$(grep -c ' touch < ' all)" $((2000 + $(grep -c ' touch < ' alone)))

	printf XXXX | dd of=long.snap bs=1 seek=1000 conv=notrunc status=none
	equal "$(samples ';touch$' -i .)" 2000
	contains "$(<warnings)" "long.snap is corrupt"
}

@test "further files go to the flag before them, and a reader's namespaces do not matter" {
	only_on_host "does not depend on the kernel"
	start_faults --window 100ms
	for name in 1 2; do
		inside shop.service faults 100
		sleep 0.1
		perfpin snapshot -o "$name.snap"
	done
	mkdir default
	perfpin report -f folded -i 1.snap --base 1.snap 2.snap >globbed
	perfpin report default -f folded -i 1.snap --base 1.snap --base 2.snap | cmp - globbed
	unshare -Cpf perfpin report -f folded -i 2.snap --cgroup "$(cgroup_path)" --pid 1 >none
	unshare -C perfpin report -f folded -i 2.snap --cgroup "$(cgroup_path)" >folded
	equal "$(count_in folded ';touch$') $(count_in none .)" "200 0"
}

@test "a time that no snapshot has gives an empty profile, and is told" {
	only_on_host "does not depend on the kernel"
	fixture=$repo/tests/fixtures/v1.snap
	perfpin report -i "$fixture" --to 2020-01-01T00:00:00Z --last 30s -o old.json 2>warnings
	jq -e '.samples == 0 and .duration_ns == 0' old.json
	contains "$(<warnings)" "in none of the snapshots, which are from 2026-12"
	contains "$(perfpin tail -i "$fixture" --from 2100-01-01T00:00:00Z 2>&1)" "in none of the snapshots"
	contains "$(perfpin report -i "$fixture" --to 2100-01-01T00:00:00Z 2>&1)" "have 1 gap"
}

@test "a partial snapshot says what it holds, however that was spelt" {
	only_on_host "does not depend on the kernel"
	start_faults
	inside shop.service faults 100
	inside web.service faults 30
	perfpin snapshot --unit shop --unit web -o 1.snap
	perfpin snapshot --unit web.service --unit shop -e faults -o 2.snap
	equal "$(samples ';touch$' -i 1.snap 2.snap)" 130
	equal "$(<warnings)" ""
	status_is '.snapshot.selectors == "--unit shop.service --unit web.service"' -i 1.snap
	status_is '.snapshot == null'
	contains "$(perfpin status -i 1.snap)" "partial   --unit shop.service --unit web.service"
	contains "$(perfpin stat -i 1.snap 2>&1)" "has no accounts"
	contains "$(perfpin report --base 1.snap 2>&1)" "all else seems to have come"

	perfpin snapshot --unit web -o web.snap
	perfpin snapshot --unit shop -o shop.snap
	perfpin report -i web.snap shop.snap -f json >both.json
	jq -e '.duration_ns - (.to_ns - .from_ns) | fabs < 1e6' both.json
}

@test "a bad snapshot gets a quick, clear error within a small memory limit" {
	only_on_host "does not depend on the kernel"
	good=$repo/tests/fixtures/v1.snap
	reads() {
		refuses 1 "$1" prlimit --as=$((128 << 20)) --cpu=10 timeout 120 perfpin report -i bad
	}
	poke() {
		cp "$good" bad
		printf '\x77' | dd of=bad bs=1 seek="$1" conv=notrunc status=none
	}
	head -c 1000 "$good" >bad && reads "bad is truncated"
	: >bad && reads "bad is truncated"
	poke 8 && reads "newer snapshot version"
	poke 30 && reads "bad is corrupt"
	poke 900 && reads "bad is corrupt"
	cp "$good" bad && truncate -s 100G bad && reads "bad is corrupt"
	cp "$(command -v perfpin)" bad && reads "is not a snapshot"
	rm bad && reads "No such file"
	mkdir bad && reads "has no snapshot"
	refuses 2 "a snapshot stands still" perfpin tail -i "$good" --follow
}

# bats test_tags=arm64
@test "a version 1 snapshot opens whole" {
	fixture=$repo/tests/fixtures/v1
	perfpin report -i "$fixture.snap" -e page-faults -f folded | cmp - "$fixture.folded"
	perfpin tail -i "$fixture.snap" --json | jq -c '[.time_ns, .pid, .unit, .event, .stack[0], .counters]' | cmp - "$fixture.samples"
	perfpin stat -i "$fixture.snap" --json | jq -e '.cgroups[1] | .unit == "shop.service" and .net.rx_packets == 5'
}

@test "--base compares rates, by name, as a table and a flame graph" {
	only_on_host "does not depend on the kernel"
	cp "$(command -v faults)" faults-2
	start_faults before --filter 'comm != faults-2'
	start_faults after --filter 'comm == faults-2'
	from=$(mark_time)
	monitored sh -c 'faults 400; paths 100; ./faults-2 400'
	# Both snapshots have 400 faults, and the base is exactly twice as long, however long that is.
	seconds=$(($(date +%s -d "$(mark_time)") - $(date +%s -d "$from") + 1))
	sleep $((2 * seconds))
	perfpin snapshot after --from "$from" --to "$(date --rfc-3339=ns -d "$from + $seconds seconds")" -o after.snap
	end=$(date --rfc-3339=ns -d "$from + $((2 * seconds)) seconds")
	perfpin snapshot before --from "$from" --to "$end" -o before.snap
	perfpin report -i after.snap --base before.snap >table
	read -r base now change _ < <(awk '/ touch$/ { printf "%d %d %d\n", $1, $2, $3 }' table)
	within "$base" $((200 / seconds - 1)) $((200 / seconds + 1))
	within "$now" $((400 / seconds - 1)) $((400 / seconds + 1))
	within "$change" $((now - base - 1)) $((now - base + 1))
	grep -E ' 0/s +-[0-9.]+/s .* cold$' table

	perfpin report -i after.snap --base before.snap --group-by cgroup -o change.svg
	xmllint --noout change.svg
	grep -E 'data-name="cold".* to 0/s .*fill="#5f..ff"' change.svg
	grep -E 'data-name="touch".*\(\+.*fill="#e' change.svg
	# Folded stacks give the base's count, scaled to the other's length.
	perfpin report -i after.snap --base before.snap --group-by cgroup -f folded | grep -E ';touch 200 400$'
	# Without --to, the length would include the time that reading takes.
	perfpin report after --last "${seconds}s" --to "$end" --base before.snap --group-by cgroup -f folded | grep -E ';touch 200 0$'
	refuses 2 "cannot show a base" perfpin report -i after.snap --base before.snap -f timeline
}
