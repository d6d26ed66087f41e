#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# The recipes of docs/bpftool.md, run as they stand on that page.
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

# recipe FUNCTION [ARGUMENT...]
recipe() {
	# shellcheck disable=SC2016 # the backquotes are Markdown's
	sh -c "$(sed -n '/^```sh$/,/^```$/{/^```/!p}' "$repo/docs/bpftool.md")"$'\n''"$@"' sh "$@"
}

measures_only() {
	equal "$(recipe health | jq 'select(.measured) | .cpu')" "$1"
}

@test "the recipes for bpftool agree with perfpin and with the kernel" {
	only_on_host "does not depend on the kernel"
	local cpu top fields='{pid, tid, period}'
	cpu=$(awk '/^Cpus_allowed_list/ { sub(/[-,].*/, "", $2); print $2 }' /proc/self/status)
	top=$(cgroup_path)
	note_objects
	start_faults -e off-cpu --net --cpu "$cpu" --memory 4M --max-cgroups 16 --runtimes none --unwind fp
	inside a/b taskset -c "$cpu" faults 50
	inside a taskset -c "$cpu" faults 3
	inside c unshare -n traffic udp 4 10 100
	rmdir "$cgroup/a/b"

	equal "$(recipe health | jq -sc 'map([.cpu, .stored, .dropped])')" \
		"$(status_of '[.cpus[] | [.cpu, .samples.stored, ([.samples.dropped[]] | add)]] | tojson')"
	eventually measures_only "$cpu"

	equal "$(recipe latest_samples 200 | jq -c "$fields")" "$(perfpin tail --json | tail -200 | jq -c "$fields")"
	equal "$(recipe latest_samples 200 | wc -l)" 200

	for path in "" /a /a/b /c; do
		equal "$(recipe cgroup_totals "$top$path")" "$(account "$path" '{cpu_ns, rx_bytes: .net.rx_bytes, tx_bytes: .net.tx_bytes} | tojson')"
	done
	equal "$(recipe cgroup_totals "$top/c" | jq .tx_bytes)" 1280
	refuses 5 "no cgroup $top/b" recipe cgroup_totals "$top/b"

	recipe programs >programs
	eventually lists_all_programs
	equal "$(jq -r 'select(.name | startswith("perfpin_") | not)' programs)" ""
	equal "$(jq -r 'select(.link == null) | .pin' programs | xargs)" "private/commit private/generation-1/refresh"
}

# Those that `start` needed only for a moment take a while to go.
lists_all_programs() {
	equal "$(jq .program programs | sort -un)" "$(perfpin_objects | awk '$1 == "program" { print $2 }' | sort -un)"
}
