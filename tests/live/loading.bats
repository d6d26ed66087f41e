#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# The shortcuts that make `start` quick must load the same programs.
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

# Lists the name and tag of each program that it loads. A tag is a hash of the relocated instructions.
start_and_list_programs() {
	local id
	note_objects
	perfpin start --cgroup "$cgroup" -e cpu-clock,off-cpu,memory-growth --net --app-labels
	for id in $(perfpin_objects | awk '$1 == "program" { print $2 }'); do
		# The probes of the kernel's features are being freed.
		bpftool -j prog show id "$id" || true
	done | jq -r 'select(.name // "" | test("^perfpin_(?!try|probe)")) | "\(.name) \(.tag)"' | sort
	perfpin stop
}

@test "an excerpt of the kernel's types relocates each program as all of them do" {
	only_on_host "is slow under emulation"
	PERFPIN_BTF=/sys/kernel/btf/vmlinux start_and_list_programs >whole
	start_and_list_programs >excerpt
	equal "$(grep -cE '^perfpin_(sample|return|resume|death|death_kp|threads) ' whole)" 4
	diff whole excerpt
}
