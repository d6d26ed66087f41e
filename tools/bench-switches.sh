# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# What the benchmarks of context switches share. Source it.

# shellcheck source=tools/bench-lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/bench-lib.sh"

# shellcheck disable=SC2034 # for the benchmarks
volleys=${VOLLEYS:-25000}

# take_turns_between BARE COMMAND...: as take_turns, but each COMMAND's column is what it adds to BARE.
#
# A virtual CPU's speed changes every few seconds, by more than a profiler adds. So BARE runs before
# and after each COMMAND. If those two differ by over 3%, the figure is left out. Otherwise it is
# scaled to the speed of the round's first BARE, which is the first column.
take_turns_between() {
	local command turns=("$1")
	for command in "${@:2}"; do
		turns+=("$command" "$1")
	done
	take_turns "${turns[@]}"
	awk '{
		printf "%s", $1
		for (i = 2; i < NF; i += 2) {
			bare = ($(i - 1) + $(i + 1)) / 2
			is_steady = ($(i - 1) - $(i + 1)) ^ 2 <= (0.03 * bare) ^ 2
			printf " %s", $i != "-" && is_steady ? ($i / bare - 1) * $1 : "-"
		}
		print ""
	}' "$sandbox/rounds" >"$sandbox/added"
	mv "$sandbox/added" "$sandbox/rounds"
}

bare_ns() {
	# shellcheck disable=SC2016 # awk's field
	spread '$1' %.0f | cut -d ' ' -f 1
}
