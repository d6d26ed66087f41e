#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# User stacks that are deeper than one record holds.
# shellcheck disable=SC2154 # variables from the helper

load helper

# shapes [REPORT ARGUMENT...]: the stacks that end in touch(), with each run of descend() as its
# length, and whatever lies outside main() as the number of its frames.
shapes() {
	as_nobody perfpin report -f folded "$@" | grep ';touch [0-9]*$' | awk -F';' '{
		line = ""
		for (i = 2; i <= NF; i++) {
			if ($i == "descend") run++
			else if (run) { line = line run " " $i " "; run = 0 }
			else if ($i == "main" || $i == "[truncated]") line = line $i " "
		}
		print NF - 1, line
	}' | sed 's/ $//' | sort -n
}

# The frames of a stack of `faults` besides descend().
other_frames() {
	monitored faults 1 2 >/dev/null
	shapes | awk '/ main 2 touch / { print $1 - 2 }'
}

# bats test_tags=6-1,arm64
@test "a stack of up to 512 frames is whole, in the monitor and in its snapshot" {
	start_faults --unwind auto
	perfpin sync
	monitored faults 1 1
	perfpin sync
	other=$(other_frames)
	expected=
	for frames in 126 127 128 253 254 400 511 512; do
		monitored faults 7 $((frames - other))
		expected+="$frames main $((frames - other)) touch 7"$'\n'
	done
	equal "$(shapes | awk '$1 > 100')" "${expected%$'\n'}"
	status_is '.user_stacks.too_deep == 0'
	accounts_add_up

	perfpin snapshot -o deep.snap
	chmod a+r deep.snap
	equal "$(shapes -i deep.snap)" "$(shapes)"
}

@test "a deeper stack keeps 256 frames at each end, and marks the gap" {
	start_faults
	monitored faults 1 1
	perfpin sync
	other=$(other_frames)
	for depth in $((513 - other)) 700 3000; do
		monitored faults 5 "$depth"
	done
	equal "$(shapes | awk '$1 > 100')" "513 main $((257 - other)) [truncated] 255 touch 15"
	status_is '.user_stacks.too_deep >= 15'

	perfpin snapshot -o deep.snap
	chmod a+r deep.snap
	equal "$(shapes -i deep.snap)" "$(shapes)"
}

@test "a stack whose outer end is not reached is marked there too" {
	start_faults
	monitored faults 1 1
	perfpin sync
	monitored faults 5 9000
	contains "$(shapes)" "514 [truncated] 256 [truncated] 255 touch"
}

@test "deep stacks of many depths lose no sample in a small monitor" {
	start_faults --memory 1M --filter 'comm == faults'
	monitored faults 1 1
	perfpin sync
	for depth in $(seq 130 7 900); do
		monitored faults 3 "$depth" >/dev/null
	done
	accounts_add_up
	status_is '[.samples.dropped[]] | add == 0'
	equal "$(shapes | awk '$1 > 100 && $2 != "main"')" ""
	equal "$(perfpin tail --json | jq -s 'map(.lost // 1) | add')" "$(status_of .samples.stored)"
}
